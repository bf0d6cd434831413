"""Validates the column that `sample_weight` names."""

import numpy as np
import pandas as pd

from isel_mlflow.datasets.source_tables import SourceTables
from isel_mlflow.exceptions import InputError


def complete_weights(name: str, weights: pd.Series, sources: SourceTables) -> pd.Series:
    """Return valid `weights`. The rows of a table without the column get the mean weight."""
    parts = sources.get_parts(weights.index)
    weighted_parts = [part for part, table in sources.tables.items() if name in table.cells]
    has_column = parts.isin(weighted_parts)
    is_invalid = has_column & ~(np.isfinite(weights) & (weights >= 0))
    if is_invalid.any():
        row_id = is_invalid.idxmax()
        value = "no value" if np.isnan(weights[row_id]) else f"{weights[row_id]:g}"
        raise InputError(
            f"sample_weight={name!r} must be a finite number >= 0 in every labelled row; "
            f"{sources.locate_row(row_id)} has {value}."
        )
    return weights.where(has_column, weights[parts == "train"].mean())


def check_total_weights(name: str, row_metadata: pd.DataFrame) -> None:
    """Raise InputError if a part has no weight, so that it cannot be fitted or scored."""
    totals = row_metadata.groupby("part")["weight"].sum()
    if not totals.all():
        raise InputError(f"sample_weight={name!r} is 0 in all {totals.idxmin()} rows.")
