"""Small tables, and a loader that reads them from CSV files as the commands do."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from isel_mlflow.cli.input_tables import load_dataset
from isel_mlflow.config import TableConfig


def load_dataset_from_frames(table, test_table=None, validation_table=None, **raw_options):
    frames = {"data": table, "test_data": test_table, "validation_data": validation_table}
    with TemporaryDirectory() as directory:
        for option, frame in frames.items():
            if frame is not None:
                raw_options[option] = str(Path(directory, f"{option}.csv"))
                frame.to_csv(raw_options[option], index=False)
        return load_dataset(TableConfig.from_raw_options(raw_options), seed=0)


def make_categorical_table(row_count, feature_count, category_count=2, seed=0):
    codes = np.random.default_rng(seed).integers(category_count, size=(row_count, feature_count))
    return pd.DataFrame(codes).add_prefix("x")


def replicate_and_shuffle(table, replication_factor):
    replicated = pd.concat([table] * replication_factor)
    return replicated.sample(frac=1, random_state=0).reset_index(drop=True)


def make_plan_table(row_count, seed=0):
    """Return 12 combinations of two categories, of which `plan` predicts 86% of `answer`."""
    rng = np.random.default_rng(seed)
    plans = rng.choice(["basic", "family", "plus", "premium"], row_count)
    is_positive = np.isin(plans, ["basic", "plus"]) ^ (rng.random(row_count) < 0.14)
    regions = rng.choice(["east", "north", "south"], row_count)
    return pd.DataFrame(
        {"plan": plans, "region": regions, "answer": np.where(is_positive, "yes", "no")}
    )
