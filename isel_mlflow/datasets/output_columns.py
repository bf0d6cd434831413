"""Recognises the columns that this package's commands write, which would leak the label."""

import pandas as pd

from isel_mlflow.schema.features import AUDIT_COLUMNS, AUDIT_REASON, IDENTIFIER_REASON
from isel_mlflow.schema.labels import parse_labels

PREDICTION_COLUMN = "prediction"
PROBABILITY_PREFIX = "probability_"
PREDICTION_REASON = "written by predict"
ROW_NUMBER_COLUMN = "row"
# Two concatenated tables may repeat each row number. A seat's row repeats more often.
MIN_ROW_NUMBER_UNIQUE_FRACTION = 0.5


def find_output_columns(cells: pd.DataFrame, target: str | None = None) -> dict[str, str]:
    """Return the reason for ignoring each column that a command wrote, by name.

    The classes of `target` also identify a part of the output of `predict`.
    """
    reasons = {name: AUDIT_REASON for name in AUDIT_COLUMNS if name in cells}
    reasons |= dict.fromkeys(_find_prediction_columns(cells, target), PREDICTION_REASON)
    if _has_row_numbers(cells):
        reasons[ROW_NUMBER_COLUMN] = IDENTIFIER_REASON
    return reasons


def _find_prediction_columns(cells: pd.DataFrame, target: str | None) -> list[str]:
    columns_by_class = {
        name.removeprefix(PROBABILITY_PREFIX): name
        for name in cells
        if name.startswith(PROBABILITY_PREFIX)
    }
    if PREDICTION_COLUMN not in cells and not columns_by_class:
        return []
    predicted_classes = _get_class_names(cells, PREDICTION_COLUMN)
    if predicted_classes and predicted_classes <= columns_by_class.keys():
        return [PREDICTION_COLUMN, *columns_by_class.values()]
    classes = _get_class_names(cells, target)
    names = [name for label, name in columns_by_class.items() if label in classes]
    if predicted_classes and predicted_classes <= classes:
        names.append(PREDICTION_COLUMN)
    return names


def _get_class_names(cells: pd.DataFrame, name: str | None) -> set[str]:
    if name not in cells:
        return set()
    return set(map(str, parse_labels(cells[name].astype("str")).unique()))


def _has_row_numbers(cells: pd.DataFrame) -> bool:
    if cells.columns[0] != ROW_NUMBER_COLUMN:
        return False
    text = cells[ROW_NUMBER_COLUMN].astype("str")
    is_mostly_unique = text.nunique() >= MIN_ROW_NUMBER_UNIQUE_FRACTION * len(text)
    return bool(is_mostly_unique and text.str.fullmatch(r"\d+").all())
