"""Blends the baseline's probabilities into the soft labels that probability metrics use.

If the baseline ranks rows about as well as the teacher, the teacher's soft labels alone cannot
distinguish a good ranking from one that reproduces the teacher's errors.
"""

from dataclasses import dataclass

import numpy as np

from isel_mlflow.metrics.temperature_scaling import TemperatureScaling
from isel_mlflow.teacher.base import TeacherModel, fit_calibration
from isel_mlflow.teacher.baseline_validation import BaselineValidation

PRIOR_BASELINE_WEIGHT = 0.4
PRIOR_STRENGTH = 3.0  # in rows
MAX_BASELINE_WEIGHT = 0.6


@dataclass(frozen=True)
class BaselineBlend:
    """The weight and calibration of the baseline's probabilities in the blended soft labels."""

    baseline_weight: float
    calibration: TemperatureScaling

    def blend_soft_labels(self, soft_labels: np.ndarray, baseline_proba: np.ndarray) -> np.ndarray:
        """Return the convex combination of `soft_labels` and the calibrated `baseline_proba`."""
        calibrated_proba = self.calibration.transform_proba(baseline_proba)
        return (1 - self.baseline_weight) * soft_labels + self.baseline_weight * calibrated_proba


def fit_baseline_blend(
    model: TeacherModel, baseline: BaselineValidation, y: np.ndarray
) -> BaselineBlend | None:
    """Fit the baseline's weight by regularised least squares on out-of-fold probabilities.

    Return None if the weight is not positive, or if the baseline overfits: its probabilities for
    training rows would then only repeat their labels.
    """
    if baseline.is_overfitting or baseline.is_empty or not np.isfinite(baseline.proba).all():
        return None
    y = y[baseline.validation_indices]
    calibration = fit_calibration(baseline.proba, y)
    teacher_proba = model.get_out_of_fold_proba(baseline.validation_indices)
    residuals = np.eye(teacher_proba.shape[1])[y] - teacher_proba
    differences = calibration.transform_proba(baseline.proba) - teacher_proba
    numerator = (residuals * differences).sum() + PRIOR_STRENGTH * PRIOR_BASELINE_WEIGHT
    denominator = (differences**2).sum() + PRIOR_STRENGTH
    baseline_weight = float(numerator / denominator)
    if baseline_weight > 0:
        return BaselineBlend(min(baseline_weight, MAX_BASELINE_WEIGHT), calibration)
    return None
