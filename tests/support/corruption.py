"""A two-class dataset whose training rows have a systematic fault."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class CorruptedDataset:
    X: pd.DataFrame
    y: pd.Series
    is_wrong: np.ndarray
    X_val: pd.DataFrame
    y_val: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series

    @property
    def validation_rows(self):
        return {"X_val": self.X_val, "y_val": self.y_val}


def draw_population(row_count, rng):
    X = pd.DataFrame(rng.normal(size=(row_count, 3)).round(4), columns=["income", "debt", "age"])
    X["branch"] = rng.choice(["north", "south", "east"], row_count)
    is_positive = X["income"] - X["debt"] + rng.normal(0, 0.3, row_count) > 0
    return X, pd.Series(np.where(is_positive, "yes", "no"))


def make_corrupted_dataset(fault="branch", row_count=500, validation_row_count=80, seed=0):
    """`branch` flips 85% of one branch's labels, and `prior` drops 90% of the class "yes"."""
    rng = np.random.default_rng(seed)
    X, y = draw_population(row_count, rng)
    is_wrong = np.zeros(row_count, bool)
    if fault == "branch":
        is_wrong = (X["branch"] == "north").to_numpy() & (rng.random(row_count) < 0.85)
        y = y.mask(is_wrong, y.map({"yes": "no", "no": "yes"}))
    if fault == "prior":
        is_kept = (y == "no") | (rng.random(row_count) < 0.1)
        X, y, is_wrong = X[is_kept], y[is_kept], is_wrong[is_kept]
    validation_rows = draw_population(validation_row_count, rng)
    return CorruptedDataset(X, y, is_wrong, *validation_rows, *draw_population(1000, rng))
