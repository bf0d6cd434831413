"""Validation on the training rows and their labels, as in the published method."""

import numpy as np

from isel_mlflow.objective.sources.base import ValidationSource
from isel_mlflow.objective.validation_set import ValidationSet
from isel_mlflow.problem import Problem
from isel_mlflow.utils.indexing import take_rows


class TrainingLabelSource(ValidationSource):
    """Scores every column on the validation rows if there are any, else on all rows."""

    def build_validation_set(
        self, problem: Problem, rng: np.random.Generator, far_sample_fraction: float = 0.0
    ) -> ValidationSet:
        if not problem.has_validation_rows:
            return build_training_validation_set(problem)
        indices = problem.validation_row_indices
        X, weights = take_rows(problem.X, indices), problem.get_sample_weight(indices)
        return ValidationSet.from_labels(X, problem.y[indices], problem.n_classes, weights)


def build_training_validation_set(problem: Problem) -> ValidationSet:
    """Return the training rows, with their own labels and weights, as a validation set."""
    return ValidationSet.from_labels(problem.X, problem.y, problem.n_classes, problem.sample_weight)
