"""Checks on the cells of one column that several kinds of inference share."""

import pandas as pd

from isel_mlflow.exceptions import InputError
from isel_mlflow.schema.parsing import FeatureSchema, describe_first_cell, parse_feature

MAX_LOW_CARDINALITY = 10  # with at most this many unique values, a mixed column is categorical
MIN_PARSABLE_FRACTION = 0.9  # if this fraction of the cells parses, the others are errors
CELL_SAMPLE_SIZE = 300
UNPARSABLE_VALUE_ADVICE = (
    "Correct that cell (for a second header row, see --skip-rows), or pass the feature to "
    "--categorical or --ignore; in Python, convert it to the dtype category."
)


def sample_cells(cells: pd.Series) -> pd.Series:
    """Return evenly spaced cells, on which a format can be ruled out cheaply."""
    return cells.iloc[:: max(1, len(cells) // CELL_SAMPLE_SIZE)]


def has_text_dtype(values: pd.Series) -> bool:
    """Return True if the dtype can contain strings, so that the type must be inferred."""
    return values.dtype.kind in "OUS"


def has_nested_values(values: pd.Series) -> bool:
    """Return True if a sample of `values` contains lists or records, as JSON and Parquet allow."""
    if values.dtype.kind != "O" or isinstance(values.dtype, pd.StringDtype):
        return False
    return any(map(pd.api.types.is_list_like, sample_cells(values.dropna())))


def has_high_cardinality(cells: pd.Series) -> bool:
    """Return True if `cells` has more than `MAX_LOW_CARDINALITY` unique values."""
    return cells.nunique() > MAX_LOW_CARDINALITY


def check_unparsable_cells(
    name: str, type_name: str, cells: pd.Series, is_parsable: pd.Series
) -> None:
    """Raise InputError if most, but not all, cells of a high-cardinality feature are parsable."""
    if MIN_PARSABLE_FRACTION <= is_parsable.mean() < 1 and has_high_cardinality(cells[is_parsable]):
        first_cell = describe_first_cell(cells[~is_parsable])
        raise InputError(
            f"The feature {name!r} contains {type_name}, but {first_cell}. "
            f"{UNPARSABLE_VALUE_ADVICE}"
        )


def parse_user_feature(values: pd.Series, feature: FeatureSchema) -> pd.Series:
    """Call `parse_feature`, and convert its error to an InputError with advice."""
    try:
        return parse_feature(values, feature)
    except ValueError as error:
        raise InputError(f"{error} {UNPARSABLE_VALUE_ADVICE}") from None
