"""Calibration of a classifier's probabilities to the population, whichever rows it was fitted on.

The calibrated model is a second, plain scikit-learn estimator, so it loads without this package.
The original model still predicts the classes.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from isel_mlflow.metrics.formulas import LOG_LOSS
from isel_mlflow.metrics.temperature_scaling import TemperatureScaling, fit_temperature_scaling
from isel_mlflow.objective.validation_set import ValidationSet
from isel_mlflow.problem import FittedClassifier, Problem
from isel_mlflow.utils.fast_neighbour_prediction import accelerate_prediction
from isel_mlflow.utils.indexing import get_evenly_spaced_indices, take_rows

MAX_BIAS = 0.03  # a larger bias is corrected even if that changes the most probable class
PROPORTIONAL_FITTING_ITERATIONS = 30
MIN_CLASS_PROPORTION = 1e-6
MAX_CALIBRATION_SAMPLES = 16_000
MAX_SCALING_CELLS = 200_000  # samples times classes; a scaling has one parameter per class

# Returns a calibrated copy of a fitted model, or None to fall back to `CalibratedClassifierCV`.
type Calibrator = Callable[[Any, CalibrationSet], Any | None]


class CalibrationSet:
    """Validation samples whose soft labels are adjusted to the population's class proportions.

    Attributes
    ----------
    sample_weight : ndarray
        Normalized to a sum of 1.
    preserves_argmax : bool
        Whether the most probable class should remain the predicted class, as under accuracy.
    """

    def __init__(self, problem: Problem, validation_set: ValidationSet) -> None:
        sample_count = validation_set.sample_count
        if validation_set.has_synthetic_samples:  # the size of such a set is already bounded
            indices = np.arange(sample_count)
        else:
            indices = get_evenly_spaced_indices(sample_count, MAX_CALIBRATION_SAMPLES)
        sample_weight = validation_set.sample_weight[indices]
        self.problem = problem
        self.X = take_rows(validation_set.X, indices)
        self.sampled_labels = validation_set.sampled_labels[indices]
        self.sample_weight = sample_weight / sample_weight.sum()
        self.class_proportions = np.maximum(validation_set.class_proportions, MIN_CLASS_PROPORTION)
        self.soft_labels = self._match_class_proportions(validation_set.soft_labels[indices])
        self.preserves_argmax = problem.metric.name == "accuracy"

    def fit_scaling(self, logits: np.ndarray) -> TemperatureScaling:
        """Fit a temperature scaling to a model's logits for `X`; 1-D logits are binary margins."""
        if logits.ndim == 1:
            logits = np.column_stack([np.zeros(len(logits)), logits])
        logits = np.nan_to_num(logits, neginf=np.log(np.finfo(float).tiny))
        indices = get_evenly_spaced_indices(len(logits), MAX_SCALING_CELLS // logits.shape[1])
        fit = partial(
            fit_temperature_scaling,
            logits[indices],
            self.soft_labels[indices],
            self.sample_weight[indices],
            use_log_loss=self.problem.metric.kind == LOG_LOSS,
        )
        if self.preserves_argmax:
            scaling = fit(fit_offsets=False)
            if self.compute_bias(scaling.transform_logits(logits)) <= MAX_BIAS:
                return scaling
        return fit()

    def compute_bias(self, proba: np.ndarray) -> float:
        """Return the total variation distance from the mean of `proba` to the class proportions."""
        return float(np.abs(self.sample_weight @ proba - self.class_proportions).sum() / 2)

    def compute_brier_score(self, proba: np.ndarray) -> float:
        """Return the weighted mean squared error of `proba` against the soft labels."""
        return float(self.sample_weight @ ((proba - self.soft_labels) ** 2).sum(1))

    def _match_class_proportions(self, soft_labels: np.ndarray) -> np.ndarray:
        """Rescale each class's odds by iterative proportional fitting."""
        proba = soft_labels.astype(float)
        for _ in range(PROPORTIONAL_FITTING_ITERATIONS):
            current_proportions = np.maximum(self.sample_weight @ proba, MIN_CLASS_PROPORTION)
            proba = proba * self.class_proportions / current_proportions
            proba /= proba.sum(1, keepdims=True)
        return proba


def calibrate_classifier(
    problem: Problem,
    validation_set: ValidationSet,
    fitted: FittedClassifier,
    calibrator: Calibrator | None = None,
) -> FittedClassifier:
    """Return `fitted` with `calibrated_model` set, if its probabilities can be calibrated."""
    if not hasattr(fitted.model, "predict_proba") or len(fitted.class_codes) < problem.n_classes:
        return fitted
    calibration_set = CalibrationSet(problem, validation_set)
    calibrated_model = None if calibrator is None else calibrator(fitted.model, calibration_set)
    if calibrated_model is None:
        calibrated_model = _fit_generic_calibrator(fitted, calibration_set)
    return replace(fitted, calibrated_model=calibrated_model)


def _fit_generic_calibrator(
    fitted: FittedClassifier, calibration_set: CalibrationSet
) -> CalibratedClassifierCV | None:
    """Wrap any classifier; return None if that does not improve the Brier score."""
    problem, X, y = calibration_set.problem, calibration_set.X, calibration_set.sampled_labels
    if np.bincount(y, minlength=problem.n_classes).min() == 0:
        return None
    sampled_proportions = np.bincount(y, calibration_set.sample_weight, problem.n_classes)
    class_weights = calibration_set.class_proportions / sampled_proportions
    sample_weight = len(y) * calibration_set.sample_weight * class_weights[y]
    all_indices = np.arange(len(y))
    methods = ["temperature", "sigmoid"] if calibration_set.preserves_argmax else ["sigmoid"]
    frozen_model = FrozenEstimator(accelerate_prediction(fitted.model))
    for method in methods:
        calibrated_model = CalibratedClassifierCV(
            frozen_model, method=method, cv=[(all_indices, all_indices)]
        )
        calibrated_model.fit(X, problem.class_labels[y], sample_weight=sample_weight)
        calibrated_model.cv = None  # the indices would only enlarge the saved model
        proba = calibrated_model.predict_proba(X)
        if calibration_set.compute_bias(proba) <= MAX_BIAS:
            break
    frozen_model.estimator = fitted.model  # `calibrated_model` is saved with the user's own class
    calibrated_loss = calibration_set.compute_brier_score(proba)
    uncalibrated_loss = calibration_set.compute_brier_score(fitted.predict_proba(X))
    return calibrated_model if calibrated_loss < uncalibrated_loss else None
