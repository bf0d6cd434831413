"""The `GaussianNB` family. A move updates the moments of one class, and rescores only that one."""

from copy import deepcopy
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.naive_bayes import GaussianNB

from isel_mlflow.classifiers.incremental.discriminant import (
    DiscriminantEvaluator,
    estimate_probability_cost_us,
)
from isel_mlflow.classifiers.incremental.discriminant_kernels import Discriminants
from isel_mlflow.classifiers.incremental.parameter_checks import allow_any
from isel_mlflow.classifiers.incremental.state import CURRENT, PROPOSED, STATE_COUNT
from isel_mlflow.classifiers.regularisation import VAR_SMOOTHING
from isel_mlflow.classifiers.spec import ClassifierSpec, SearchDefaults
from isel_mlflow.metrics.temperature_scaling import TemperatureScaling
from isel_mlflow.objective.calibration import CalibrationSet
from isel_mlflow.objective.objective import Objective
from isel_mlflow.problem import Problem
from isel_mlflow.utils.indexing import take_rows
from isel_mlflow.utils.jit import kernel

# Epsilon is proportional to the subset's largest variance. If it changes by more than this
# fraction, all classes are rescored.
MAX_EPSILON_DRIFT = 0.03
# With a lower `var_smoothing`, a constant feature's term would absorb all others in float32.
MIN_FLOAT32_SMOOTHING = 1e-4
MIN_VARIANCE = 1e-30
MIN_PRIOR = np.finfo(float).tiny
# Each of the first three is also the power of x that is summed.
TOTAL_WEIGHT, SUM, SUM_OF_SQUARES, MOMENT_COUNT = range(4)
ALL_ROWS = -1  # the group after the classes, which is unweighted, as scikit-learn's epsilon is
MIN_CLASS_WEIGHT = 1e-8  # as in scikit-learn, a class with less weight is never predicted

MOVE_OVERHEAD_US = 8
TERM_COST_US = 3e-5  # per term and validation sample
OVERHEAD_TERMS_PER_SAMPLE = 10


class _NaiveBayesState(NamedTuple):
    """The pool and the sufficient statistics of the subset."""

    X: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray
    selected_mask: np.ndarray
    moments: np.ndarray  # (state, moment, group, feature)
    epsilon: np.ndarray  # (state,): added to every variance
    var_smoothing: float
    log_priors: np.ndarray  # empty if the priors are the class frequencies


@kernel(inline="always")
def _add_row(moments: np.ndarray, group: int, x: np.ndarray, weight: float) -> None:
    """Add a row to the moments of a group; a negative `weight` removes it."""
    for j in range(len(x)):
        moments[TOTAL_WEIGHT, group, j] += weight
        moments[SUM, group, j] += weight * x[j]
        moments[SUM_OF_SQUARES, group, j] += weight * x[j] * x[j]


@kernel(inline="always")
def _compute_mean_and_variance(moments: np.ndarray, group: int, j: int) -> tuple[float, float]:
    """Return the mean and the variance of feature `j` in a group."""
    total_weight = max(moments[TOTAL_WEIGHT, group, j], MIN_CLASS_WEIGHT)
    mean = moments[SUM, group, j] / total_weight
    return mean, max(moments[SUM_OF_SQUARES, group, j] / total_weight - mean * mean, 0.0)


@kernel()
def _fit_discriminants(
    state: _NaiveBayesState, discriminants: Discriminants, flipped_indices: np.ndarray
) -> None:
    """Update the proposed moments, and the discriminants of the classes that change."""
    X, epsilon, changed_classes = state.X, state.epsilon, discriminants.changed_classes
    n_classes, n_features = discriminants.coef.shape
    moments, current_moments = state.moments[PROPOSED], state.moments[CURRENT]
    for power in range(len(moments)):
        for k in range(moments.shape[1]):
            for j in range(n_features):
                moments[power, k, j] = current_moments[power, k, j]
    changed_classes[:] = False
    for row in flipped_indices:
        sign = -1.0 if state.selected_mask[row] else 1.0
        k = state.y[row]
        changed_classes[k] = True
        _add_row(moments, k, X[row], sign * state.sample_weight[row])
        _add_row(moments, ALL_ROWS, X[row], sign)

    max_variance = MIN_VARIANCE
    for j in range(n_features):
        _, variance = _compute_mean_and_variance(moments, ALL_ROWS, j)
        max_variance = max(max_variance, variance)
    exact_epsilon = state.var_smoothing * max_variance
    epsilon[PROPOSED] = epsilon[CURRENT]
    if abs(exact_epsilon - epsilon[CURRENT]) > MAX_EPSILON_DRIFT * epsilon[CURRENT]:
        epsilon[PROPOSED] = exact_epsilon
        changed_classes[:] = True

    for k in range(n_classes):
        if not changed_classes[k]:
            continue
        class_weight = moments[TOTAL_WEIGHT, k, 0]
        if class_weight < MIN_CLASS_WEIGHT:
            class_weight = MIN_PRIOR
        # The priors need no normalisation, because all classes share the denominator.
        intercept = state.log_priors[k] if len(state.log_priors) else np.log(class_weight)
        for j in range(n_features):
            mean, variance = _compute_mean_and_variance(moments, k, j)
            variance += epsilon[PROPOSED]
            discriminants.mean[k, j] = mean
            discriminants.coef[k, j] = -0.5 / variance
            intercept -= 0.5 * np.log(variance)
        discriminants.intercept[k] = intercept


class NaiveBayesEvaluator(DiscriminantEvaluator):
    """Incremental evaluation for `GaussianNB`."""

    estimator_class = GaussianNB
    supports_sample_weight = True
    parameter_checks: ClassVar = {
        "priors": allow_any,
        "var_smoothing": lambda var_smoothing: var_smoothing > 0,
    }

    def __init__(self, problem: Problem, objective: Objective, pool_indices: np.ndarray) -> None:
        var_smoothing, priors = float(problem.estimator.var_smoothing), problem.estimator.priors
        dtype = np.float32 if var_smoothing >= MIN_FLOAT32_SMOOTHING else np.float64
        super().__init__(problem, objective, pool_indices, dtype=dtype, is_quadratic=True)
        X = np.asarray(take_rows(problem.X, pool_indices), dtype=float) - self.centre
        self.state = _NaiveBayesState(
            X=np.ascontiguousarray(X),
            y=self.y,
            sample_weight=self._get_pool_weights(),
            selected_mask=self.selected_mask,
            moments=np.zeros((STATE_COUNT, MOMENT_COUNT, problem.n_classes + 1, X.shape[1])),
            epsilon=np.zeros(STATE_COUNT),
            var_smoothing=var_smoothing,
            log_priors=np.empty(0) if priors is None else np.log(np.maximum(priors, MIN_PRIOR)),
        )

    @staticmethod
    def estimate_move_cost_us(problem: Problem, row_count: int, sample_count: int) -> float:
        term_count = problem.X.shape[1] + 2 * problem.n_classes + OVERHEAD_TERMS_PER_SAMPLE
        decision_cost = sample_count * term_count * TERM_COST_US
        return MOVE_OVERHEAD_US + decision_cost + estimate_probability_cost_us(problem)

    def _reset_state(self) -> None:
        state = self.state
        state.epsilon[:] = 0
        X, y = state.X[self.selected_mask], self.y[self.selected_mask]
        is_in_class = y == np.arange(self.problem.n_classes)[:, None]
        class_weights = is_in_class * state.sample_weight[self.selected_mask]
        group_weights = np.vstack([class_weights, np.ones(len(y))])
        for power in (TOTAL_WEIGHT, SUM, SUM_OF_SQUARES):
            state.moments[CURRENT, power] = group_weights @ X**power

    def _fit_proposed_model(self, flipped_indices: np.ndarray) -> None:
        _fit_discriminants(self.state, self.discriminants, flipped_indices)

    def _commit_state(self) -> None:
        super()._commit_state()
        state = self.state
        state.moments[CURRENT] = state.moments[PROPOSED]
        state.epsilon[CURRENT] = state.epsilon[PROPOSED]


def calibrate_naive_bayes(model: GaussianNB, calibration_set: CalibrationSet) -> GaussianNB | None:
    """Return a temperature-scaled copy of `model`, or None if it cannot represent the scaling."""
    if type(model) is not GaussianNB:  # a subclass may compute its probabilities differently
        return None
    logits = model.predict_joint_log_proba(calibration_set.X)
    return rescale_naive_bayes(model, calibration_set.fit_scaling(logits))


def rescale_naive_bayes(model: GaussianNB, scaling: TemperatureScaling) -> GaussianNB | None:
    """Return a copy with `scaling` in its variances and priors, or None if a prior underflows."""
    rescaled = deepcopy(model)
    rescaled.var_ = model.var_ / scaling.inverse_temperature
    log_normaliser = -np.log(model.var_).sum(1) / 2
    log_priors = np.log(np.maximum(model.class_prior_, MIN_PRIOR))
    scaled_intercepts = scaling.inverse_temperature * (log_priors + log_normaliser)
    rescaled.class_prior_ = softmax(scaled_intercepts - log_normaliser + scaling.offsets)
    return rescaled if rescaled.class_prior_.min() >= MIN_PRIOR else None


NAIVE_BAYES_SPEC = ClassifierSpec(
    estimator_class=GaussianNB,
    preset_name="naive_bayes",
    preset_factory=partial(GaussianNB, var_smoothing=1e-2),
    search_defaults=SearchDefaults(
        # A few rows per class determine the means and variances.
        max_initial_rows=400,
        baseline_weight=0.06,
        # Each row has a large influence, so disagreement identifies the few that are missing.
        approximation="disagreement",
        # A few long local searches reach the objective value of many short ones in half the moves.
        candidate_count=2,
        iteration_count=3,
        effort_scale=0.5,
        min_iteration_gain=5e-4,
    ),
    regularisation=(VAR_SMOOTHING,),
    move_evaluator=NaiveBayesEvaluator,
    calibrator=calibrate_naive_bayes,
    export_format="naive_bayes",
    accepts_sparse=False,
)
