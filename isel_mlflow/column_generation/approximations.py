"""The published approximations: row weights d that replace the objective c(a) in pricing."""

from collections.abc import Sequence

import numpy as np

from isel_mlflow.column_generation.column import Column

INFORMATION_BASE = 0.1


def compute_information_score(proba: np.ndarray, y: np.ndarray) -> float:
    """Sum Bh over the rows: +1 if confidently correct, 0 if uncertain, -1 if confidently wrong."""
    surprisal = -np.log2(proba.max(1))
    sign = np.where(proba.argmax(1) == y, 1, -1)
    return float(np.sum(sign * INFORMATION_BASE**surprisal))


def compute_frequency_weights(columns: Sequence[Column], row_indices: np.ndarray) -> np.ndarray:
    """Weight each of `row_indices`, from 0 to 1, by the number of `columns` that contain it."""
    weights = np.zeros(len(row_indices))
    for column in columns:
        weights += np.isin(row_indices, column.row_indices, assume_unique=True)
    return _scale_to_unit_range(weights)


def compute_information_weights(
    columns: Sequence[Column], row_indices: np.ndarray, full_column: Column
) -> np.ndarray:
    """Weight each of `row_indices`, from 0 to 1, by the information lost by columns without it."""
    weights = np.zeros(len(row_indices))
    for column in columns:
        excluded_count = full_column.row_count - column.row_count
        if excluded_count:
            is_excluded = ~np.isin(row_indices, column.row_indices, assume_unique=True)
            information_loss = full_column.information_score - column.information_score
            weights += is_excluded * information_loss / excluded_count
    return _scale_to_unit_range(weights)


def _scale_to_unit_range(weights: np.ndarray) -> np.ndarray:
    if not np.ptp(weights):
        return np.ones(len(weights))
    return (weights - weights.min()) / np.ptp(weights)
