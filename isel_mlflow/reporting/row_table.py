"""The content of the searchable row table, for both the selection's and the audit's page."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from isel_mlflow.datasets.dataset import Dataset

# A larger page stalls MLflow's artifact viewer.
MAX_LISTED_ROWS = 20_000
MAX_LISTED_CELLS = 300_000
MAX_LISTED_FEATURES = 100
MAX_CELL_LENGTH = 200
MAX_TEST_ROW_KEYS = 100_000
DIAGNOSTIC_COLUMN_COUNT = 12


@dataclass(frozen=True)
class TableColumn:
    """A column of the row table.

    Attributes
    ----------
    role : {"id", "line", "choice", "reason", "evidence", "feature", "detail"}
        An id or a line supports exact lookup, a choice has a filter, a feature is omitted in
        print, and a detail is placed last.
    """

    title: str
    role: str
    is_numeric: bool


@dataclass(frozen=True)
class RowTable:
    """The rows that a page lists.

    Attributes
    ----------
    cells : list of list
        The JSON values of each row.
    total_row_count : int
        Includes the rows that are not listed.
    test_row_keys : dict of str to list of str
        The test rows' values in the columns with the roles "id" and "line".
    """

    columns: list[TableColumn]
    cells: list[list[Any]]
    total_row_count: int
    hidden_feature_count: int
    test_row_keys: dict[str, list[str]]


def get_max_listed_rows(dataset: Dataset) -> int:
    """Return the number of rows of `dataset` that a page can list."""
    column_count = DIAGNOSTIC_COLUMN_COUNT + min(dataset.X.shape[1], MAX_LISTED_FEATURES)
    return min(MAX_LISTED_ROWS, MAX_LISTED_CELLS // column_count)


def build_row_table(
    dataset: Dataset, diagnostics: pd.DataFrame, roles: dict[str, str], total_row_count: int
) -> RowTable:
    """List each row's keys, then the `roles` columns of `diagnostics`, then its features."""
    feature_names = list(dataset.X)[:MAX_LISTED_FEATURES]
    features = dataset.raw_features.loc[diagnostics.index, feature_names]
    sources = [
        *_get_key_columns(dataset, diagnostics.index),
        *((name.replace("_", " "), role, diagnostics[name]) for name, role in roles.items()),
        *((name, "feature", features[name]) for name in feature_names),
    ]
    sources.sort(key=lambda source: source[1] == "detail")
    column_values = [_to_json_values(values, role) for _, role, values in sources]
    test_key_columns = _get_key_columns(dataset, dataset.get_row_ids("test")[:MAX_TEST_ROW_KEYS])
    return RowTable(
        columns=[
            TableColumn(title, role, _is_numeric(values, role)) for title, role, values in sources
        ],
        cells=[list(row) for row in zip(*column_values, strict=True)],
        total_row_count=total_row_count,
        hidden_feature_count=dataset.X.shape[1] - len(feature_names),
        test_row_keys={role: _to_text(values).tolist() for _, role, values in test_key_columns},
    )


def _get_key_columns(dataset: Dataset, row_ids: Any) -> list[tuple[str, str, pd.Series]]:
    """Return the title, role and values of each column that identifies a row."""
    row_metadata, columns = dataset.row_metadata.loc[row_ids], []
    if "id" in row_metadata:
        columns.append((dataset.roles.get("id", "id"), "id", row_metadata["id"]))
    if "line" in row_metadata:
        columns.append(("line", "line", row_metadata["line"]))
    else:
        columns.append(("record", "line", row_metadata.index.to_series() + 1))
    return columns


def _is_numeric(values: pd.Series, role: str) -> bool:
    # A JavaScript number would round a long identifier.
    return values.dtype.kind in "fiu" and role not in ("id", "choice")


def _to_json_values(values: pd.Series, role: str) -> list[Any]:
    if _is_numeric(values, role):
        return values.astype(object).where(np.isfinite(values.astype(float)), None).tolist()
    text = _to_text(values)
    if role == "feature":
        text = text.where(text.str.len() <= MAX_CELL_LENGTH, text.str[:MAX_CELL_LENGTH] + "…")
    return text.tolist()


def _to_text(values: pd.Series) -> pd.Series:
    text = values.astype("str").fillna("")
    return text.str.removesuffix(".0") if values.dtype.kind == "f" else text
