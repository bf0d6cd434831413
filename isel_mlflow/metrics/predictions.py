"""A model's predictions for labelled rows, encoded by the classes of a metric."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from isel_mlflow.metrics.metric import Metric, compute_confusion_matrix

MAX_DUMMY_CLASSES = 20  # only the most frequent classes are tried as the constant prediction


@dataclass(frozen=True)
class Predictions:
    """True class codes, predicted class codes, and probabilities of shape (rows, classes).

    `sample_weight`, if not None, weighs the rows in every score.
    """

    y: np.ndarray
    predicted: np.ndarray
    proba: np.ndarray
    sample_weight: np.ndarray | None = None

    def take(self, indices: Any) -> Predictions:
        """Return the rows at `indices`, which may be a boolean mask."""
        arrays = {name: array[indices] for name, array in vars(self).items() if array is not None}
        return Predictions(**arrays)

    def score(self, metric: Metric, indices: Any = slice(None)) -> float:
        """Score the rows at `indices`, which may be a boolean mask."""
        rows = self.take(indices)
        return metric.score_predictions(rows.y, rows.predicted, rows.proba, rows.sample_weight)

    def compute_confusion_matrix(self, indices: Any = slice(None)) -> np.ndarray:
        """Sum the weights at `indices` by true class (axis 0) and predicted class (axis 1)."""
        rows, class_count = self.take(indices), self.proba.shape[1]
        return compute_confusion_matrix(rows.y, rows.predicted, class_count, rows.sample_weight)


def align_predictions(
    classes: np.ndarray,
    labels: np.ndarray,
    training_classes: np.ndarray,
    predicted: np.ndarray,
    proba: np.ndarray,
    sample_weight: np.ndarray | None = None,
) -> Predictions:
    """Re-encode `predicted` and `proba` from `training_classes` to the superset `classes`.

    Both class arrays are sorted. `labels` holds the true labels, not codes.
    """
    class_indices = np.searchsorted(classes, training_classes)
    aligned_proba = np.zeros((len(labels), len(classes)))
    aligned_proba[:, class_indices] = proba
    y = np.searchsorted(classes, labels)
    return Predictions(y, class_indices[predicted], aligned_proba, sample_weight)


def concatenate_predictions(fold_predictions: Sequence[Predictions]) -> Predictions:
    """Concatenate the predictions of several folds, which must have the same classes."""
    names = [name for name, array in vars(fold_predictions[0]).items() if array is not None]
    return Predictions(
        **{name: np.concatenate([vars(fold)[name] for fold in fold_predictions]) for name in names}
    )


def fit_dummy_baseline(
    metric: Metric, y: np.ndarray, sample_weight: np.ndarray | None = None
) -> Predictions:
    """Return the constant prediction that scores best on the class codes `y`."""
    class_weights = np.bincount(y, sample_weight, minlength=len(metric.classes))
    class_fractions = class_weights / class_weights.sum()
    proba = np.broadcast_to(class_fractions, (len(y), len(class_fractions)))
    frequent_classes = np.argsort(-class_fractions)[:MAX_DUMMY_CLASSES]
    constants = (
        Predictions(y, np.full(len(y), code), proba, sample_weight) for code in frequent_classes
    )
    return max(constants, key=lambda constant: constant.score(metric))
