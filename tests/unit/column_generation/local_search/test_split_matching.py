"""Split matching on a checkerboard, where decoy features attract the greedy learner."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.classifiers.decision_tree.evaluator import DecisionTreeEvaluator
from isel_mlflow.column_generation.local_search.keep_fractions import partition_by_leaf
from isel_mlflow.column_generation.local_search.runner import run_local_search
from isel_mlflow.column_generation.local_search.split_matching import SplitMatchingSearch
from isel_mlflow.column_generation.target_tree.teaching import TargetSplits
from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.objective.objective import Objective
from isel_mlflow.objective.sources.training_labels import build_training_validation_set
from isel_mlflow.problem import Problem

ROW_COUNT = 600
DECOY_COUNT = 3
DECOY_NOISE = 0.4
CHILDREN = np.array([[1, 2], [3, 4], [5, 6], *[[-1, -1]] * 4])
TARGET = TargetSplits(np.array([0, 1, 1, -1, -1, -1, -1]), np.full(7, 0.5), CHILDREN)


def make_problem(seed, **params):
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(ROW_COUNT, 2)).astype(float)
    y = (X[:, 0] != X[:, 1]).astype(int)
    X = np.column_stack([X, y[:, None] + DECOY_NOISE * rng.normal(size=(ROW_COUNT, DECOY_COUNT))])
    tree = DecisionTreeClassifier(max_leaf_nodes=4, random_state=0, **params)
    return Problem(tree, X, y, make_metric("accuracy", np.arange(2)))


def select_rows(problem, protected_count=0):
    leaves = (3 + 2 * problem.X[:, 0] + problem.X[:, 1]).astype(int)
    all_mask = np.ones(ROW_COUNT, bool)
    search = SplitMatchingSearch(
        row_indices=np.arange(ROW_COUNT),
        column_budget=ROW_COUNT,
        move_count=20,
        seed=0,
        initial_mask=all_mask,
        protected_mask=np.arange(ROW_COUNT) < protected_count,
        row_costs=np.zeros(ROW_COUNT),
        proposal_weights=np.ones(ROW_COUNT),
        partition=partition_by_leaf(CHILDREN, leaves, all_mask),
        target=TARGET,
    )
    objective = Objective(build_training_validation_set(problem), problem.metric)
    row_indices, _ = run_local_search(problem, objective, DecisionTreeEvaluator, search)
    return row_indices


def test_learner_splits_all_rows_on_a_decoy():
    assert make_problem(seed=0).baseline.model.tree_.feature[0] >= 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "params", [{}, {"criterion": "entropy"}, {"class_weight": {1: 2}}], ids=str
)
def test_learner_grows_the_target_from_the_matched_rows(params, seed):
    problem = make_problem(seed, **params)
    fitted = problem.fit(select_rows(problem))
    assert (fitted.predict(problem.X) == problem.y).all()


def test_protected_rows_stay_selected():
    assert set(range(50)) <= set(select_rows(make_problem(seed=0), protected_count=50))
