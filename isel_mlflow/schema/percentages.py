"""Converts between the fraction that a workbook stores and the percentage that it displays."""

from collections.abc import Collection, Sequence
from decimal import Decimal

import pandas as pd

from isel_mlflow.schema.parsing import FeatureSchema

SIGNIFICANT_DIGITS = 15  # as in Excel; further digits are rounding errors
PERCENTAGE_PATTERN = r"-?\d+(\.\d+)?%"


def format_percent_number(fraction: float, min_decimal_count: int) -> str:
    """Return 100 times `fraction`, with all of its significant digits: 8.90 for 0.089."""
    percentage = Decimal(f"{fraction:.{SIGNIFICANT_DIGITS}g}").scaleb(2)
    integer_digits, _, decimals = f"{percentage:f}".partition(".")
    decimals = decimals.rstrip("0").ljust(min_decimal_count, "0")
    return f"{integer_digits}.{decimals}".removesuffix(".")


def get_percent_columns(schema: Sequence[FeatureSchema]) -> list[str]:
    """Return the features that were read from the percent cells of a workbook."""
    return [feature["name"] for feature in schema if feature.get("percent_cells")]


def _format_fraction(percentage: str) -> str:
    return f"{Decimal(percentage.removesuffix('%')).scaleb(-2):f}"


def restore_stored_fractions(
    cells: pd.DataFrame, percent_columns: Collection[str], schema: Sequence[FeatureSchema]
) -> pd.DataFrame:
    """Return `cells` with 0.089 for 8.9% in those `percent_columns` where `schema` expects it.

    A schema of format 1 or 2 does, unless its training cells had a percent sign as text.
    """
    restored_columns = {}
    for feature in schema:
        name = feature["name"]
        expects_fractions = "percent_cells" not in feature and feature.get("unit") != "%"
        if expects_fractions and name in percent_columns and name in cells:
            text = cells[name].astype("str")
            is_percentage = text.str.fullmatch(PERCENTAGE_PATTERN)
            restored_columns[name] = text.mask(
                is_percentage, text[is_percentage].map(_format_fraction)
            )
    return cells.assign(**restored_columns)
