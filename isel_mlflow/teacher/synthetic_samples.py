"""Synthetic samples between neighbouring rows. They are used for validation, never for training."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from isel_mlflow.teacher.embedding import NUMERIC_DTYPE_KINDS
from isel_mlflow.utils.indexing import take_rows
from isel_mlflow.utils.neighbours import find_neighbours

NEIGHBOURS_PER_SAMPLE = 3  # the second parent, and a pair that defines a difference vector
CROSSOVER_PROBABILITY = 0.5
# Interpolation moves all numeric features together, which preserves their correlations.
INTERPOLATION_PROBABILITY = 0.5


@dataclass(frozen=True)
class PerturbationConfig:
    """How far a synthetic sample lies from its base row.

    Attributes
    ----------
    neighbour_count : int
        The number of nearest rows from which the other parents are drawn.
    jitter_scale : float
        The standard deviation of the noise after crossover, relative to the parents' difference.
    difference_scale : float
        The standard deviation of the coefficient of the difference vector after interpolation.
    """

    neighbour_count: int
    jitter_scale: float
    difference_scale: float


# This `difference_scale` approximately restores the variance that interpolation removes.
LOCAL_PERTURBATION = PerturbationConfig(neighbour_count=15, jitter_scale=0.4, difference_scale=0.45)
WIDE_PERTURBATION = PerturbationConfig(neighbour_count=150, jitter_scale=0.8, difference_scale=0.7)


@dataclass(frozen=True)
class _Parents:
    """The row indices that each synthetic sample is generated from."""

    base_indices: np.ndarray
    neighbour_indices: np.ndarray
    difference_indices: np.ndarray  # of shape (2, n_samples)

    def draw_indices(self, rng: np.random.Generator) -> np.ndarray:
        """Return the base row or the neighbour of each sample, at random."""
        uses_base = rng.random(len(self.base_indices)) < CROSSOVER_PROBABILITY
        return np.where(uses_base, self.base_indices, self.neighbour_indices)


def generate_synthetic_samples(
    X: Any,
    embeddings: np.ndarray,
    base_indices: np.ndarray,
    rng: np.random.Generator,
    perturbation: PerturbationConfig = LOCAL_PERTURBATION,
) -> Any:
    """Return one sample for each base row, by crossover or interpolation with a neighbour.

    Neighbours are searched in `embeddings`. The result has the container type of `X`.
    """
    parents = _draw_parents(embeddings, base_indices, perturbation.neighbour_count, rng)
    if sparse.issparse(X):
        return _generate_sparse_samples(X, parents, rng)
    if isinstance(X, pd.DataFrame):
        return _generate_frame_samples(X, parents, perturbation, rng)
    if X.ndim == 1:  # such as raw text, which has no features to recombine
        return X[parents.draw_indices(rng)]
    return _generate_array_samples(X, parents, perturbation, rng)


def concatenate_rows(first: Any, second: Any) -> Any:
    """Stack two arrays, sparse matrices or DataFrames vertically."""
    if sparse.issparse(first):
        return sparse.vstack([first, second], format="csr")
    if isinstance(first, pd.DataFrame):
        return pd.concat([first, second], ignore_index=True)
    return np.vstack([first, second])


def _draw_parents(
    embeddings: np.ndarray, base_indices: np.ndarray, neighbour_count: int, rng: np.random.Generator
) -> _Parents:
    unique_indices, inverse_indices = np.unique(base_indices, return_inverse=True)
    # The neighbour of rank 0 is the row itself.
    neighbours = find_neighbours(embeddings, embeddings[unique_indices], neighbour_count + 1)
    ranks = rng.integers(1, neighbours.shape[1], (NEIGHBOURS_PER_SAMPLE, len(base_indices)))
    drawn_indices = neighbours[inverse_indices, ranks]
    return _Parents(base_indices, drawn_indices[0], drawn_indices[1:])


def _generate_sparse_samples(X: Any, parents: _Parents, rng: np.random.Generator) -> Any:
    base_rows = X[parents.base_indices]
    differences = (X[parents.neighbour_indices] - base_rows).tocsr()
    differences.data *= rng.random(differences.nnz) < CROSSOVER_PROBABILITY
    return base_rows + differences


def _generate_frame_samples(
    X: pd.DataFrame, parents: _Parents, perturbation: PerturbationConfig, rng: np.random.Generator
) -> pd.DataFrame:
    numeric_indices = [
        index for index, dtype in enumerate(X.dtypes) if dtype.kind in NUMERIC_DTYPE_KINDS
    ]
    X_numeric = X.iloc[:, numeric_indices].to_numpy(float, na_value=np.nan)
    numeric_samples = _generate_array_samples(X_numeric, parents, perturbation, rng)
    numeric_features = dict(zip(numeric_indices, numeric_samples.T, strict=True))

    samples = take_rows(X, parents.base_indices).reset_index(drop=True)
    for feature_index, dtype in enumerate(X.dtypes):
        if feature_index in numeric_features:
            values = numeric_features[feature_index]
        else:
            values = X.iloc[:, feature_index].array[parents.draw_indices(rng)]
        samples.isetitem(feature_index, pd.Series(values).astype(dtype))
    return samples


def _generate_array_samples(
    X: np.ndarray, parents: _Parents, perturbation: PerturbationConfig, rng: np.random.Generator
) -> np.ndarray:
    sample_count = len(parents.base_indices)
    samples = np.empty((sample_count, X.shape[1]), X.dtype, order="F")
    is_interpolated = rng.random(sample_count) < INTERPOLATION_PROBABILITY
    interpolation_weights = rng.random(sample_count)
    difference_weights = rng.normal(0, perturbation.difference_scale, sample_count)

    def perturb_values(feature: np.ndarray, inherited_values: np.ndarray) -> np.ndarray:
        feature = feature.astype(float)
        base_values = feature[parents.base_indices]
        steps = feature[parents.neighbour_indices] - base_values
        minuends, subtrahends = feature[parents.difference_indices]
        interpolated = base_values + interpolation_weights * steps
        interpolated += difference_weights * (minuends - subtrahends)
        noise_scales = perturbation.jitter_scale * np.nan_to_num(steps)
        jittered = inherited_values + noise_scales * rng.standard_normal(sample_count)
        return np.where(is_interpolated & ~np.isnan(interpolated), interpolated, jittered)

    # Adjacent, mutually exclusive indicators form a one-hot group, inherited from a single parent.
    source_indices = parents.base_indices
    is_active_in_group = np.ones(len(X), bool)
    for feature_index, feature in enumerate(X.T):
        if X.dtype.kind not in "fiu":
            samples[:, feature_index] = feature[parents.draw_indices(rng)]
            continue
        observed_values = np.unique(feature[~np.isnan(feature)])
        is_active = _get_active_mask(feature, observed_values)
        if (is_active & is_active_in_group).any():
            source_indices = parents.draw_indices(rng)
            is_active_in_group = is_active
        else:
            is_active_in_group = is_active_in_group | is_active
        values = feature[source_indices]
        if len(observed_values) > 2:
            rounded = _round_to_observed_values(perturb_values(feature, values), observed_values)
            values = np.where(np.isnan(values), values, rounded)
        samples[:, feature_index] = values
    return np.ascontiguousarray(samples)


def _get_active_mask(feature: np.ndarray, observed_values: np.ndarray) -> np.ndarray:
    """Return where a binary feature is set; all False if constant, all True if not binary."""
    if len(observed_values) == 2:
        return feature == observed_values[1]
    return np.full(len(feature), len(observed_values) > 2)


def _round_to_observed_values(values: np.ndarray, observed_values: np.ndarray) -> np.ndarray:
    """Round to the nearest of the sorted `observed_values`, which preserves integers and ranges."""
    midpoints = observed_values[:-1] / 2 + observed_values[1:] / 2
    return observed_values[np.searchsorted(midpoints, values)]
