"""Confidence intervals for a score, or the score difference of two models, by a block jackknife."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from isel_mlflow.datasets.splitting import SplitConstraints
from isel_mlflow.metrics.metric import Metric
from isel_mlflow.metrics.predictions import Predictions

CONFIDENCE_LEVEL = 0.95
DECIMALS = 12  # further digits of a difference are floating-point error
# More clusters than this are merged at random, which keeps the interval valid.
MAX_BLOCKS = 1000
MAX_BLOCKS_FOR_EXPENSIVE_METRIC = 30
MAX_CLASSES_FOR_CHEAP_METRIC = 50
TIME_PERIOD_COUNT = 10  # few, so that the periods are long and nearly independent
MIN_DISTINCT_TIMES = 4  # fewer cannot estimate the variance between periods

type Partition = list[np.ndarray]


@dataclass(frozen=True)
class ConfidenceInterval:
    """A score or difference with its bounds, which are None if the rows give no variance."""

    estimate: float
    lower: float | None = None
    upper: float | None = None

    @property
    def is_significantly_positive(self) -> bool:
        """Whether the whole interval is above zero."""
        return self.lower is not None and self.lower > 0

    @property
    def is_significantly_negative(self) -> bool:
        """Whether the whole interval is below zero."""
        return self.upper is not None and self.upper < 0


def estimate_score(
    metric: Metric, predictions: Predictions, constraints: SplitConstraints
) -> ConfidenceInterval:
    """Estimate one model's score. The bounds are None if no left-out block changes the score."""
    score = predictions.score(metric)
    interval = _estimate_interval(
        score,
        _partition_rows(metric, constraints, len(predictions.y)),
        lambda blocks: _compute_jackknife_scores(metric, predictions, blocks),
    )
    if interval.lower is None or interval.upper is None or interval.lower == interval.upper:
        return ConfidenceInterval(score)
    min_score, max_score = metric.score_range
    return ConfidenceInterval(score, max(interval.lower, min_score), min(interval.upper, max_score))


def estimate_score_difference(
    metric: Metric, reference: Predictions, challenger: Predictions, constraints: SplitConstraints
) -> ConfidenceInterval:
    """Estimate the score of `challenger` minus that of `reference`, on the same rows.

    The jackknife leaves out whole clusters. If `constraints` has times, a second jackknife leaves
    out whole periods, and the wider interval is returned.
    """

    def compute_differences(blocks: Partition) -> np.ndarray:
        challenger_scores = _compute_jackknife_scores(metric, challenger, blocks)
        return challenger_scores - _compute_jackknife_scores(metric, reference, blocks)

    estimate = round(challenger.score(metric) - reference.score(metric), DECIMALS)
    partitions = _partition_rows(metric, constraints, len(reference.y))
    return _estimate_interval(estimate, partitions, compute_differences)


def _estimate_interval(
    estimate: float,
    partitions: list[Partition],
    compute_jackknife_values: Callable[[Partition], np.ndarray],
) -> ConfidenceInterval:
    if any(len(blocks) < 2 for blocks in partitions):
        return ConfidenceInterval(estimate)
    half_widths = [_compute_half_width(compute_jackknife_values(blocks)) for blocks in partitions]
    if not np.isfinite([estimate, *half_widths]).all():
        return ConfidenceInterval(estimate)
    half_width = max(half_widths)
    lower, upper = round(estimate - half_width, DECIMALS), round(estimate + half_width, DECIMALS)
    return ConfidenceInterval(estimate, lower, upper)


def _partition_rows(
    metric: Metric, constraints: SplitConstraints, row_count: int
) -> list[Partition]:
    """Partition the row indices into independent blocks, by cluster and, if possible, by time."""
    cluster_ids = constraints.cluster_ids
    if cluster_ids is None:
        cluster_ids = np.arange(row_count)
    cluster_codes = pd.factorize(cluster_ids)[0]
    is_expensive = metric.needs_probabilities or len(metric.classes) > MAX_CLASSES_FOR_CHEAP_METRIC
    max_blocks = MAX_BLOCKS_FOR_EXPENSIVE_METRIC if is_expensive else MAX_BLOCKS
    permutation = np.random.default_rng(0).permutation(cluster_codes.max() + 1)
    partitions = [_group_indices(permutation[cluster_codes] % max_blocks)]

    if constraints.times is not None:
        distinct_times, time_ranks = np.unique(constraints.times, return_inverse=True)
        if len(distinct_times) >= MIN_DISTINCT_TIMES:
            period_ids = time_ranks * TIME_PERIOD_COUNT // len(distinct_times)
            partitions.append(_group_indices(period_ids))
    return partitions


def _group_indices(block_ids: np.ndarray) -> Partition:
    return list(pd.Series(block_ids).groupby(block_ids).indices.values())


def _compute_jackknife_scores(
    metric: Metric, predictions: Predictions, blocks: Partition
) -> np.ndarray:
    """Return the score with each block left out in turn."""
    if not metric.needs_probabilities:
        total = predictions.compute_confusion_matrix()
        matrices = (total - predictions.compute_confusion_matrix(block) for block in blocks)
        return np.array([metric.score_confusion_matrix(matrix) for matrix in matrices])
    all_indices = np.arange(len(predictions.y))
    remaining_indices = (np.delete(all_indices, block) for block in blocks)
    try:
        return np.array([predictions.score(metric, indices) for indices in remaining_indices])
    except ValueError:  # the score is undefined if one block holds all rows of a class
        return np.full(len(blocks), np.nan)


def _compute_half_width(jackknife_values: np.ndarray) -> float:
    block_count = len(jackknife_values)
    deviations = jackknife_values - jackknife_values.mean()
    squared_deviations = np.round(deviations, DECIMALS) ** 2
    if not squared_deviations.any():
        return 0.0
    mean_square, square_std = squared_deviations.mean(), squared_deviations.std()
    standard_error = np.sqrt((block_count - 1) * mean_square)
    degrees_of_freedom = block_count - 1.0
    if square_std > 0:
        # Satterthwaite's approximation, which is low when a few blocks dominate the variance.
        effective_degrees = 2 * block_count * (mean_square / square_std) ** 2 - 1
        degrees_of_freedom = min(degrees_of_freedom, effective_degrees)
    return float(stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, degrees_of_freedom) * standard_error)
