"""Detection of simulated label noise with known transition matrices."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import make_blobs
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from isel_mlflow.label_audit.detection import find_label_issues
from isel_mlflow.label_audit.observed_labels import UNKNOWN_CLASS, ObservedLabels


def simulate_label_noise(transition_matrix, row_count=3000):
    """Return out-of-fold probabilities, the noisy labels they were fitted on, and true classes."""
    class_count = len(transition_matrix)
    angles = 2 * np.pi * np.arange(class_count) / class_count
    radius = 1.7 / np.sin(angles[1] / 2)
    centers = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    X, true_classes = make_blobs(row_count, centers=centers, random_state=0)
    labels = np.random.default_rng(0).multinomial(1, transition_matrix[true_classes]).argmax(1)
    proba = cross_val_predict(KNeighborsClassifier(40), X, labels, method="predict_proba")
    return proba, labels, true_classes


def find_issues(proba, labels):
    return find_label_issues(proba, ObservedLabels.from_unreviewed(labels), seed=0)


def make_uniform_transition_matrix(class_count, noise_rate):
    return np.where(np.eye(class_count), 1 - noise_rate, noise_rate / (class_count - 1))


def make_single_pair_transition_matrix():
    transition_matrix = np.eye(5)
    transition_matrix[1, [1, 3]] = 0.7, 0.3
    return transition_matrix


TRANSITION_MATRICES = {
    "low_rate": make_uniform_transition_matrix(2, 0.03),
    "high_rate": make_uniform_transition_matrix(2, 0.3),
    "six_classes": make_uniform_transition_matrix(6, 0.1),
    "cyclic": 0.8 * np.eye(4) + 0.2 * np.roll(np.eye(4), 1, axis=1),
    "asymmetric": np.array([[1, 0], [0.25, 0.75]]),
    "single_pair": make_single_pair_transition_matrix(),
}


@pytest.fixture(scope="module", params=TRANSITION_MATRICES)
def simulation(request):
    proba, labels, true_classes = simulate_label_noise(TRANSITION_MATRICES[request.param])
    return find_issues(proba, labels), labels, true_classes


def test_estimated_error_rate_matches_simulation(simulation):
    issues, labels, true_classes = simulation
    assert issues.estimated_error_rate == pytest.approx(np.mean(labels != true_classes), rel=0.25)


def test_flags_identify_label_errors(simulation):
    issues, labels, true_classes = simulation
    assert f1_score(labels != true_classes, issues.is_flagged) > 0.6


def test_expected_precision_is_not_overestimated(simulation):
    issues, labels, true_classes = simulation
    precision = (labels != true_classes)[issues.is_flagged].mean()
    assert 1 - issues.label_quality[issues.is_flagged].mean() < precision + 0.1


def test_expected_error_counts_match_simulation(simulation):
    issues, labels, true_classes = simulation
    error_counts = pd.crosstab(labels, true_classes).to_numpy(copy=True)
    np.fill_diagonal(error_counts, 0)
    assert np.abs(issues.expected_error_counts - error_counts).sum() < 0.4 * error_counts.sum()


def test_suggested_class_differs_from_label_only_in_flagged_rows(simulation):
    issues, labels, _ = simulation
    np.testing.assert_array_equal(issues.suggested_classes != labels, issues.is_flagged)


def test_class_overlap_without_noise_is_not_flagged():
    proba, labels, _ = simulate_label_noise(np.eye(3))
    assert np.mean(proba.argmax(1) != labels) > 0.05
    assert find_issues(proba, labels).is_flagged.mean() < 0.01


@pytest.mark.parametrize("name", ["high_rate", "six_classes", "cyclic", "asymmetric"])
def test_estimate_of_remaining_errors_is_unbiased_by_reviewing_doubtful_rows(name):
    proba, labels, true_classes = simulate_label_noise(TRANSITION_MATRICES[name])
    is_wrong = labels != true_classes
    quality = find_issues(proba, labels).label_quality
    is_reviewed = quality <= np.quantile(quality, 0.7 * is_wrong.mean())
    observed = ObservedLabels(labels, np.where(is_reviewed, true_classes, UNKNOWN_CLASS))
    estimate = find_label_issues(proba, observed, seed=0).estimated_error_rate
    assert estimate == pytest.approx(np.mean(is_wrong & ~is_reviewed), rel=0.33)


def compute_rare_class_flag_rate(seed):
    """Return the flagged fraction of a rare class that overlaps the other, without label errors."""
    rng = np.random.default_rng(seed)
    rare_proba = expit(rng.normal(-1.2, 0.8, 300))
    labels = (rng.random(300) < rare_proba).astype(int)
    issues = find_issues(np.column_stack([1 - rare_proba, rare_proba]), labels)
    return issues.is_flagged[labels == 1].mean()


def test_rare_overlapping_class_is_mostly_unflagged():
    assert np.mean([compute_rare_class_flag_rate(seed) for seed in range(10)]) < 0.25
