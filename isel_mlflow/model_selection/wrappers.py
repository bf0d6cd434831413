"""Access to the classifier inside a calibration or threshold wrapper."""

from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier


def unwrap_classifier(step: Any) -> Any:
    """Return the frozen classifier inside a final pipeline step, or `step` if it has none."""
    is_wrapper = isinstance(step, FixedThresholdClassifier | CalibratedClassifierCV)
    if is_wrapper and isinstance(step.estimator, FrozenEstimator):
        return step.estimator.estimator
    return step
