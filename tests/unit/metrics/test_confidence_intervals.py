"""The paired jackknife interval for a score difference."""

import runpy

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from isel_mlflow.datasets.splitting import UNCONSTRAINED, SplitConstraints
from isel_mlflow.metrics.confidence_intervals import (
    ConfidenceInterval,
    estimate_score,
    estimate_score_difference,
)
from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.metrics.predictions import Predictions
from tests.support.artifacts import PROJECT_ROOT

ACCURACY = make_metric("accuracy", np.arange(2))
ROW_INDICES = np.arange(1000)
Y = ROW_INDICES % 2


def make_predictions(is_error):
    predicted = np.where(is_error, 1 - Y, Y)
    return Predictions(Y, predicted, np.eye(2)[predicted])


def compare_error_counts(reference_count, challenger_count, metric, constraints=UNCONSTRAINED):
    """Compare two models that each misclassify a prefix of the rows."""
    reference = make_predictions(reference_count > ROW_INDICES)
    challenger = make_predictions(challenger_count > ROW_INDICES)
    return estimate_score_difference(metric, reference, challenger, constraints)


@pytest.fixture(scope="module")
def estimate_false_positive_rate():
    benchmark = runpy.run_path(str(PROJECT_ROOT / "benchmarks/intervals.py"))
    return benchmark["estimate_false_positive_rate"]


def test_interval_matches_the_paired_normal_approximation():
    interval = compare_error_counts(300, 200, ACCURACY)
    half_width = 1.96 * np.sqrt(0.1 * 0.9 / 1000)
    expected = (0.1 - half_width, 0.1 + half_width)
    assert (interval.lower, interval.upper) == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("scoring", ["accuracy", "mcc", "recall_macro", [[0, 0.1], [0.7, 0]]])
@pytest.mark.parametrize(
    ("corrected_count", "is_significant"), [(0, False), (1, False), (3, False), (30, True)]
)
def test_gain_is_significant_only_with_many_corrected_rows(
    scoring, corrected_count, is_significant
):
    metric = make_metric(scoring, np.arange(2))
    interval = compare_error_counts(300, 300 - corrected_count, metric)
    assert interval.is_significantly_positive == is_significant
    assert not interval.is_significantly_negative


def test_floating_point_error_is_not_a_gain():
    # Each group costs 0.1 + 0.2 under the reference and 0.3 under the challenger.
    y, groups = np.tile([0, 1, 2], 50), np.repeat(np.arange(50), 3)
    metric = make_metric([[0, 0.1, 0.3], [0.2, 0, 1], [1, 1, 0]], np.arange(3))
    reference, challenger = (
        Predictions(y, predicted, np.eye(3)[predicted])
        for predicted in (np.tile([1, 0, 2], 50), np.tile([2, 1, 2], 50))
    )
    interval = estimate_score_difference(metric, reference, challenger, SplitConstraints(groups))
    assert interval == ConfidenceInterval(0, 0, 0)


@pytest.mark.parametrize("constraint_name", ["groups", "duplicate_ids", "times"])
def test_dependent_rows_give_the_t_interval_of_the_block_means(constraint_name):
    block_ids, block_offsets = np.divmod(ROW_INDICES, 100)
    error_counts = np.array([0, 10, 0, 10, 0, 10, 0, 10, 0, 12])
    reference = make_predictions(block_offsets < error_counts[block_ids])
    constraints = SplitConstraints(**{constraint_name: block_ids})
    interval = estimate_score_difference(ACCURACY, reference, make_predictions(False), constraints)
    expected = ttest_1samp(error_counts / 100, 0).confidence_interval()
    assert (interval.lower, interval.upper) == pytest.approx(tuple(expected))


def test_single_group_gives_no_bounds():
    interval = compare_error_counts(300, 0, ACCURACY, SplitConstraints(np.zeros_like(Y)))
    assert interval == ConfidenceInterval(0.3)
    assert not interval.is_significantly_positive


def test_false_positive_rate_is_near_nominal_with_groups(estimate_false_positive_rate):
    assert estimate_false_positive_rate("8 groups", "accuracy", 400) <= 0.07


def test_ignoring_groups_inflates_the_false_positive_rate(estimate_false_positive_rate):
    assert estimate_false_positive_rate("8 groups", "accuracy", 20, use_constraints=False) > 0.3


def make_binary_predictions(correct_count, row_count, sample_weight=None):
    y = np.arange(row_count) % 2
    predicted = np.where(np.arange(row_count) < correct_count, y, 1 - y)
    return Predictions(y, predicted, np.eye(2)[predicted], sample_weight)


def test_interval_of_one_accuracy_matches_the_binomial_standard_error():
    interval = estimate_score(ACCURACY, make_binary_predictions(320, 400), SplitConstraints())
    assert interval.estimate == pytest.approx(0.8)
    assert interval.upper - interval.lower == pytest.approx(2 * 1.96 * 0.02, rel=0.02)


def test_interval_of_a_score_stays_within_the_range_of_the_metric():
    assert estimate_score(ACCURACY, make_binary_predictions(49, 50), SplitConstraints()).upper == 1


def test_perfect_score_has_no_interval():
    interval = estimate_score(ACCURACY, make_binary_predictions(50, 50), SplitConstraints())
    assert interval == ConfidenceInterval(1.0)


def test_unequal_weights_widen_the_interval():
    weights = np.where(np.arange(400) % 20 == 0, 50.0, 1.0)
    unweighted, weighted = (
        estimate_score(ACCURACY, make_binary_predictions(320, 400, values), SplitConstraints())
        for values in (None, weights)
    )
    assert weighted.estimate - weighted.lower > 2 * (unweighted.estimate - unweighted.lower)
