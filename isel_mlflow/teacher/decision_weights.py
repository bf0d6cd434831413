"""Tunes the teacher's decision rule for a metric."""

import numpy as np

from isel_mlflow.metrics.metric import Metric

STEP_FACTORS = (8, 4, 2, 1.4, 1.2)
MAX_TUNED_CLASSES = 10  # the rarest classes; the others keep a weight of 1


def tune_class_decision_weights(
    metric: Metric, proba: np.ndarray, sample_weight: np.ndarray
) -> np.ndarray:
    """Return the class weights for which `argmax(proba * weights)` maximises `metric`.

    The search is coordinate ascent, with `proba` itself as the soft labels.
    """
    best_weights = np.ones(proba.shape[1])
    if metric.name == "accuracy" or metric.needs_probabilities:
        return best_weights
    best_score = metric.score_soft_labels(proba, proba.argmax(1), sample_weight)
    tuned_classes = np.argsort(proba.sum(0))[:MAX_TUNED_CLASSES]
    for step_factor in STEP_FACTORS:
        for class_code in tuned_classes:
            for factor in (step_factor, 1 / step_factor):
                weights = best_weights.copy()
                weights[class_code] *= factor
                predictions = (proba * weights).argmax(1)
                score = metric.score_soft_labels(proba, predictions, sample_weight)
                if score > best_score:
                    best_score, best_weights = score, weights
    return best_weights
