"""Gaussian process regression on a weighted sum of precomputed kernels."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from isel_mlflow.utils.indexing import get_evenly_spaced_indices

MAX_HYPERPARAMETER_ROWS = 250
MAX_ITERATIONS = 25
# The log-normal prior of each variance, as a fraction of the targets' variance.
PRIOR_KERNEL_VARIANCE = 0.2
PRIOR_NOISE_VARIANCE = 0.5
PRIOR_LOG_STD = 2.0
MAX_LOG_DECREASE = 8
MAX_LOG_INCREASE = 5
MIN_TARGET_VARIANCE = 1e-4
# One-hot targets are dependent, so more classes than this add no evidence.
MAX_EFFECTIVE_OUTPUTS = 3


@dataclass(frozen=True)
class GaussianProcess:
    """A fitted zero-mean Gaussian process, with one output per class.

    Attributes
    ----------
    kernel_weights : ndarray of shape (n_kernels,)
    dual_coefficients : ndarray of shape (n_rows, n_classes)
    leave_one_out_predictions : ndarray of shape (n_rows, n_classes)
        The prediction for each fitted row from all the others.
    """

    kernel_weights: np.ndarray
    dual_coefficients: np.ndarray
    leave_one_out_predictions: np.ndarray

    def predict(self, kernels: np.ndarray) -> np.ndarray:
        """Predict from kernels of shape (n_kernels, n_queries, n_rows)."""
        weights = self.kernel_weights.astype(kernels.dtype)
        return np.tensordot(weights, kernels, 1) @ self.dual_coefficients


def fit_gaussian_process(kernels: np.ndarray, targets: np.ndarray) -> GaussianProcess:
    """Fit to `targets`, given kernels of shape (n_kernels, n_rows, n_rows)."""
    row_count = len(targets)
    components = np.concatenate([kernels, np.eye(row_count)[None]])
    subset = get_evenly_spaced_indices(row_count, MAX_HYPERPARAMETER_ROWS)
    variances = _optimize_variances(components[:, subset[:, None], subset], targets[subset])
    precision = np.linalg.inv(np.tensordot(variances, components, 1))
    dual_coefficients = precision @ targets
    leave_one_out_residuals = dual_coefficients / precision.diagonal()[:, None]
    return GaussianProcess(variances[:-1], dual_coefficients, targets - leave_one_out_residuals)


def _optimize_variances(components: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the maximum a posteriori variance of each component. The last is the noise."""
    row_count, output_count = targets.shape
    effective_outputs = min(output_count - 1, MAX_EFFECTIVE_OUTPUTS)
    fractions = np.append(np.full(len(components) - 1, PRIOR_KERNEL_VARIANCE), PRIOR_NOISE_VARIANCE)
    prior_mean = np.log(fractions * (np.mean(targets**2) + MIN_TARGET_VARIANCE))

    def compute_loss(log_variances: np.ndarray) -> tuple[float, np.ndarray]:
        variances = np.exp(log_variances)
        factor = cho_factor(np.tensordot(variances, components, 1))
        precision = cho_solve(factor, np.eye(row_count))
        dual_coefficients = precision @ targets
        data_fit = (targets * dual_coefficients).sum() / output_count / 2
        likelihood_loss = data_fit + np.log(factor[0].diagonal()).sum()
        covariance_gradient = precision - dual_coefficients @ dual_coefficients.T / output_count
        likelihood_gradient = variances * np.tensordot(components, covariance_gradient, 2) / 2
        deviation = (log_variances - prior_mean) / PRIOR_LOG_STD
        loss = effective_outputs * likelihood_loss + deviation @ deviation / 2
        return loss, effective_outputs * likelihood_gradient + deviation / PRIOR_LOG_STD

    bounds = [(mean - MAX_LOG_DECREASE, mean + MAX_LOG_INCREASE) for mean in prior_mean]
    options = {"maxiter": MAX_ITERATIONS}
    return np.exp(minimize(compute_loss, prior_mean, jac=True, bounds=bounds, options=options).x)
