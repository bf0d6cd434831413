"""States a tuned decision threshold on the scale of the served, calibrated probabilities."""

from dataclasses import replace

import numpy as np

from isel_mlflow.problem import FittedClassifier, Problem

SIGNIFICANT_DIGIT_COUNTS = range(4, 18)


def format_threshold(problem: Problem, fitted: FittedClassifier, threshold: float) -> str:
    """Describe when `fitted` predicts the positive class, such as "P('fraud') >= 0.804".

    `threshold` applies to the uncalibrated probability of the second class.
    """
    class_code = 0 if problem.metric.positive_code == 0 else 1
    probability_name = f"P({problem.metric.classes.tolist()[class_code]!r})"
    raw_threshold = threshold if class_code else 1 - threshold
    is_predicted = fitted.predict(problem.X) == class_code
    raw_proba = replace(fitted, calibrated_model=None).predict_proba(problem.X)[:, class_code]
    raw_gap = _find_gap(raw_proba, is_predicted)
    lower, upper = _find_gap(fitted.predict_proba(problem.X)[:, class_code], is_predicted)
    if lower >= upper:  # calibration re-estimates each leaf of a tree, which can reorder them
        return f"uncalibrated {probability_name} >= {_round_into(raw_threshold, *raw_gap)}"
    served_threshold = float(np.interp(raw_threshold, raw_gap, (lower, upper)))
    return f"{probability_name} >= {_round_into(served_threshold, lower, upper)}"


def _find_gap(proba: np.ndarray, is_predicted: np.ndarray) -> tuple[float, float]:
    """Return the highest probability of the other rows, and the lowest of the predicted rows."""
    return float(proba[~is_predicted].max(initial=0)), float(proba[is_predicted].min(initial=1))


def _round_into(value: float, lower: float, upper: float) -> float:
    """Round `value` to the fewest digits that keep it above `lower` and at most `upper`."""
    roundings = (
        float(f"{number:.{digit_count}g}")
        for number in (value, (lower + upper) / 2)
        for digit_count in SIGNIFICANT_DIGIT_COUNTS
    )
    return next((rounded for rounded in roundings if lower < rounded <= upper), upper)
