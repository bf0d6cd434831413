"""Incremental logistic regression: each move is warm-started from the current optimum."""

from typing import ClassVar

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from isel_mlflow.classifiers.incremental.discriminant import (
    DiscriminantEvaluator,
    estimate_probability_cost_us,
)
from isel_mlflow.classifiers.incremental.parameter_checks import allow_any, allow_values
from isel_mlflow.classifiers.incremental.state import CURRENT, PROPOSED, STATE_COUNT
from isel_mlflow.classifiers.logistic_regression import kernels
from isel_mlflow.objective.objective import Objective
from isel_mlflow.problem import Problem
from isel_mlflow.utils.indexing import take_rows

MAX_COEFFICIENTS = 600  # limits the cost of inverting the Hessian
# Outside these limits, scikit-learn's result depends on where its solver stops.
MIN_L2_PENALTY = 1e-4
MIN_SOLVER_ITERATIONS = 100
MAX_SOLVER_TOLERANCE = 1e-3
INTERCEPT_L2_PENALTY = 1e-4  # softmax is shift-invariant, so the Hessian is singular without it
MAX_SOLVER_RESTARTS = 50
HESSIAN_UPDATE_INTERVAL = 25  # in applied moves that needed the solver
SMALL_MOVE_FRACTION = 0.25  # what any other move counts towards that interval

MOVE_OVERHEAD_US = 15
ROW_TERM_COST_US = 1e-3
HESSIAN_CELL_COST_US = 1.5e-3
SAMPLE_TERM_COST_US = 2e-5
TERMS_PER_EXPONENTIAL = 40
OVERHEAD_TERMS_PER_SAMPLE = 10


class LogisticRegressionEvaluator(DiscriminantEvaluator):
    """Incremental evaluation for `LogisticRegression` with an L2 penalty."""

    estimator_class = LogisticRegression
    supports_sample_weight = True
    parameter_checks: ClassVar = {
        "C": allow_any,
        "alpha": allow_any,
        "class_weight": allow_any,
        "dual": allow_values(False, "deprecated"),
        "fit_intercept": allow_any,
        "intercept_scaling": allow_any,  # only liblinear uses it
        "l1_ratio": allow_values(None, 0),
        "max_iter": lambda max_iter: max_iter >= MIN_SOLVER_ITERATIONS,
        "n_jobs": allow_any,
        "penalty": allow_values("l2", "deprecated"),
        "random_state": allow_any,
        "solver": allow_values("auto", "lbfgs", "newton-cg", "newton-cholesky"),
        "tol": lambda tol: tol <= MAX_SOLVER_TOLERANCE,
        "verbose": allow_any,
        "warm_start": allow_any,  # the real estimator is cloned before every fit
    }

    def __init__(self, problem: Problem, objective: Objective, pool_indices: np.ndarray) -> None:
        has_intercept = bool(problem.estimator.fit_intercept)
        super().__init__(
            problem,
            objective,
            pool_indices,
            dtype=np.float32,
            is_quadratic=False,
            is_centred=has_intercept,
        )
        X = np.asarray(take_rows(problem.X, pool_indices), dtype=float) - self.centre
        class_weight, weights = problem.estimator.class_weight, self._get_pool_weights()
        if isinstance(class_weight, dict):
            weights *= compute_sample_weight(class_weight, problem.class_labels[self.y])
        weight_scale = weights.mean()  # the solver's tolerances assume weights of about 1
        feature_penalties = np.full(X.shape[1], _get_l2_penalty(problem.estimator) / weight_scale)
        class_penalties = np.append(feature_penalties, INTERCEPT_L2_PENALTY)
        l2_penalties = np.tile(class_penalties, _count_logits(problem))
        self.state = kernels.LogisticState(
            X=np.ascontiguousarray(np.column_stack([X, np.full(len(X), float(has_intercept))])),
            y=self.y,
            sample_weight=weights / weight_scale,
            is_balanced=class_weight == "balanced",
            selected_mask=self.selected_mask,
            theta=np.zeros((STATE_COUNT, len(l2_penalties))),
            l2_penalties=l2_penalties,
            inverse_hessian=np.eye(len(l2_penalties)),
        )
        self._hessian_age = 0.0
        self._is_small_move = False

    @classmethod
    def supports_problem(cls, problem: Problem) -> bool:
        return (
            super().supports_problem(problem)
            and _get_l2_penalty(problem.estimator) >= MIN_L2_PENALTY
            and _count_coefficients(problem) <= MAX_COEFFICIENTS
        )

    @staticmethod
    def estimate_move_cost_us(problem: Problem, row_count: int, sample_count: int) -> float:
        coefficient_count = _count_coefficients(problem)
        terms_per_row = coefficient_count + TERMS_PER_EXPONENTIAL * _count_logits(problem)
        terms_per_sample = coefficient_count + OVERHEAD_TERMS_PER_SAMPLE
        fit_cost = row_count * terms_per_row * ROW_TERM_COST_US
        hessian_cost = coefficient_count**2 * HESSIAN_CELL_COST_US
        scoring_cost = sample_count * terms_per_sample * SAMPLE_TERM_COST_US
        scoring_cost += estimate_probability_cost_us(problem)
        return MOVE_OVERHEAD_US + fit_cost + hessian_cost + scoring_cost

    def _reset_state(self) -> None:
        state = self.state
        rows = kernels.gather_rows(state, np.flatnonzero(self.selected_mask))
        state.theta[:] = 0
        for _ in range(MAX_SOLVER_RESTARTS):
            self._update_inverse_hessian()
            has_converged = kernels.minimise_loss(
                rows, state.theta[CURRENT], state.l2_penalties, state.inverse_hessian
            )
            if has_converged:
                break
        self._update_inverse_hessian()

    def _fit_proposed_model(self, flipped_indices: np.ndarray) -> None:
        self._is_small_move = kernels.fit_discriminants(
            self.state, self.discriminants, flipped_indices
        )

    def _commit_state(self) -> None:
        super()._commit_state()
        self.state.theta[CURRENT] = self.state.theta[PROPOSED]
        self._hessian_age += SMALL_MOVE_FRACTION if self._is_small_move else 1
        if self._hessian_age >= HESSIAN_UPDATE_INTERVAL:
            self._update_inverse_hessian()

    def _update_inverse_hessian(self) -> None:
        """Invert the exact Hessian at the current coefficients."""
        state, logit_count = self.state, _count_logits(self.problem)
        X, _, weights = kernels.gather_rows(state, np.flatnonzero(self.selected_mask))
        logits = X @ state.theta[CURRENT].reshape(logit_count, -1).T
        proba = expit(logits) if logit_count == 1 else softmax(logits, axis=1)
        X *= np.sqrt(weights)[:, None]
        X_weighted = (proba[:, :, None] * X[:, None, :]).reshape(len(X), -1)
        hessian = np.diag(state.l2_penalties) - X_weighted.T @ X_weighted
        n_features = X.shape[1]
        for k in range(logit_count):
            block = slice(k * n_features, (k + 1) * n_features)
            hessian[block, block] += X.T @ X_weighted[:, block]
        state.inverse_hessian[:] = np.linalg.inv(hessian)
        self._hessian_age = 0.0


def _get_l2_penalty(estimator: LogisticRegression) -> float:
    """Return the penalty strength: `alpha` from scikit-learn 1.10, and 1 / `C` before it."""
    params = estimator.get_params()
    if params.get("C", "deprecated") == "deprecated":
        return float(params["alpha"])
    return 1 / float(params["C"])


def _count_logits(problem: Problem) -> int:
    """Return the number of coefficient vectors."""
    return 1 if problem.n_classes == 2 else problem.n_classes


def _count_coefficients(problem: Problem) -> int:
    """Return the number of coefficients, including intercepts."""
    return (problem.X.shape[1] + 1) * _count_logits(problem)
