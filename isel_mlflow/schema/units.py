"""Infers the currency or unit that accompanies the numbers in text cells."""

import re
from collections import Counter

import pandas as pd

from isel_mlflow.exceptions import InputError
from isel_mlflow.schema.cells import has_high_cardinality, sample_cells
from isel_mlflow.schema.parsing import describe_first_cell, normalize_number_cells

CURRENCY_PATTERN = (
    r"[A-Z]{0,2}[$€£¥₹₩₽₺₪₫฿₱₦]|Rs\.?|kr\.?|zł|Kč|円|元"
    r"|USD|EUR|GBP|JPY|CHF|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR"
)
NUMBER_WITH_UNIT_PATTERN = re.compile(
    rf"[-+(]?(?P<prefix>{CURRENCY_PATTERN}|%)? *[-+(]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?[-)]? ?"
    rf"(?P<suffix>{CURRENCY_PATTERN}|[%‰]|°?[^\W\d_]+[23]?(?:/[^\W\d_]+[23]?)?|°)?\)?"
)
RATIO_SYMBOLS = ("%", "‰")
FRACTION_PATTERN = r"-?0?[.,]\d*[1-9]\d*"
MIN_NUMBER_FRACTION = 0.5


def is_currency(unit: str) -> bool:
    """Return True if `unit` is a currency symbol or code."""
    return re.fullmatch(CURRENCY_PATTERN, unit) is not None


def infer_unit(name: str, cells: pd.Series, is_declared_numeric: bool) -> str | None:
    """Return the unit of the numbers, "" if they have none, or None if `cells` are not numbers."""
    sample = normalize_number_cells(sample_cells(cells))
    matches = [match for cell in sample if (match := NUMBER_WITH_UNIT_PATTERN.fullmatch(cell))]
    if len(matches) < MIN_NUMBER_FRACTION * len(sample):
        return None
    unit_counts = Counter(match["prefix"] or match["suffix"] or "" for match in matches)
    currencies = [unit for unit in unit_counts if is_currency(unit)]
    if len(currencies) > 1 and has_high_cardinality(cells):
        raise InputError(
            f"The feature {name!r} mixes the currencies {currencies[0]} and {currencies[1]}. "
            "Convert the amounts to one currency, or pass the feature to --ignore."
        )
    if symbols := currencies or [unit for unit in unit_counts if unit in RATIO_SYMBOLS]:
        return symbols[0]
    # At low cardinality, a suffix is more likely part of a code, such as 2d and 4d for cars.
    if is_declared_numeric or has_high_cardinality(cells):
        return unit_counts.most_common(1)[0][0]
    return ""


def check_percentages(name: str, cells: pd.Series) -> None:
    """Raise InputError if a feature of percentages has a cell like 0.07, without the symbol."""
    fractions = cells[cells.str.fullmatch(FRACTION_PATTERN)]
    if len(fractions):
        raise InputError(
            f"The feature {name!r} contains percentages, but {describe_first_cell(fractions)}, "
            "which could be a percentage or a fraction. Use one format for all cells."
        )
