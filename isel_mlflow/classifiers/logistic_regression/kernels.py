"""A compiled quasi-Newton solver for L2-regularised logistic regression.

`theta` is a flat array with one coefficient vector per class, each ending in its intercept. A
binary problem has one vector, for class 1.
"""

from typing import NamedTuple

import numpy as np

from isel_mlflow.classifiers.incremental.discriminant_kernels import Discriminants
from isel_mlflow.classifiers.incremental.state import CURRENT, PROPOSED, compute_proposed_mask
from isel_mlflow.utils.jit import kernel

MAX_BFGS_ITERATIONS = 12
MAX_BACKTRACKING_STEPS = 30
BACKTRACKING_FACTOR = 0.4
NEWTON_DECREMENT_TOLERANCE = 2e-3  # in nats
MIN_CURVATURE = 1e-12
# Up to this Newton decrement, one step on the flipped rows' gradient replaces the solver.
MAX_SINGLE_STEP_DECREMENT = 0.02
MIN_CLASS_WEIGHT = 1e-12


class LogisticState(NamedTuple):
    """The pool and the solver's warm start."""

    X: np.ndarray  # the last feature is constant: 1 with an intercept, otherwise 0
    y: np.ndarray
    sample_weight: np.ndarray
    is_balanced: bool  # whether each class of the subset is reweighted to the same total
    selected_mask: np.ndarray
    theta: np.ndarray  # (state, coefficient)
    l2_penalties: np.ndarray  # (coefficient,)
    inverse_hessian: np.ndarray  # at a recent optimum


class WeightedRows(NamedTuple):
    """The rows of one fit."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray


@kernel()
def gather_rows(state: LogisticState, row_indices: np.ndarray) -> WeightedRows:
    """Return the given rows of the pool, with their sample and class weights."""
    X = np.empty((len(row_indices), state.X.shape[1]))
    y, weights = np.empty(len(row_indices), np.int64), np.empty(len(row_indices))
    for i, row in enumerate(row_indices):
        y[i], weights[i] = state.y[row], state.sample_weight[row]
        for j in range(X.shape[1]):
            X[i, j] = state.X[row, j]
    if state.is_balanced:
        class_totals = np.bincount(y, weights)
        mean_total = class_totals.mean()
        for i in range(len(y)):
            weights[i] *= mean_total / max(class_totals[y[i]], MIN_CLASS_WEIGHT)
    return WeightedRows(X, y, weights)


@kernel()
def compute_loss(
    rows: WeightedRows, theta: np.ndarray, l2_penalties: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the penalised log loss and its gradient."""
    X, y, weights = rows
    logit_count = len(theta) // X.shape[1]
    is_binary = logit_count == 1
    residuals = X @ theta.reshape(logit_count, -1).T
    loss = 0.0
    for row in range(len(y)):
        # `values` holds the row's logits, then their exponentials, then its residuals.
        values, true_index = residuals[row], y[row] - is_binary
        max_logit = 0.0 if is_binary else values[0]
        for k in range(logit_count):
            max_logit = max(max_logit, values[k])
        row_loss = max_logit - (values[true_index] if true_index >= 0 else 0.0)
        normaliser = np.exp(-max_logit) if is_binary else 0.0
        for k in range(logit_count):
            values[k] = np.exp(values[k] - max_logit)
            normaliser += values[k]
        loss += weights[row] * (row_loss + np.log(normaliser))
        for k in range(logit_count):
            values[k] = weights[row] * (values[k] / normaliser - (k == true_index))
    penalty_gradient = l2_penalties * theta
    gradient = (residuals.T @ X).ravel() + penalty_gradient
    return loss + 0.5 * (penalty_gradient @ theta), gradient


@kernel()
def minimise_loss(
    rows: WeightedRows, theta: np.ndarray, l2_penalties: np.ndarray, inverse_hessian: np.ndarray
) -> bool:
    """Update `theta` in place by BFGS from `inverse_hessian`, and return True if it converged."""
    theta_deltas = np.empty((MAX_BFGS_ITERATIONS, len(theta)))
    gradient_deltas = np.empty((MAX_BFGS_ITERATIONS, len(theta)))
    alpha, rho = np.empty(MAX_BFGS_ITERATIONS), np.empty(MAX_BFGS_ITERATIONS)
    loss, gradient = compute_loss(rows, theta, l2_penalties)
    for iteration in range(MAX_BFGS_ITERATIONS):
        # The two-loop recursion, with the symbols of Nocedal and Wright's Algorithm 7.4.
        q = gradient.copy()
        for i in range(iteration - 1, -1, -1):
            alpha[i] = rho[i] * (theta_deltas[i] @ q)
            q -= alpha[i] * gradient_deltas[i]
        step = inverse_hessian @ q
        for i in range(iteration):
            step += (alpha[i] - rho[i] * (gradient_deltas[i] @ step)) * theta_deltas[i]
        if gradient @ step < NEWTON_DECREMENT_TOLERANCE:
            theta -= step
            return True
        for _ in range(MAX_BACKTRACKING_STEPS):
            next_loss, next_gradient = compute_loss(rows, theta - step, l2_penalties)
            if next_loss < loss:
                break
            step *= BACKTRACKING_FACTOR
        theta -= step
        for j in range(len(theta)):
            theta_deltas[iteration, j] = -step[j]
            gradient_deltas[iteration, j] = next_gradient[j] - gradient[j]
        curvature = theta_deltas[iteration] @ gradient_deltas[iteration]
        rho[iteration] = 1 / max(curvature, MIN_CURVATURE)
        loss, gradient = next_loss, next_gradient
    return False


@kernel()
def _try_single_step(state: LogisticState, flipped_indices: np.ndarray, theta: np.ndarray) -> bool:
    """Update the optimum `theta` by one Newton step, and return True, if that step is small.

    At the optimum, the gradient of the proposed subset is that of the flipped rows alone.
    """
    if state.is_balanced or not len(flipped_indices):
        return False
    rows = gather_rows(state, flipped_indices)
    for i, row in enumerate(flipped_indices):
        if state.selected_mask[row]:
            rows.weights[i] *= -1
    _, gradient = compute_loss(rows, theta, np.zeros(len(theta)))
    step = state.inverse_hessian @ gradient
    if gradient @ step > MAX_SINGLE_STEP_DECREMENT:
        return False
    theta -= step
    return True


@kernel()
def fit_discriminants(
    state: LogisticState, discriminants: Discriminants, flipped_indices: np.ndarray
) -> bool:
    """Fit the proposed subset from the current optimum, and write the result to `discriminants`.

    Return True if the move was small enough for a single Newton step.
    """
    X, theta = state.X, state.theta
    n_features, n_classes = X.shape[1], len(discriminants.intercept)
    for j in range(theta.shape[1]):
        theta[PROPOSED, j] = theta[CURRENT, j]
    is_small_move = _try_single_step(state, flipped_indices, theta[PROPOSED])
    if not is_small_move:
        proposed_mask = compute_proposed_mask(state.selected_mask, flipped_indices)
        rows = gather_rows(state, np.flatnonzero(proposed_mask))
        minimise_loss(rows, theta[PROPOSED], state.l2_penalties, state.inverse_hessian)

    first_class, intercept_index = int(n_classes == 2), n_features - 1
    intercept_feature = X[0, intercept_index]
    for k in range(first_class, n_classes):
        offset = (k - first_class) * n_features
        discriminants.intercept[k] = theta[PROPOSED, offset + intercept_index] * intercept_feature
        for j in range(intercept_index):
            discriminants.coef[k, j] = theta[PROPOSED, offset + j]
    return is_small_move
