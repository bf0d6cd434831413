"""A dataset with known label errors."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs


def make_mislabelled_dataset(row_count=240, error_count=24):
    """Return `X`, `y` and the error mask of two separable classes; the first labels are flipped."""
    coordinates, true_classes = make_blobs(row_count, centers=[[0, 0], [5, 5]], random_state=1)
    row_indices = np.arange(row_count)
    X = pd.DataFrame(coordinates.round(3), columns=["width", "depth"])
    X["colour"] = np.where(true_classes, "red", np.where(row_indices % 2, "green", None))
    is_mislabelled = row_indices < error_count
    y = pd.Series(np.where(true_classes ^ is_mislabelled, "yes", "no"))
    return X, y, is_mislabelled


def write_mislabelled_csv(path):
    """Write that dataset with zero-padded numbers, an ignored column and no label in row 100."""
    X, y, is_mislabelled = make_mislabelled_dataset()
    table = X.assign(width=X["width"].map("{:.4f}".format), answer=y, secret="do not log")
    table.insert(0, "id", [f"{index:05}" for index in range(len(table))])
    table.loc[100, "answer"] = None
    table.to_csv(path, index=False)
    return table, is_mislabelled
