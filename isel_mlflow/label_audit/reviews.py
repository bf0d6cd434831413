"""Reads the reviews of an earlier audit, and keeps them in the next audit's output."""

import pandas as pd

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.schema.features import REVIEWED_LABEL_COLUMN
from isel_mlflow.schema.labels import parse_labels

# The output clears the flag of a row whose label was overwritten with the suggestion. This
# `label_quality` tells later audits that its original label was wrong, and not confirmed.
OVERWRITTEN_LABEL_QUALITY = 0.999999
REVIEW_COLUMNS = ["is_reviewed", "original_label", "is_overwritten"]


def get_dataset_reviews(dataset: Dataset) -> pd.DataFrame | None:
    """Return the review columns of the rows of `data`, or None if no row is reviewed."""
    row_metadata = dataset.row_metadata[dataset.row_metadata["part"] == "train"]
    if "is_reviewed" not in row_metadata:
        return None
    if dataset.cells is None:  # a dataset that was loaded from a run
        return row_metadata[REVIEW_COLUMNS]
    cells = dataset.cells.loc[row_metadata.index]
    reviews = restore_overwritten_rows(row_metadata[REVIEW_COLUMNS], cells)
    # A label that was blank before the review was no error.
    had_label = reviews.index.isin(parse_labels(cells[dataset.target]).index)
    return reviews.assign(is_overwritten=reviews["is_overwritten"] & had_label)


def restore_overwritten_rows(reviews: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """Add the rows that an earlier audit's output marks as overwritten to `is_overwritten`."""
    if "label_quality" not in cells:
        return reviews
    quality = pd.to_numeric(cells["label_quality"].astype("str").str.replace(",", "."), "coerce")
    is_marked = (quality == OVERWRITTEN_LABEL_QUALITY) & reviews["is_reviewed"]
    return reviews.assign(is_overwritten=reviews["is_overwritten"] | is_marked)


def mark_reviewed_rows(issues: pd.DataFrame, reviews: pd.DataFrame | None) -> pd.DataFrame:
    """Append `reviewed_label` to the rounded `issues`; missing unless a row is overwritten."""
    is_overwritten = pd.Series(False, issues.index)
    if reviews is not None:
        is_overwritten = reviews["is_overwritten"].reindex(issues.index, fill_value=False)
    # No other row may have the marker.
    quality = issues["label_quality"].replace(OVERWRITTEN_LABEL_QUALITY, 1.0)
    columns = {
        "label_quality": quality.mask(is_overwritten, OVERWRITTEN_LABEL_QUALITY),
        REVIEWED_LABEL_COLUMN: issues["suggested_label"].convert_dtypes().where(is_overwritten),
    }
    return issues.assign(**columns)
