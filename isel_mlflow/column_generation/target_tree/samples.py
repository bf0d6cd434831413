"""The validation samples and the objective, in the form that the target tree search reads."""

from typing import Any, NamedTuple

import numpy as np

MAX_THRESHOLDS_PER_GRID = 32  # two grids for each feature; a bin index must fit in one byte
MIN_RELATIVE_PROBABILITY = 0.05


class BinnedSamples(NamedTuple):
    """Samples whose features are replaced by bin indices.

    A histogram has one cell for each bin of each feature. `cells` omits each feature's most
    frequent bin, whose total follows by subtraction, so one-hot features cost little.
    """

    bins: np.ndarray  # (sample, feature)
    cells: np.ndarray  # the histogram cells of all samples, concatenated
    first_cells: np.ndarray  # (sample + 1,): offsets into `cells`
    feature_offsets: np.ndarray  # (feature + 1,): each feature's first histogram cell
    omitted_cells: np.ndarray  # (feature,)
    weighted_labels: np.ndarray  # (sample, class); they sum to 1


class LeafCriterion(NamedTuple):
    """The value of a leaf: the utility of its class, minus the Brier score of its probabilities."""

    utility_matrix: np.ndarray  # (true class, predicted class)
    error_costs: np.ndarray  # (class,): ranks new splits; exact for two classes
    brier_weights: np.ndarray  # (class,)
    min_leaf_weight: float


def compute_thresholds(X: Any) -> list[np.ndarray]:
    """Return each feature's candidate thresholds: midpoints between values of the rows `X`."""
    levels = np.linspace(0, 1, MAX_THRESHOLDS_PER_GRID + 2)[1:-1]
    thresholds = []
    for feature_values in np.asarray(X, np.float32).T:
        values, counts = np.unique(feature_values[~np.isnan(feature_values)], return_counts=True)
        midpoints = values[:-1] / 2 + values[1:] / 2
        # The quantiles of the rows resolve dense regions, and those of the values resolve tails.
        row_quantiles = np.searchsorted(counts.cumsum(), levels * counts.sum())
        value_quantiles = (levels * len(midpoints)).astype(int)
        indices = np.union1d(row_quantiles, value_quantiles)
        thresholds.append(midpoints[indices[indices < len(midpoints)]])
    return thresholds


def bin_features(X: Any, thresholds: list[np.ndarray]) -> np.ndarray:
    """Return the number of each feature's `thresholds` that are below each value of `X`."""
    X = np.asarray(X, np.float32)
    bins = np.empty(X.shape, np.uint8)
    for feature, feature_thresholds in enumerate(thresholds):
        bins[:, feature] = np.searchsorted(feature_thresholds, X[:, feature])
    return bins


def make_binned_samples(
    X: Any, weighted_labels: np.ndarray, thresholds: list[np.ndarray]
) -> BinnedSamples:
    """Bin the samples `X`, whose `weighted_labels` have the shape (n_samples, n_classes)."""
    bins = bin_features(X, thresholds)
    feature_offsets = np.cumsum([0, *(len(values) + 1 for values in thresholds)])
    modes = np.array([np.bincount(feature_bins).argmax() for feature_bins in bins.T])
    is_stored = bins != modes
    return BinnedSamples(
        bins=bins,
        cells=(bins + feature_offsets[:-1].astype(np.uint32))[is_stored],
        first_cells=np.append(0, is_stored.sum(1).cumsum()).astype(np.uint64),
        feature_offsets=feature_offsets,
        omitted_cells=feature_offsets[:-1] + modes,
        weighted_labels=np.ascontiguousarray(weighted_labels / weighted_labels.sum(), float),
    )


def sparsify_labels(samples: BinnedSamples) -> BinnedSamples:
    """Drop each sample's improbable classes, which the histograms then skip."""
    labels = samples.weighted_labels
    # A class is also judged relative to its total, so that it is not dropped for being rare.
    balanced_labels = labels / np.maximum(labels.sum(0), np.finfo(float).tiny)
    labels = labels * (_find_probable_classes(labels) | _find_probable_classes(balanced_labels))
    return samples._replace(weighted_labels=labels / labels.sum())


def _find_probable_classes(labels: np.ndarray) -> np.ndarray:
    return labels >= MIN_RELATIVE_PROBABILITY * labels.max(1, keepdims=True)
