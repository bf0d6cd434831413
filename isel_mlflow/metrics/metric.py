"""Metrics over class codes, for hard and soft labels. Greater is always better."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer_names

from isel_mlflow.config import AUTO_METRIC
from isel_mlflow.exceptions import InputError
from isel_mlflow.metrics import formulas
from isel_mlflow.metrics.positive_class import (
    bind_pos_label,
    find_positive_code,
    get_named_scorer,
    merge_pos_labels,
    takes_pos_label,
)

MAX_MAJORITY_FRACTION = 0.85  # above it, accuracy rewards never predicting the other classes
METRIC_KINDS = {
    "accuracy": formulas.MEAN_UTILITY,
    "balanced_accuracy": formulas.BALANCED_ACCURACY,
    "class_balance_accuracy": formulas.CLASS_BALANCE_ACCURACY,
    "f1_macro": formulas.MACRO_F1,
    "macro_f1": formulas.MACRO_F1,
    "matthews_corrcoef": formulas.MCC,
    "mcc": formulas.MCC,
    "roc_auc": formulas.ROC_AUC,
    "roc_auc_ovr": formulas.ROC_AUC,
    "average_precision": formulas.AVERAGE_PRECISION,
    "neg_log_loss": formulas.LOG_LOSS,
    "neg_brier_score": formulas.BRIER,
}
LOSS_ALIASES = {
    "log_loss": "neg_log_loss",
    "brier": "neg_brier_score",
    "brier_score": "neg_brier_score",
}
# The lowest and highest score, by the start of a metric's name.
SCORE_RANGES = {
    ("accuracy", "balanced_accuracy", "class_balance_accuracy"): (0.0, 1.0),
    ("average_precision", "f1", "jaccard", "macro_f1", "precision", "recall"): (0.0, 1.0),
    ("roc_auc",): (0.0, 1.0),
    ("matthews_corrcoef", "mcc"): (-1.0, 1.0),
    ("neg_brier_score", "neg_log_loss"): (-np.inf, 0.0),
}


class _PrecomputedClassifier(ClassifierMixin, BaseEstimator):
    """Adapts precomputed predictions to the estimator interface that a scorer requires."""

    def __init__(self, classes: np.ndarray, predicted: np.ndarray, proba: np.ndarray) -> None:
        self.classes = self.classes_ = classes
        self.predicted = predicted
        self.proba = proba

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.proba

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes[self.predicted]


@dataclass(frozen=True)
class Metric:
    """A score of predictions, with classes encoded as indices into `classes`.

    Attributes
    ----------
    kind : int
        One of the constants in `formulas`.
    classes : ndarray
        The sorted class labels.
    utility_matrix : ndarray of shape (n_classes, n_classes)
        The utility of each prediction (column) for each true class (row).
    scorer : callable or None
        A scikit-learn scorer, for a metric without a compiled formula.
    positive_code : int or None
        The index of the class that is scored; None if the metric treats all classes alike.
    """

    name: str
    kind: int
    classes: np.ndarray
    utility_matrix: np.ndarray
    scorer: Callable[..., float] | None = None
    positive_code: int | None = None

    @property
    def positive_class(self) -> Any:
        """The label of the class that is scored, or None."""
        return None if self.positive_code is None else self.classes.tolist()[self.positive_code]

    @property
    def needs_probabilities(self) -> bool:
        """Whether the metric may depend on more than the confusion matrix."""
        return self.kind >= formulas.ROC_AUC

    @property
    def is_probability_metric(self) -> bool:
        """Whether the metric depends on the probabilities only, not on the predicted classes."""
        return self.needs_probabilities and self.scorer is None

    @property
    def score_range(self) -> tuple[float, float]:
        """The lowest and highest possible score, or infinity where that is unknown."""
        ranges = (bounds for names, bounds in SCORE_RANGES.items() if self.name.startswith(names))
        return next(ranges, (-np.inf, np.inf))

    @cached_property
    def scale(self) -> float:
        """The cost of a typical error, which makes tolerances independent of the cost unit.

        The mean is geometric, because costlier errors are rarer at the decision boundary.
        """
        costs = np.ptp(self.utility_matrix, axis=1)
        return float(np.exp(np.log(costs[costs > 0]).mean()))

    @property
    def ranked_classes(self) -> np.ndarray:
        """The classes whose curve areas are averaged."""
        if self.positive_code is not None:
            return np.array([self.positive_code])
        if len(self.classes) > 2:
            return np.arange(len(self.classes))
        return np.array([1])  # the ROC AUC of both classes is the same

    def score_soft_labels(
        self,
        soft_labels: np.ndarray,
        predicted: np.ndarray,
        sample_weight: np.ndarray | None = None,
    ) -> float:
        """Score predicted class codes against soft labels of shape (n_samples, n_classes)."""
        weighted_labels = soft_labels
        if sample_weight is not None:
            weighted_labels = soft_labels * sample_weight[:, None]
        n_classes = len(self.classes)
        matrix_rows = [np.bincount(predicted, weights, n_classes) for weights in weighted_labels.T]
        return self.score_confusion_matrix(np.stack(matrix_rows))

    def score_confusion_matrix(self, confusion_matrix: np.ndarray) -> float:
        """Score a confusion matrix with true classes as rows and predicted classes as columns."""
        normalized = confusion_matrix / confusion_matrix.sum()
        utilities = (normalized * self.utility_matrix).sum(0)
        return formulas.compute_confusion_score(
            self.kind, utilities, normalized.sum(0), normalized.sum(1)
        )

    def score_probabilities(self, weighted_labels: np.ndarray, proba: np.ndarray) -> float:
        """Score probabilities against soft labels.

        A curve area is averaged over the classes present, and is NaN if only one is present.

        Parameters
        ----------
        weighted_labels : ndarray of shape (n_classes, n_samples)
            The soft labels multiplied by the sample weights.
        proba : ndarray of shape (n_samples, n_classes)
            The predicted probabilities.
        """
        sample_weight = weighted_labels.sum(0)
        if self.kind in (formulas.LOG_LOSS, formulas.BRIER):
            return formulas.compute_probability_score(
                self.kind,
                np.ascontiguousarray(proba.T, float),
                np.ascontiguousarray(weighted_labels),
                sample_weight,
            )
        areas = []
        for class_code in self.ranked_classes:
            _, tie_groups = np.unique(proba[:, class_code], return_inverse=True)
            positive_weight = np.bincount(tie_groups, weighted_labels[class_code])
            total_weight = np.bincount(tie_groups, sample_weight)
            areas.append(formulas.compute_curve_area(self.kind, positive_weight, total_weight))
        defined_areas = [area for area in areas if not np.isnan(area)]
        return float(np.mean(defined_areas)) if defined_areas else np.nan

    def score_predictions(
        self,
        y: np.ndarray,
        predicted: np.ndarray,
        proba: np.ndarray,
        sample_weight: np.ndarray | None = None,
    ) -> float:
        """Score predicted class codes and probabilities against the true class codes `y`."""
        n_classes = len(self.classes)
        if self.scorer is not None:
            estimator = _PrecomputedClassifier(self.classes, predicted, proba)
            return self.score_estimator(estimator, proba, self.classes[y], sample_weight)
        if not self.needs_probabilities:
            confusion_matrix = compute_confusion_matrix(y, predicted, n_classes, sample_weight)
            return self.score_confusion_matrix(confusion_matrix)
        weighted_labels = np.zeros((n_classes, len(y)))
        weighted_labels[y, np.arange(len(y))] = 1 if sample_weight is None else sample_weight
        return self.score_probabilities(weighted_labels, proba)

    def score_estimator(
        self, estimator: Any, X: Any, labels: np.ndarray, sample_weight: np.ndarray | None
    ) -> float:
        """Call the scikit-learn scorer on a fitted estimator."""
        assert self.scorer is not None
        if sample_weight is None:
            return float(self.scorer(estimator, X, labels))
        return float(self.scorer(estimator, X, labels, sample_weight=sample_weight))


def compute_confusion_matrix(
    y: np.ndarray, predicted: np.ndarray, n_classes: int, sample_weight: np.ndarray | None = None
) -> np.ndarray:
    """Return the confusion matrix with true classes as rows and predicted classes as columns."""
    counts = np.bincount(y * n_classes + predicted, sample_weight, n_classes * n_classes)
    return counts.reshape(n_classes, n_classes)


def make_metric(
    scoring: Any, classes: np.ndarray, pos_label: Any = None, y: np.ndarray | None = None
) -> Metric:
    """Build a `Metric` from a metric name, a cost matrix or a scikit-learn scorer.

    `y` holds the training labels, which decide the metric "auto" and the default `pos_label`.
    """
    positive_code = find_positive_code(classes, pos_label, y)
    identity = np.eye(len(classes))
    if callable(scoring):
        name, scorer = getattr(scoring, "__name__", "scorer"), scoring
    elif not isinstance(scoring, str):
        cost_matrix = _validate_cost_matrix(scoring, classes)
        return Metric("neg_cost", formulas.MEAN_UTILITY, classes, -cost_matrix)
    else:
        name = LOSS_ALIASES.get(scoring, scoring)
        if name == AUTO_METRIC and y is not None:
            name = resolve_auto_metric(y)
        if name == "average_precision":
            return Metric(name, METRIC_KINDS[name], classes, identity, None, positive_code)
        if name in METRIC_KINDS:
            return Metric(name, METRIC_KINDS[name], classes, identity)
        if name not in get_scorer_names():
            raise InputError(
                f"Unknown metric {scoring!r}. Use one of {', '.join(METRIC_KINDS)}, a cost matrix "
                "or a scikit-learn scorer."
            )
        scorer = get_named_scorer(name)
    if not takes_pos_label(scorer):
        return Metric(name, formulas.SCORER, classes, identity, scorer)
    positive_code = find_positive_code(classes, merge_pos_labels(scorer, pos_label), y)
    scorer = bind_pos_label(scorer, name, classes, positive_code)
    return Metric(name, formulas.SCORER, classes, identity, scorer, positive_code)


def resolve_auto_metric(labels: np.ndarray) -> str:
    """Return the name of the default metric for the training labels."""
    _, class_counts = np.unique(labels, return_counts=True)
    is_imbalanced = class_counts.max() / class_counts.sum() > MAX_MAJORITY_FRACTION
    return "class_balance_accuracy" if is_imbalanced else "accuracy"


def resolve_scoring(scoring: Any, pos_label: Any, labels: np.ndarray) -> tuple[Any, Any]:
    """Return `scoring` and `pos_label` without defaults, so that no subset of `labels` differs."""
    if isinstance(scoring, str) and scoring == AUTO_METRIC:
        scoring = resolve_auto_metric(labels)
    if not isinstance(scoring, str) and not callable(scoring):
        return scoring, None  # a cost matrix has no positive class
    return scoring, make_metric(scoring, np.unique(labels), pos_label, labels).positive_class


def restrict_scoring(scoring: Any, classes: np.ndarray, present_classes: np.ndarray) -> Any:
    """Restrict a cost matrix to `present_classes`; return any other `scoring` unchanged."""
    if isinstance(scoring, str) or callable(scoring):
        return scoring
    is_present = np.isin(classes, present_classes)
    return _validate_cost_matrix(scoring, classes)[np.ix_(is_present, is_present)]


def _validate_cost_matrix(costs: Any, classes: np.ndarray) -> np.ndarray:
    n_classes = len(classes)
    error = InputError(
        f"A cost matrix must be {n_classes} by {n_classes} finite numbers, with true classes as "
        f"rows and predicted classes as columns in the order {classes.tolist()}, and at least one "
        "entry must exceed the diagonal entry of its row."
    )
    try:
        matrix = np.asarray(costs, dtype=float)
    except TypeError, ValueError:
        raise error from None
    if matrix.shape != (n_classes, n_classes) or not np.isfinite(matrix).all():
        raise error
    if not (matrix > matrix.diagonal()[:, None]).any():
        raise error
    return matrix
