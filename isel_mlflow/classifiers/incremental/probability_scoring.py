"""Compiled probability metrics. Curve areas use a histogram of the odds instead of sorting."""

from typing import NamedTuple

import numpy as np

from isel_mlflow.metrics import formulas
from isel_mlflow.metrics.formulas import compute_curve_area, compute_probability_score
from isel_mlflow.objective.objective import Objective
from isel_mlflow.utils.jit import kernel

# The exponent and leading mantissa bits of a float32 approximate its logarithm, so they serve as
# the bin index.
MANTISSA_BITS = 23
EXPONENT_BIAS = 127
EXPONENT_COUNT = 24
BIN_MANTISSA_BITS = 5
BIN_COUNT = EXPONENT_COUNT << BIN_MANTISSA_BITS
BIN_SHIFT = MANTISSA_BITS - BIN_MANTISSA_BITS
BIN_OFFSET = (EXPONENT_BIAS - EXPONENT_COUNT // 2) << BIN_MANTISSA_BITS
EPSILON = np.float32(1e-20)


class ProbabilityTargets(NamedTuple):
    """The soft labels that predicted probabilities are scored against."""

    weighted_labels: np.ndarray  # (class, sample)
    sample_weight: np.ndarray
    ranked_classes: np.ndarray  # the classes whose curve areas are averaged
    metric_kind: int


def make_probability_targets(objective: Objective, padding: int = 0) -> ProbabilityTargets:
    """Return the targets of the probability samples, followed by `padding` of zero weight."""
    metric = objective.probability_metric
    weighted_labels = np.pad(objective.probability_samples.weighted_labels, ((0, 0), (0, padding)))
    return ProbabilityTargets(
        weighted_labels, weighted_labels.sum(0), metric.ranked_classes, metric.kind
    )


@kernel()
def is_ranking_metric(targets: ProbabilityTargets) -> bool:
    """Return True if the metric depends only on the order of the probabilities."""
    return targets.metric_kind in (formulas.ROC_AUC, formulas.AVERAGE_PRECISION)


@kernel()
def compute_mean_curve_area(targets: ProbabilityTargets, odds: np.ndarray) -> float:
    """Return the mean ROC AUC or average precision of the ranked classes.

    Parameters
    ----------
    targets : ProbabilityTargets
        The soft labels and the metric.
    odds : float32 ndarray of shape (n_classes, n_samples)
        Any positive score that increases with the probability and is about 1 at probability 0.5.
    """
    positive_weight, total_weight = np.empty(BIN_COUNT), np.empty(BIN_COUNT)
    area_sum, area_count = 0.0, 0
    for k in targets.ranked_classes:
        positive_weight[:] = 0
        total_weight[:] = 0
        bits, weighted_labels = odds[k].view(np.int32), targets.weighted_labels[k]
        for sample in range(len(targets.sample_weight)):
            unclipped_index = (bits[sample] >> BIN_SHIFT) - BIN_OFFSET
            bin_index = np.uint64(min(max(unclipped_index, 0), BIN_COUNT - 1))
            positive_weight[bin_index] += weighted_labels[sample]
            total_weight[bin_index] += targets.sample_weight[sample]
        area = compute_curve_area(targets.metric_kind, positive_weight, total_weight)
        if not np.isnan(area):
            area_sum += area
            area_count += 1
    return area_sum / max(area_count, 1)


@kernel(error_model="numpy")
def score_probabilities(targets: ProbabilityTargets, proba: np.ndarray) -> float:
    """Score `proba`, a float32 array of shape (n_classes, n_samples) that may be overwritten."""
    if not is_ranking_metric(targets):
        return compute_probability_score(
            targets.metric_kind, proba, targets.weighted_labels, targets.sample_weight
        )
    for k in targets.ranked_classes:
        class_proba = proba[k]
        for sample in range(len(class_proba)):
            class_proba[sample] /= max(np.float32(1) - class_proba[sample], EPSILON)
    return compute_mean_curve_area(targets, proba)
