"""Temperature scaling with per-class offsets: p ∝ exp(inverse_temperature · logit + offset)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

MIN_PROBABILITY = 1e-12
MAX_ITERATIONS = 30
# Squared error is flat where probabilities saturate, so the optimizer starts from the best of
# these log inverse temperatures and stays within `SEARCH_RADIUS` of it.
INITIAL_LOG_SCALES = np.arange(-4.0, 4.0, 1.5)
SEARCH_RADIUS = 2


@dataclass(frozen=True)
class TemperatureScaling:
    """The parameters of a temperature scaling. The defaults are the identity."""

    inverse_temperature: float = 1.0
    offsets: np.ndarray | float = 0.0

    def transform_logits(self, logits: np.ndarray) -> np.ndarray:
        """Return scaled probabilities for logits of shape (n_samples, n_classes)."""
        return softmax(self.inverse_temperature * logits + self.offsets, axis=1)

    def transform_proba(self, proba: np.ndarray) -> np.ndarray:
        """Return scaled probabilities for probabilities of shape (n_samples, n_classes)."""
        return self.transform_logits(compute_logits(proba))


def compute_logits(proba: np.ndarray) -> np.ndarray:
    """Return the logarithm of `proba`, clipped so that it is finite."""
    return np.log(np.maximum(proba, MIN_PROBABILITY))


def fit_temperature_scaling(
    logits: np.ndarray,
    soft_labels: np.ndarray,
    sample_weight: np.ndarray | None = None,
    *,
    use_log_loss: bool = False,
    fit_offsets: bool = True,
    offset_penalty: float = 0.0,
) -> TemperatureScaling:
    """Fit a temperature scaling to soft labels.

    Parameters
    ----------
    logits, soft_labels : ndarray of shape (n_samples, n_classes)
        The uncalibrated logits and their targets.
    sample_weight : ndarray, optional
        Uniform by default.
    use_log_loss : bool
        Minimize log loss instead of squared error, which is more robust to extreme logits.
    fit_offsets : bool
        If False, the offsets are 0 and the scaling preserves the most probable class.
    offset_penalty : float
        The coefficient of the L2 penalty on the offsets, in units of one sample's loss.
    """
    if sample_weight is None:
        sample_weight = np.ones(len(logits))
    l2_coefficient = offset_penalty / sample_weight.sum()
    weights = sample_weight / sample_weight.sum()
    logits = logits - logits.max(1, keepdims=True)
    median_margin = float(np.median(-np.partition(logits, -2, axis=1)[:, -2])) or 1.0
    normalized_logits = np.ascontiguousarray(logits.T, dtype=float) / median_margin
    targets = np.ascontiguousarray(soft_labels.T)
    n_classes = len(targets)

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        inverse_temperature, offsets = np.exp(parameters[0]), fit_offsets * parameters[1:]
        shifted_logits = inverse_temperature * normalized_logits
        shifted_logits += offsets[:, None]
        shifted_logits -= shifted_logits.max(0)
        proba = np.exp(shifted_logits)
        normalisers = proba.sum(0)
        proba /= normalisers
        residuals = proba - targets
        if use_log_loss:
            losses = np.log(normalisers) - _sum_products(targets, shifted_logits)
            logit_gradients = residuals
        else:
            losses = _sum_products(residuals, residuals)
            logit_gradients = 2 * proba * (residuals - _sum_products(residuals, proba))
        loss = weights @ losses + l2_coefficient * offsets @ offsets
        scale_gradients = _sum_products(logit_gradients, normalized_logits)
        offset_gradient = fit_offsets * (logit_gradients @ weights) + 2 * l2_coefficient * offsets
        return float(loss), np.append(
            inverse_temperature * weights @ scale_gradients, offset_gradient
        )

    candidates = [np.append(log_scale, np.zeros(n_classes)) for log_scale in INITIAL_LOG_SCALES]
    initial = min(candidates, key=lambda parameters: compute_loss_and_gradient(parameters)[0])
    scale_bounds = (initial[0] - SEARCH_RADIUS, initial[0] + SEARCH_RADIUS)
    result = minimize(
        compute_loss_and_gradient,
        initial,
        jac=True,
        bounds=[scale_bounds] + [(None, None)] * n_classes,
        options={"maxiter": MAX_ITERATIONS},
    )
    return TemperatureScaling(float(np.exp(result.x[0])) / median_margin, result.x[1:])


def _sum_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return `(first * second).sum(0)` without the temporary array."""
    return np.einsum("ki,ki->i", first, second)
