"""Behaviour of `DecisionTreeEvaluator` beyond the `MoveEvaluator` contract."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.classifiers.decision_tree.evaluator import DecisionTreeEvaluator
from isel_mlflow.classifiers.presets import make_classifier
from tests.support.move_evaluation import (
    FIRST_FEATURE,
    POOL_INDICES,
    PROBABILITY_METRICS,
    RANKING_METRICS,
    compute_exact_value,
    compute_value_errors,
    make_problem_and_objective,
    run_random_moves,
)

ESTIMATORS = [
    make_classifier("decision_tree"),
    DecisionTreeClassifier(random_state=0),
    DecisionTreeClassifier(min_samples_leaf=12, random_state=0),
    DecisionTreeClassifier(criterion="entropy", max_depth=3, min_samples_split=40, random_state=0),
    DecisionTreeClassifier(max_leaf_nodes=8, random_state=0),
]
MOVE_COUNT = 12
SEED_COUNT = 12


@pytest.mark.parametrize("recalibrates_leaves", [False, True])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_leaf_probabilities_match_real_estimator(estimator, recalibrates_leaves):
    for scoring in PROBABILITY_METRICS:
        problem, objective = make_problem_and_objective(estimator, 3, scoring, FIRST_FEATURE)
        objective = replace(objective, recalibrates_leaves=recalibrates_leaves)
        evaluator = DecisionTreeEvaluator(problem, objective, POOL_INDICES)
        tolerance = 0.003 if scoring in RANKING_METRICS else 1e-6
        assert compute_value_errors(evaluator, MOVE_COUNT).max() < tolerance, scoring


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_value_is_exact_without_ties_and_pessimistic_with_ties(estimator, class_count):
    problem, objective = make_problem_and_objective(estimator, class_count)
    seeded_problems = [
        replace(problem, estimator=clone(estimator).set_params(random_state=seed))
        for seed in range(SEED_COUNT)
    ]
    evaluator = DecisionTreeEvaluator(problem, objective, POOL_INDICES)
    for row_indices, value in run_random_moves(evaluator, MOVE_COUNT):
        exact_values = np.array(
            [compute_exact_value(seeded, objective, row_indices) for seeded in seeded_problems]
        )
        if np.ptp(exact_values) == 0:
            assert value == pytest.approx(exact_values[0], abs=1e-9)
        else:
            assert value < exact_values.mean()
            assert value > exact_values.min() - 0.07


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}], ids=str)
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("limit", [{"max_depth": 3}, {"max_leaf_nodes": 6}], ids=str)
def test_weighted_tree_matches_real_estimator(limit, criterion, class_weight):
    estimator = DecisionTreeClassifier(
        criterion=criterion, class_weight=class_weight, min_samples_leaf=8, random_state=0, **limit
    )
    problem, objective = make_problem_and_objective(estimator, 3, "brier")
    weights = np.random.default_rng(0).uniform(-10, 50, problem.n_rows).clip(0)
    problem = replace(problem, sample_weight=weights)
    assert DecisionTreeEvaluator.supports_problem(problem)
    evaluator = DecisionTreeEvaluator(problem, objective, POOL_INDICES)
    assert compute_value_errors(evaluator, MOVE_COUNT).max() < 1e-6


@pytest.mark.parametrize("limit", [{"max_depth": 4}, {"max_leaf_nodes": 4}], ids=str)
def test_mostly_constant_feature_matches_real_estimator(limit):
    estimator = DecisionTreeClassifier(min_samples_leaf=3, random_state=0, **limit)
    problem, objective = make_problem_and_objective(estimator, 3, "brier", FIRST_FEATURE)
    problem = replace(problem, X=problem.X.clip(np.quantile(problem.X, 0.7)))
    evaluator = DecisionTreeEvaluator(problem, objective, POOL_INDICES)
    assert compute_value_errors(evaluator, MOVE_COUNT).max() < 1e-6
