"""Objective values on a three-row problem that can be computed by hand."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.objective.objective import Objective
from isel_mlflow.objective.penalties import LeafCountPenalty, MarginReward, SecondaryMetricPenalty
from isel_mlflow.objective.sources.training_labels import build_training_validation_set
from isel_mlflow.objective.validation_set import ValidationSet
from isel_mlflow.problem import Problem

SECONDARY_PENALTY = SecondaryMetricPenalty(0.8, margin_reward=MarginReward(0.5, max_margin=0.1))


def make_problem(estimator=None, scoring="accuracy"):
    metric = make_metric(scoring, np.arange(2))
    estimator = DecisionTreeClassifier() if estimator is None else estimator
    return Problem(estimator, np.c_[[0.0, 1, 2]], np.array([0, 1, 0]), metric)


def make_objective(problem, *penalties):
    return Objective(build_training_validation_set(problem), problem.metric, penalties)


def test_score_without_penalties_is_the_metric():
    problem = make_problem()
    fitted = problem.fit(np.array([0, 1]))
    score = make_objective(problem).compute_unpenalized_score(problem, fitted)
    assert score == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("scoring", "secondary_score", "expected"),
    [
        ("accuracy", 0.6, 0.2 + 0.5 * 0.2),
        ("accuracy", 0.85, -0.5 * 0.05),
        ("accuracy", 1.0, -0.5 * 0.1),
        ("roc_auc", 0.6, 0.2),
        ("roc_auc", 1.0, 0.0),
        ([[0, 10], [10, 0]], 0.6, 10 * (0.2 + 0.5 * 0.2)),
    ],
    ids=["violation", "margin", "max margin", "accuracy violation", "accuracy margin", "costs"],
)
def test_secondary_penalty_matches_worked_example(scoring, secondary_score, expected):
    objective = make_objective(make_problem(scoring=scoring), SECONDARY_PENALTY)
    assert objective.compute_secondary_penalty(secondary_score) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("estimator", "leaf_count", "expected"),
    [(DecisionTreeClassifier(), 1, 0.9), (KNeighborsClassifier(1), None, 0.8)],
    ids=["per leaf", "per row"],
)
def test_complexity_penalty_is_proportional_to_baseline_size(estimator, leaf_count, expected):
    problem = make_problem(estimator)  # the baseline has three rows, and the tree three leaves
    objective = make_objective(problem).with_complexity_penalty(0.3, problem)
    assert objective.compute_value(1.0, leaf_count, row_count=2) == pytest.approx(expected)


def test_move_value_equals_column_value():
    problem = make_problem()
    objective = make_objective(problem, SECONDARY_PENALTY, LeafCountPenalty(0.01))
    fitted = problem.fit(np.array([0, 1]))
    score = objective.compute_unpenalized_score(problem, fitted)
    move_value = objective.compute_move_value(
        objective.compute_metric_score(problem, fitted),
        objective.compute_secondary_score(problem, fitted),
        objective.compute_leaf_cost(fitted.leaf_count),
    )
    assert move_value == pytest.approx(objective.compute_value(score, fitted.leaf_count, 2))


def test_baseline_bound_is_the_baseline_roc_auc():
    problem = make_problem(DecisionTreeClassifier(max_depth=1))
    objective = make_objective(problem, SecondaryMetricPenalty()).with_baseline_bound(problem)
    assert objective.lower_bound == pytest.approx(0.75)


def test_rewarded_margin_extends_above_the_recalibrated_baseline():
    # The tree ranks the validation samples in reverse, and its recalibrated leaves perfectly.
    problem = make_problem()
    validation_set = ValidationSet.from_labels(problem.X, 1 - problem.y, n_classes=2)
    objective = Objective(validation_set, problem.metric, (SECONDARY_PENALTY,), True)
    objective = objective.with_baseline_bound(problem)
    assert objective.compute_secondary_penalty(1.0) == pytest.approx(-0.5)


def test_undefined_baseline_score_disables_the_bound():
    problem = make_problem()
    objective = make_objective(problem, SECONDARY_PENALTY)
    single_class = replace(objective.validation_set, soft_labels=np.eye(2)[[0, 0, 0]])
    objective = replace(objective, validation_set=single_class)
    assert objective.with_baseline_bound(problem).lower_bound is None


def test_validation_set_without_synthetic_samples_is_not_subsampled():
    objective = make_objective(make_problem())
    assert objective.subsample(1) is objective
