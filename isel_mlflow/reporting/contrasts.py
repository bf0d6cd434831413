"""Formats the comparison of the kept rows with the dropped rows."""

import math
from collections.abc import Sequence

import pandas as pd

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.inspection.contrasts import CategoricalContrast, FeatureContrast, NumericContrast
from isel_mlflow.inspection.encoded_features import FeatureKind, format_rounded_value

MAX_LISTED_CONTRASTS = 8
SPREAD_DIGITS = 3  # significant digits of the spread, to which the statistics are rounded


def format_contrasts(
    contrasts: Sequence[FeatureContrast], dataset: Dataset
) -> list[tuple[str, str, str]]:
    """Return the name and the two descriptions of the first features whose descriptions differ."""
    date_features = {feature["name"] for feature in dataset.features if feature["kind"] == "date"}
    table_rows = []
    for contrast in contrasts:
        if isinstance(contrast, CategoricalContrast):
            frequencies = (contrast.kept, contrast.dropped)
            kept, dropped = (f"{value:.0%} are {contrast.category}" for value in frequencies)
        elif contrast.feature in date_features:
            kept, dropped = map(_format_dates, (contrast.kept, contrast.dropped))
        else:
            kept, dropped = _format_numbers(contrast)
        if kept != dropped:
            table_rows.append((contrast.feature, kept, dropped))
    return table_rows[:MAX_LISTED_CONTRASTS]


def _format_dates(statistics: pd.Series) -> str:
    mean = format_rounded_value(statistics["mean"], FeatureKind.DATE)
    return f"mean {mean}, SD {statistics['std']:,.0f} days"


def _format_numbers(contrast: NumericContrast) -> list[str]:
    kept, dropped = contrast.kept, contrast.dropped
    spread = max(kept["std"], dropped["std"], abs(kept["mean"] - dropped["mean"]))
    decimals = max(0, SPREAD_DIGITS - 1 - math.floor(math.log10(spread)))
    return [
        f"mean {statistics['mean']:z,.{decimals}f}, SD {statistics['std']:,.{decimals}f}"
        for statistics in (kept, dropped)
    ]
