"""Row indexing and subsampling."""

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing


def take_rows(X: Any, row_indices: np.ndarray) -> Any:
    """Return the rows of an array, sparse matrix, DataFrame or list, in the same container type."""
    return _safe_indexing(X, row_indices)


def get_evenly_spaced_indices(row_count: int, max_count: int) -> np.ndarray:
    """Return at most `max_count` evenly spaced indices in `range(row_count)`."""
    return np.arange(0, row_count, 1 + row_count // max_count)


def draw_stratified_sample(
    y: np.ndarray, sample_size: int, rng: np.random.Generator, min_per_class: int = 1
) -> np.ndarray:
    """Return the sorted indices of about `sample_size` rows, stratified by the class codes `y`.

    Each class contributes at least `min_per_class` rows, or all of its rows if it has fewer.
    """
    if sample_size >= len(y):
        return np.arange(len(y))
    class_samples = []
    for class_code in np.flatnonzero(np.bincount(y)):
        class_indices = np.flatnonzero(y == class_code)
        quota = max(min_per_class, sample_size * len(class_indices) // len(y))
        draw_count = min(len(class_indices), quota)
        class_samples.append(rng.choice(class_indices, draw_count, replace=False))
    return np.sort(np.concatenate(class_samples))
