"""Stratified bootstrap resampling."""

from collections.abc import Iterator

import numpy as np


def generate_bootstrap_samples(y: np.ndarray, resample_count: int) -> Iterator[np.ndarray]:
    """Yield row indices resampled within each class, so that every metric remains defined."""
    rng = np.random.default_rng(0)
    class_counts = np.bincount(y)
    indices_by_class = np.argsort(y, kind="stable")
    class_offsets = (np.cumsum(class_counts) - class_counts)[y]
    class_sizes = class_counts[y]
    for _ in range(resample_count):
        yield indices_by_class[class_offsets + rng.integers(class_sizes)]
