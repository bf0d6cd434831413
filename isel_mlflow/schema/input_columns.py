"""Casts raw cells to the dtypes in which pandas read the training table, for a user's Pipeline.

This file is copied into every logged model, so it must not import from `isel_mlflow`.
"""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

# The default `na_values` of `pandas.read_csv`.
PANDAS_MISSING_TOKENS = frozenset(
    {"", "NA", "N/A", "n/a", "NaN", "nan", "-NaN", "-nan", "null", "NULL", "None", "<NA>"}
    | {"#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
BOOLEANS_BY_TEXT = {"true": True, "false": False, "1": True, "0": False}
OPTIONAL_BOOLEAN = "optional bool"  # pandas reads booleans with missing values as objects


class InputColumn(TypedDict):
    """One column that a user's Pipeline reads. The keys are stored with every such model.

    Attributes
    ----------
    name : str
        The normalized column name.
    heading : str
        The name under which the Pipeline receives the column.
    dtype : str
        The name of a pandas dtype, or `OPTIONAL_BOOLEAN`.
    category_dtype : str or None
        The dtype of the categories, if `dtype` is "category".
    decimal : {".", ","}
        The decimal mark of numbers that arrive as text.
    has_missing_tokens : bool
        Whether `PANDAS_MISSING_TOKENS` are missing values in a column of strings too.
    """

    name: str
    heading: str
    dtype: str
    category_dtype: str | None
    decimal: str
    has_missing_tokens: bool


def cast_column(values: pd.Series, column: InputColumn) -> pd.Series:
    """Cast typed or unparsed `values`; raise a ValueError that names the column if that fails."""
    try:
        if column["category_dtype"] is None:
            return _cast_values(values, column["dtype"], column)
        return _cast_values(values, column["category_dtype"], column).astype("category")
    except (ValueError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(
            f"The feature {column['name']!r} must be {column['dtype']}: {cause}"
        ) from None


def _cast_values(values: pd.Series, dtype_name: str, column: InputColumn) -> pd.Series:
    if dtype_name == OPTIONAL_BOOLEAN:
        return _parse_booleans(values)
    dtype = pd.api.types.pandas_dtype(dtype_name)
    if isinstance(dtype, pd.StringDtype):
        strings = _format_strings(values).str.strip()  # as the cells of the training table
        is_missing = strings.isin(PANDAS_MISSING_TOKENS) & column["has_missing_tokens"]
        return strings.mask(is_missing).astype(dtype)
    if dtype.kind == "b":
        booleans = _parse_booleans(values)
        return booleans if _needs_wider_dtype(booleans, dtype) else booleans.astype(dtype)
    if dtype.kind in "iuf":
        numbers = _parse_numbers(values, column["decimal"])
        is_lossy = _needs_wider_dtype(numbers, dtype) or (numbers.dropna() % 1 != 0).any()
        return numbers if dtype.kind != "f" and is_lossy else numbers.astype(dtype)
    if dtype.kind == "M":
        is_aware = isinstance(dtype, pd.DatetimeTZDtype)
        return pd.to_datetime(values, format="ISO8601", utc=is_aware).astype(dtype)
    return values.astype(dtype)


def _needs_wider_dtype(values: pd.Series, dtype: Any) -> bool:
    """Return True if `values` has missing values, and `dtype` is a NumPy dtype."""
    return isinstance(dtype, np.dtype) and bool(values.isna().any())


def _format_strings(values: pd.Series) -> pd.Series:
    """Undo a client's type inference, which turns the code 7 into 7.0 beside a missing value."""
    strings = values.astype("str")
    return strings.str.removesuffix(".0") if values.dtype.kind == "f" else strings


def _strip_cells(values: pd.Series) -> pd.Series:
    cells = _format_strings(values).str.strip()
    return cells.mask(cells.isin(PANDAS_MISSING_TOKENS))


def _parse_booleans(values: pd.Series) -> pd.Series:
    cells = _strip_cells(values)
    booleans = cells.str.lower().map(BOOLEANS_BY_TEXT).astype(object)
    if (is_invalid := cells.notna() & booleans.isna()).any():
        raise ValueError(f"{cells[is_invalid].iloc[0]!r} is neither true nor false.")
    return booleans


def _parse_numbers(values: pd.Series, decimal_mark: str) -> pd.Series:
    if values.dtype.kind in "iufb":
        return values
    cells = _strip_cells(values).str.replace(decimal_mark, ".")
    numbers = pd.to_numeric(cells.str.removesuffix("%").astype(object))
    # pandas reads a workbook's cell that shows 8.9% as 0.089.
    is_percentage = cells.str.endswith("%")
    return numbers.mask(is_percentage, numbers / 100) if is_percentage.any() else numbers
