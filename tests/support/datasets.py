"""Seeded synthetic datasets."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

FAST_PARAMS = {"effort": 0.1}


def make_mixed_table(row_count=360, seed=0):
    """Return numeric and categorical features, with missing values, and the target `answer`.

    Selection helps on this table: heavy tails degrade naive Bayes, and label noise a tree.
    """
    rng = np.random.default_rng(seed)
    y = rng.random(row_count) < 0.45
    table = pd.DataFrame(
        {
            "income": (2 * y + rng.standard_t(2, row_count)).round(3),
            "debt": (-2 * y + rng.standard_t(2, row_count)).round(3),
            "visits": rng.poisson(3 + y),
            "town": np.where(
                rng.random(row_count) < 0.3 + 0.4 * y,
                "north",
                rng.choice(["south", "east"], row_count),
            ),
            "answer": np.where(y ^ (rng.random(row_count) < 0.06), "yes", "no"),
        }
    )
    table.loc[rng.random(row_count) < 0.05, "debt"] = np.nan
    table.loc[rng.random(row_count) < 0.05, "town"] = None
    return table


def make_mixed_dataset(row_count=360, seed=0):
    """Return `make_mixed_table` as `(X, y)`."""
    table = make_mixed_table(row_count, seed)
    return table.drop(columns="answer"), table["answer"]


def make_noisy_classification(row_count=200, class_count=2, seed=0, **options):
    """Return `(X, y)` from `make_classification`, with 10% of the labels randomised."""
    options = {"n_features": 6, "n_informative": 4, "flip_y": 0.1} | options
    return make_classification(row_count, n_classes=class_count, random_state=seed, **options)
