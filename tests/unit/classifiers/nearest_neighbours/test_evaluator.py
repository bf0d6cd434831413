"""Behaviour of `NearestNeighboursEvaluator` beyond the `MoveEvaluator` contract."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from isel_mlflow.classifiers.nearest_neighbours.evaluator import NearestNeighboursEvaluator
from tests.support.move_evaluation import compute_exact_value, make_problem_and_objective

ESTIMATORS = [
    KNeighborsClassifier(1),
    KNeighborsClassifier(4),
    KNeighborsClassifier(7, weights="distance"),
    KNeighborsClassifier(3, weights="distance", metric="manhattan"),
]
POOL_SIZE = 40


# With 60 features, a removal looks up cached distances instead of computing them.
@pytest.mark.parametrize(
    ("scoring", "feature_count"), [("accuracy", 6), ("brier", 6), ("brier", 60)]
)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_value_is_exact_as_subset_size_crosses_n_neighbors(estimator, scoring, feature_count):
    features = np.arange(feature_count) % 6
    problem, objective = make_problem_and_objective(estimator, 2, scoring, features)
    evaluator = NearestNeighboursEvaluator(problem, objective, np.arange(POOL_SIZE))
    assert evaluator.reset(np.zeros(POOL_SIZE, bool)) == -np.inf
    order = np.random.default_rng(0).permutation(POOL_SIZE)
    for flipped_indices in np.concatenate([order, np.arange(POOL_SIZE), order[::-1]])[:, None]:
        evaluator.evaluate_move(np.array([0, 1]))  # a rejected move must not alter the cache
        value = evaluator.evaluate_move(flipped_indices)
        evaluator.apply_move(flipped_indices)
        row_indices = np.flatnonzero(evaluator.selected_mask)
        expected = -np.inf
        if len(row_indices) >= estimator.n_neighbors:
            expected = compute_exact_value(problem, objective, row_indices)
        assert value == pytest.approx(expected, abs=1e-6)
