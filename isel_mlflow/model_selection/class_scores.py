"""Test precision and recall of a rare class, which an overall score can hide."""

import numpy as np

from isel_mlflow.metrics.metric import MAX_MAJORITY_FRACTION, Metric
from isel_mlflow.metrics.predictions import Predictions
from isel_mlflow.model_selection.summary import RareClassScores

# A class is rare below this multiple of the mean class size: of two classes, below 15% of the rows.
MAX_RELATIVE_CLASS_SIZE = 2 * (1 - MAX_MAJORITY_FRACTION)


def score_rare_class(
    metric: Metric,
    training_labels: np.ndarray,
    baseline: Predictions,
    selected: Predictions,
    final: Predictions,
) -> RareClassScores | None:
    """Score the positive class if it is rare, else the rarest; None if no test row's is rare."""
    training_codes = np.searchsorted(metric.classes, training_labels)
    class_counts = np.bincount(training_codes, minlength=len(metric.classes))
    is_tested = baseline.compute_confusion_matrix().sum(1) > 0
    is_rare = (class_counts > 0) & (class_counts < MAX_RELATIVE_CLASS_SIZE * class_counts.mean())
    rare_codes = np.flatnonzero(is_rare & is_tested).tolist()
    if not rare_codes:
        return None
    code = min(rare_codes, key=lambda code: (code != metric.positive_code, class_counts[code]))
    return RareClassScores(
        label=metric.classes.tolist()[code],
        precision_before=_compute_precision(baseline, code),
        precision_after=_compute_precision(selected, code),
        precision_final=_compute_precision(final, code),
        recall_before=_compute_recall(baseline, code),
        recall_after=_compute_recall(selected, code),
        recall_final=_compute_recall(final, code),
    )


def _compute_precision(predictions: Predictions, code: int) -> float | None:
    predicted_weights = predictions.compute_confusion_matrix()[:, code]
    if not predicted_weights.any():
        return None
    return float(predicted_weights[code] / predicted_weights.sum())


def _compute_recall(predictions: Predictions, code: int) -> float:
    true_weights = predictions.compute_confusion_matrix()[code]
    return float(true_weights[code] / true_weights.sum())
