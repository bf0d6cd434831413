"""The decision metric and the soft labels, in the form that compiled kernels read."""

from typing import NamedTuple

import numpy as np

from isel_mlflow.classifiers.incremental.caching import cache_per_objective
from isel_mlflow.classifiers.incremental.state import (
    CONFUSION_ROW_COUNT,
    PREDICTED_WEIGHT,
    STATE_COUNT,
    TRUE_POSITIVE_WEIGHT,
)
from isel_mlflow.objective.objective import Objective


class UtilityMatrix(NamedTuple):
    """The weighted expected utility of predicting each class for each validation sample."""

    values: np.ndarray  # (class, sample)
    sample_weight: np.ndarray  # sums to 1
    class_proportions: np.ndarray  # of the soft labels
    metric_kind: int


@cache_per_objective
def compute_utility_matrix(objective: Objective) -> UtilityMatrix:
    """Compute the utilities of the objective's decision metric on its validation set."""
    metric, validation_set = objective.decision_metric, objective.validation_set
    sample_weight = validation_set.sample_weight / validation_set.sample_weight.sum()
    weighted_labels = validation_set.soft_labels * sample_weight[:, None]
    return UtilityMatrix(
        values=np.ascontiguousarray((weighted_labels @ metric.utility_matrix).T),
        sample_weight=sample_weight,
        class_proportions=weighted_labels.sum(0),
        metric_kind=metric.kind,
    )


def make_initial_confusion_counts(utilities: UtilityMatrix) -> np.ndarray:
    """Return the confusion counts, for both states, of a model that always predicts class 0."""
    confusion_counts = np.zeros((STATE_COUNT, CONFUSION_ROW_COUNT, len(utilities.values)))
    confusion_counts[:, TRUE_POSITIVE_WEIGHT, 0] = utilities.values[0].sum()
    confusion_counts[:, PREDICTED_WEIGHT, 0] = 1
    return confusion_counts
