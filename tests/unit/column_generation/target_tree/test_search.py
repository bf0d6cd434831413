"""The target tree search, against enumeration."""

from itertools import product

import numpy as np
import pytest

from isel_mlflow.column_generation.target_tree.samples import (
    LeafCriterion,
    compute_thresholds,
    make_binned_samples,
    sparsify_labels,
)
from isel_mlflow.column_generation.target_tree.search import TargetTreeTask, find_target_tree

X = np.array(list(product(range(4), repeat=3)), float)
SPLITS = [X[:, feature] <= value for feature in range(3) for value in range(3)]


def find_predictions(soft_labels, utility_matrix, **limits):
    """Return the class that the target tree predicts for each row of `X`, and its leaf count."""
    samples = make_binned_samples(X, soft_labels, compute_thresholds(X))
    error_costs = np.ptp(utility_matrix, axis=1)
    criterion = LeafCriterion(utility_matrix, error_costs, np.full(2, 1e-4), min_leaf_weight=1e-3)
    limits = {"max_leaf_count": 4, "max_depth": 2, "leaf_penalty": 0.0} | limits
    task = TargetTreeTask(
        search_samples=samples,
        all_samples=samples,
        criterion=criterion,
        cost_us=4e4,
        seed=0,
        **limits,
    )
    tree = find_target_tree(task)
    return tree.predictions[tree.find_leaves(samples.bins)], tree.leaf_count


def make_soft_labels(proba):
    return np.column_stack([1 - proba, proba])


def compute_best_utility(utilities, mask, depth):
    if not depth:
        return utilities[mask].sum(0).max()
    return max(
        sum(compute_best_utility(utilities, mask & side, depth - 1) for side in (split, ~split))
        for split in SPLITS
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("utility_matrix", [np.eye(2), -np.array([[0, 1], [1.5, 0]])])
def test_tree_of_depth_two_is_optimal(utility_matrix, seed):
    soft_labels = make_soft_labels(np.random.default_rng(seed).random(len(X)))
    predictions, _ = find_predictions(soft_labels, utility_matrix)
    utilities = soft_labels @ utility_matrix
    expected = compute_best_utility(utilities, np.ones(len(X), bool), depth=2)
    assert utilities[np.arange(len(X)), predictions].sum() == pytest.approx(expected)


def test_leaf_penalty_removes_splits_that_gain_less():
    proba = np.where(X[:, 0] > 1, 0.9, np.where(X[:, 1] > 2, 0.55, 0.1))
    _, leaf_count = find_predictions(make_soft_labels(proba), np.eye(2), leaf_penalty=0.05)
    assert leaf_count == 2


def test_constant_labels_give_one_leaf():
    _, leaf_count = find_predictions(make_soft_labels(np.ones(len(X))), np.eye(2))
    assert leaf_count == 1


def test_sparse_labels_drop_an_improbable_class_unless_it_is_rare():
    soft_labels = np.array([[0.98, 0.01, 0.01], [0.01, 0.99, 0], [0.99, 0.01, 0]])
    samples = make_binned_samples(X[:3], soft_labels, compute_thresholds(X))
    is_kept = sparsify_labels(samples).weighted_labels > 0
    assert is_kept.tolist() == [[True, False, True], [False, True, False], [True, False, False]]
