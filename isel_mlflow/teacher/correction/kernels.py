"""The kernels between any rows and the validation rows that anchor a label correction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

# Bandwidths, as multiples of the mean squared distance between anchors.
LOCAL_BANDWIDTH = 0.5
WIDE_BANDWIDTH = 2.0
PROBA_BANDWIDTH = 0.4
EPSILON = 1e-9
# `compute_kernels` returns this many kernels of the features alone, then those that also
# involve the noisy-label probabilities.
FEATURE_KERNEL_COUNT = 7


@dataclass(frozen=True)
class Representations:
    """Four representations of the same rows.

    Attributes
    ----------
    embeddings, weighted_embeddings : ndarray
        The features on one scale, and the same weighted by importance.
    logits, noisy_proba : ndarray
        The outputs of the noisy-label model.
    """

    embeddings: np.ndarray
    weighted_embeddings: np.ndarray
    logits: np.ndarray
    noisy_proba: np.ndarray


@dataclass(frozen=True)
class _Anchors:
    """One representation of the anchor rows, which normalizes kernels to their spread."""

    points: np.ndarray

    @cached_property
    def _variance(self) -> float:
        return float(self.points.var(0).sum()) + EPSILON

    def compute_linear_kernel(self, queries: np.ndarray) -> np.ndarray:
        mean = self.points.mean(0)
        return (queries - mean) @ (self.points - mean).T / self._variance

    def compute_rbf_kernel(self, queries: np.ndarray, bandwidth: float) -> np.ndarray:
        mean_squared_distance = 2 * self._variance
        distances = euclidean_distances(queries, self.points, squared=True)
        return np.exp(distances / (-bandwidth * mean_squared_distance))


def compute_kernels(queries: Representations, anchors: Representations) -> np.ndarray:
    """Return kernels of shape (n_kernels, n_queries, n_anchors).

    The linear kernel of `noisy_proba` models a confusion between classes, and its products with
    the RBF kernels model a confusion within one region of the feature space.
    """
    plain, weighted = _Anchors(anchors.embeddings), _Anchors(anchors.weighted_embeddings)
    logits, proba = _Anchors(anchors.logits), _Anchors(anchors.noisy_proba)
    plain_rbf = plain.compute_rbf_kernel(queries.embeddings, LOCAL_BANDWIDTH)
    weighted_rbf = weighted.compute_rbf_kernel(queries.weighted_embeddings, LOCAL_BANDWIDTH)
    wide_rbf = weighted.compute_rbf_kernel(queries.weighted_embeddings, WIDE_BANDWIDTH)
    logit_linear = logits.compute_linear_kernel(queries.logits)
    proba_linear = proba.compute_linear_kernel(queries.noisy_proba)
    proba_rbf = proba.compute_rbf_kernel(queries.noisy_proba, PROBA_BANDWIDTH)
    feature_kernels = [
        np.ones_like(plain_rbf),
        plain_rbf,
        weighted_rbf,
        wide_rbf,
        weighted.compute_linear_kernel(queries.weighted_embeddings),
        logit_linear,
        logits.compute_rbf_kernel(queries.logits, LOCAL_BANDWIDTH),
    ]
    noise_kernels = [
        proba_linear,
        proba_linear * plain_rbf,
        proba_linear * weighted_rbf,
        proba_rbf,
        proba_rbf * wide_rbf,
        logit_linear * weighted_rbf,
    ]
    return np.stack(feature_kernels + noise_kernels)
