"""Row subsets of a problem, with the weights, fit parameters and validation rows that follow."""

from dataclasses import replace
from typing import Any

import numpy as np

from isel_mlflow.datasets.containers import is_row_aligned
from isel_mlflow.problem import Problem
from isel_mlflow.selection import TrainingData
from isel_mlflow.utils.indexing import take_rows


def take_row_subset[Rows: (Problem, TrainingData)](rows: Rows, row_indices: np.ndarray) -> Rows:
    """Return the rows at `row_indices`, which must list any validation rows last."""
    row_count = len(rows.y)

    def take_aligned(value: Any) -> Any:
        return take_rows(value, row_indices) if is_row_aligned(value, row_count) else value

    is_validation = row_indices >= row_count - rows.validation_row_count
    return replace(
        rows,
        X=take_rows(rows.X, row_indices),
        y=rows.y[row_indices],
        sample_weight=None if rows.sample_weight is None else rows.sample_weight[row_indices],
        fit_params={name: take_aligned(value) for name, value in rows.fit_params.items()},
        validation_row_count=int(is_validation.sum()),
    )


def get_trusted_indices(problem: Problem) -> np.ndarray:
    """Return the rows whose labels decide a score: the validation rows, or else all rows."""
    if problem.has_validation_rows:
        return problem.validation_row_indices
    return np.arange(problem.n_rows)
