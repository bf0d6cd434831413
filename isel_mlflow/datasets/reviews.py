"""Applies a reviewer's corrections in the output of `audit` to the labels."""

from collections.abc import Callable

import pandas as pd

from isel_mlflow.datasets.label_lookup import find_label, resolve_label
from isel_mlflow.schema.features import REVIEWED_LABEL_COLUMN
from isel_mlflow.schema.labels import parse_labels

FLAG_PATTERN = r"(?i)true|1(\.0)?"  # a spreadsheet saves True as TRUE


def apply_reviews(
    cells: pd.DataFrame, labels: pd.Series, locate_row: Callable[[int], str]
) -> pd.DataFrame:
    """Return the corrected `label` of each row that has a label or a review.

    If any row is reviewed, there are three more columns: `is_reviewed`, `original_label`, and
    `is_overwritten`, which marks the reviewed rows whose original label is unknown. In those,
    `original_label` equals `label`.
    """
    typed_labels = _parse_reviewed_labels(cells, labels, locate_row)
    overwritten_ids = _find_overwritten_rows(cells, labels)
    if typed_labels.empty and overwritten_ids.empty:
        return pd.DataFrame({"label": labels})
    unlabelled_ids = typed_labels.index.difference(labels.index)
    original_labels = pd.concat([labels, typed_labels.loc[unlabelled_ids]]).sort_index()
    corrected_labels = original_labels.copy()
    corrected_labels.loc[typed_labels.index] = typed_labels
    row_ids = original_labels.index
    is_overwritten = row_ids.isin(overwritten_ids.union(unlabelled_ids))
    columns = {
        "label": corrected_labels,
        "is_reviewed": row_ids.isin(typed_labels.index) | is_overwritten,
        "original_label": original_labels,
        "is_overwritten": is_overwritten,
    }
    return pd.DataFrame(columns)


def _parse_reviewed_labels(
    cells: pd.DataFrame, labels: pd.Series, locate_row: Callable[[int], str]
) -> pd.Series:
    """Return the class that each non-blank `reviewed_label` names."""
    if REVIEWED_LABEL_COLUMN not in cells or labels.name == REVIEWED_LABEL_COLUMN:
        return labels.iloc[:0]
    texts = _get_label_texts(cells[REVIEWED_LABEL_COLUMN])
    classes = labels.drop_duplicates().sort_values().to_numpy()
    labels_by_text = {
        text: resolve_label(text, classes, f"{REVIEWED_LABEL_COLUMN} in {locate_row(row_id)}")
        for row_id, text in texts.drop_duplicates().items()
    }
    return texts.map(labels_by_text).astype(labels.dtype)


def _find_overwritten_rows(cells: pd.DataFrame, labels: pd.Series) -> pd.Index:
    """Return the ids of the flagged rows whose label is the suggestion, which it was not before."""
    if not {"mislabelled", "suggested_label"} <= set(cells) - {labels.name}:
        return labels.index[:0]
    is_flagged = cells["mislabelled"].astype("str").str.fullmatch(FLAG_PATTERN)
    texts = _get_label_texts(cells["suggested_label"][is_flagged & cells.index.isin(labels.index)])
    classes = labels.drop_duplicates().to_numpy()
    suggestions = texts.map({text: find_label(text, classes) for text in texts.unique()})
    return texts.index[suggestions.to_numpy(object) == labels.loc[texts.index].to_numpy(object)]


def _get_label_texts(values: pd.Series) -> pd.Series:
    return parse_labels(values).astype("str")
