"""The size, folds and importance weights of the row sample that the teacher is fitted on."""

import numpy as np

from isel_mlflow.exceptions import InputError
from isel_mlflow.problem import Folds, Problem
from isel_mlflow.teacher.embedding import MAX_EMBEDDING_DIMENSION
from isel_mlflow.utils.indexing import draw_stratified_sample

MAX_TEACHER_ROWS = 30_000
MIN_TEACHER_ROWS = 200  # under a time limit
MIN_ROWS_PER_CLASS = 200
MAX_PROBABILITY_CELLS = 3_000_000  # rows times classes
COST_PER_CLASS = 5  # in features: what one class adds to the cost of fitting a row
FIT_SECONDS_PER_CELL = 1e-5
CELLS_PER_TIME_LIMIT_SECOND = 30_000  # the teacher then uses about a third of `time_limit`


def draw_teacher_sample(
    problem: Problem, rng: np.random.Generator, time_limit: float | None
) -> np.ndarray:
    """Return the row indices of a stratified sample that oversamples rare classes."""
    sample_size = min(MAX_TEACHER_ROWS, MAX_PROBABILITY_CELLS // problem.n_classes)
    if time_limit is not None:
        cell_budget = time_limit * CELLS_PER_TIME_LIMIT_SECOND
        row_budget = int(cell_budget / _estimate_cells_per_row(problem))
        sample_size = min(sample_size, max(row_budget, MIN_TEACHER_ROWS))
    min_per_class = min(MIN_ROWS_PER_CLASS, 1 + sample_size // problem.n_classes)
    return draw_stratified_sample(problem.y, sample_size, rng, min_per_class)


def estimate_fit_seconds(problem: Problem, sample_size: int) -> float:
    """Return the approximate time to fit the teacher on `sample_size` rows."""
    return sample_size * _estimate_cells_per_row(problem) * FIT_SECONDS_PER_CELL


def compute_importance_weights(y: np.ndarray, sample_indices: np.ndarray) -> np.ndarray:
    """Return the weights that give `y[sample_indices]` the class counts of `y`."""
    y_sample = y[sample_indices]
    return np.bincount(y)[y_sample] / np.bincount(y_sample)[y_sample]


def restrict_folds(folds: Folds, sample_indices: np.ndarray) -> Folds:
    """Return `folds` as indices into `sample_indices`, omitting those with an empty side."""
    sample_folds = []
    for train_row_indices, validation_row_indices in folds:
        train_indices = np.flatnonzero(np.isin(sample_indices, train_row_indices))
        validation_indices = np.flatnonzero(np.isin(sample_indices, validation_row_indices))
        if len(train_indices) and len(validation_indices):
            sample_folds.append((train_indices, validation_indices))
    if not sample_folds:
        raise InputError(
            "cv must yield at least one fold with both training and validation rows; "
            f"none of its {len(folds)} folds has both."
        )
    return sample_folds


def _estimate_cells_per_row(problem: Problem) -> int:
    dimension = min(problem.X.shape[1], MAX_EMBEDDING_DIMENSION)
    return dimension + COST_PER_CLASS * problem.n_classes
