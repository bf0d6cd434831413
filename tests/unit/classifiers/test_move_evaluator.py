"""The contract of `MoveEvaluator`. Every evaluator passes every test; add new ones to `CASES`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.classifiers.decision_tree.evaluator import DecisionTreeEvaluator
from isel_mlflow.classifiers.logistic_regression.evaluator import LogisticRegressionEvaluator
from isel_mlflow.classifiers.move_evaluator import EMPTY_MOVE
from isel_mlflow.classifiers.naive_bayes import NaiveBayesEvaluator
from isel_mlflow.classifiers.nearest_neighbours.evaluator import NearestNeighboursEvaluator
from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.classifiers.refit import RefitEvaluator
from isel_mlflow.classifiers.registry import BUILTIN_SPECS
from isel_mlflow.objective.penalties import LeafCountPenalty, RowCountPenalty
from tests.support.centroid_classifier import CentroidClassifier, CentroidEvaluator
from tests.support.move_evaluation import (
    ALL_FEATURES,
    DECISION_METRICS,
    FIRST_FEATURE,
    POOL_INDICES,
    PROBABILITY_METRICS,
    RANKING_METRICS,
    add_violated_bound,
    compute_value_errors,
    make_logistic_regression,
    make_problem_and_objective,
    run_random_moves,
)

INITIAL_MASK = np.arange(len(POOL_INDICES)) % 3 > 0
MOVES = [np.array(indices) for indices in ([0], [1], [2, 3], [4, 5, 6])]
DISCRIMINANT_EVALUATORS = (NaiveBayesEvaluator, LogisticRegressionEvaluator)


@dataclass(frozen=True)
class Tolerance:
    """The maximum absolute error against the real estimator, by type of metric."""

    decision: float
    loss: float
    ranking: float
    median: float = np.inf

    def get_max_error(self, scoring):
        if scoring in RANKING_METRICS:
            return self.ranking
        return self.loss if scoring in PROBABILITY_METRICS else self.decision


EXACT = Tolerance(1e-12, 1e-12, 1e-12)
FLOAT32 = Tolerance(1e-6, 1e-6, 1e-6)
# Curve areas come from a histogram. The error is largest if two whole leaves share a bin.
BINNED = Tolerance(1e-9, 1e-6, 0.003)
BINNED_LEAVES = Tolerance(1e-9, 1e-6, 0.015, median=0.003)
# A few samples per thousand are within the solver's tolerance of the decision boundary.
APPROXIMATE = Tolerance(0.015, 0.015, 0.015, median=0.003)


@dataclass(frozen=True)
class Case:
    """An evaluator class and an estimator that it supports."""

    evaluator_class: type
    estimator: Any
    tolerance: Tolerance
    features: slice = ALL_FEATURES
    move_count: int = 6

    def __str__(self):
        return f"{self.evaluator_class.__name__}-{''.join(repr(self.estimator).split())}"

    def make_problem_and_objective(self, class_count=2, scoring="accuracy"):
        estimator = clone(self.estimator)
        if getattr(estimator, "priors", None) == "non-uniform":
            class_weights = np.arange(1, class_count + 1)
            estimator.set_params(priors=class_weights / class_weights.sum())
        return make_problem_and_objective(estimator, class_count, scoring, self.features)

    def make_evaluator(self, problem, objective):
        return self.evaluator_class(problem, objective, POOL_INDICES)


def make_tree_case(estimator):
    """With one feature no two splits tie, so the real estimator is deterministic."""
    return Case(DecisionTreeEvaluator, estimator, BINNED_LEAVES, FIRST_FEATURE, move_count=12)


# One case per evaluator, and for a tree per order of growth.
CASES = [
    Case(RefitEvaluator, DecisionTreeClassifier(max_depth=4, random_state=0), EXACT, move_count=3),
    Case(NaiveBayesEvaluator, GaussianNB(var_smoothing=0.05), APPROXIMATE),
    Case(LogisticRegressionEvaluator, make_logistic_regression(1.0), APPROXIMATE),
    Case(NearestNeighboursEvaluator, KNeighborsClassifier(4), FLOAT32),
    make_tree_case(DecisionTreeClassifier(min_samples_leaf=12, random_state=0)),
    make_tree_case(DecisionTreeClassifier(max_leaf_nodes=6, random_state=0)),
    Case(CentroidEvaluator, CentroidClassifier(shrinkage=2), APPROXIMATE),
]
# Other supported parameters.
PARAMETER_CASES = [
    Case(NaiveBayesEvaluator, GaussianNB(), APPROXIMATE),
    Case(NaiveBayesEvaluator, GaussianNB(priors="non-uniform"), APPROXIMATE),
    Case(LogisticRegressionEvaluator, make_logistic_regression(50), APPROXIMATE),
    Case(
        LogisticRegressionEvaluator,
        make_logistic_regression(0.03, fit_intercept=False, max_iter=1000),
        APPROXIMATE,
    ),
    Case(
        LogisticRegressionEvaluator,
        make_logistic_regression(1.0, class_weight="balanced"),
        APPROXIMATE,
    ),
    Case(
        LogisticRegressionEvaluator,
        make_logistic_regression(1.0, class_weight={0: 6, 1: 0.5}),
        APPROXIMATE,
    ),
    Case(NearestNeighboursEvaluator, KNeighborsClassifier(1), FLOAT32),
    Case(NearestNeighboursEvaluator, KNeighborsClassifier(7, weights="distance"), BINNED),
    Case(
        NearestNeighboursEvaluator,
        KNeighborsClassifier(3, weights="distance", metric="manhattan"),
        BINNED,
    ),
    make_tree_case(DecisionTreeClassifier(random_state=0)),
    make_tree_case(make_classifier("decision_tree")),
    make_tree_case(
        DecisionTreeClassifier(
            criterion="entropy", max_leaf_nodes=7, max_depth=4, min_samples_leaf=5, random_state=0
        )
    ),
    make_tree_case(
        DecisionTreeClassifier(max_depth=3, class_weight={0: 3.1, 1: 0.7}, random_state=0)
    ),
    make_tree_case(
        DecisionTreeClassifier(min_samples_leaf=25, class_weight="balanced", random_state=0)
    ),
    make_tree_case(
        DecisionTreeClassifier(
            criterion="entropy", max_depth=3, min_samples_split=40, random_state=0
        )
    ),
]

parametrize_evaluators = pytest.mark.parametrize("case", CASES, ids=str)
parametrize_estimators = pytest.mark.parametrize("case", CASES + PARAMETER_CASES, ids=str)


def make_reset_evaluator(case):
    """Return an evaluator at `INITIAL_MASK` whose objective scores both metrics."""
    problem, objective = case.make_problem_and_objective()
    evaluator = case.make_evaluator(problem, add_violated_bound(objective))
    evaluator.reset(INITIAL_MASK)
    return evaluator


def evaluate_moves(evaluator):
    return [evaluator.evaluate_move(flipped_indices) for flipped_indices in MOVES]


def test_cases_cover_every_builtin_evaluator():
    builtin_classes = {spec.move_evaluator for spec in BUILTIN_SPECS}
    assert builtin_classes <= {case.evaluator_class for case in CASES}


@parametrize_estimators
def test_supports_problem(case):
    problem, _ = case.make_problem_and_objective()
    assert case.evaluator_class.supports_problem(problem)


@parametrize_estimators
@pytest.mark.parametrize("class_count", [2, 4])
def test_value_matches_real_estimator_for_every_metric(case, class_count):
    for scoring in DECISION_METRICS + PROBABILITY_METRICS:
        evaluator = case.make_evaluator(*case.make_problem_and_objective(class_count, scoring))
        errors = compute_value_errors(evaluator, case.move_count)
        assert errors.max() < case.tolerance.get_max_error(scoring), scoring
        assert np.median(errors) < case.tolerance.median, scoring


@pytest.mark.parametrize(
    "case",
    [case for case in CASES + PARAMETER_CASES if case.evaluator_class in DISCRIMINANT_EVALUATORS],
    ids=str,
)
@pytest.mark.parametrize(("class_count", "weight_scale"), [(2, 0.02), (4, 1), (2, 50)])
def test_weighted_discriminant_matches_real_estimator(case, class_count, weight_scale):
    problem, objective = case.make_problem_and_objective(class_count, "brier")
    weights = np.random.default_rng(0).integers(0, 3, problem.n_rows) * (1 + 3 * problem.y)
    problem = replace(problem, sample_weight=weight_scale * weights)
    assert case.evaluator_class.supports_problem(problem)
    errors = compute_value_errors(case.make_evaluator(problem, objective), case.move_count)
    assert errors.max() < case.tolerance.median


@parametrize_evaluators
def test_refresh_returns_current_value(case):
    evaluator = make_reset_evaluator(case)
    expected = evaluator.evaluate_move(EMPTY_MOVE)
    assert evaluator.refresh() == pytest.approx(expected, abs=0.002)


@parametrize_evaluators
@pytest.mark.parametrize("scoring", ["accuracy", "cost", "roc_auc"])
def test_value_includes_secondary_metric_penalty(case, scoring):
    problem, objective = replace(case, features=FIRST_FEATURE).make_problem_and_objective(
        scoring=scoring
    )
    objective = add_violated_bound(objective)
    secondary_score = objective.compute_secondary_score(problem, problem.baseline)
    assert objective.compute_secondary_penalty(secondary_score) > 0.05
    errors = compute_value_errors(case.make_evaluator(problem, objective), move_count=6)
    assert errors.max() < 0.01


@parametrize_evaluators
def test_value_includes_leaf_penalty_and_excludes_row_penalty(case):
    problem, objective = case.make_problem_and_objective()
    objective = replace(objective, penalties=(LeafCountPenalty(0.01), RowCountPenalty(0.01)))
    errors = compute_value_errors(case.make_evaluator(problem, objective), case.move_count)
    assert errors.max() < case.tolerance.decision


@parametrize_evaluators
def test_evaluate_move_has_no_side_effects(case):
    expected = [make_reset_evaluator(case).evaluate_move(move) for move in MOVES]
    evaluator = make_reset_evaluator(case)
    assert evaluate_moves(evaluator) == expected
    np.testing.assert_array_equal(evaluator.selected_mask, INITIAL_MASK)


@parametrize_evaluators
def test_apply_move_flips_selected_mask_in_place(case):
    evaluator = make_reset_evaluator(case)
    selected_mask = evaluator.selected_mask
    evaluator.evaluate_move(np.array([0, 1]))
    evaluator.apply_move(np.array([0, 1]))
    assert np.flatnonzero(selected_mask != INITIAL_MASK).tolist() == [0, 1]


@parametrize_evaluators
def test_applied_move_sets_current_value(case):
    evaluator = make_reset_evaluator(case)
    flipped_indices = np.arange(30)
    expected = evaluator.evaluate_move(flipped_indices)
    evaluator.apply_move(flipped_indices)
    assert evaluator.evaluate_move(EMPTY_MOVE) == pytest.approx(expected, abs=0.002)


@parametrize_evaluators
def test_reset_discards_earlier_moves(case):
    evaluator = make_reset_evaluator(case)
    expected = evaluate_moves(evaluator)
    run_random_moves(evaluator, move_count=10)
    evaluator.reset(INITIAL_MASK)
    assert evaluate_moves(evaluator) == pytest.approx(expected, abs=1e-12)


@parametrize_evaluators
def test_evaluators_of_one_objective_share_no_state(case):
    evaluator = make_reset_evaluator(case)
    expected = evaluate_moves(evaluator)
    run_random_moves(case.make_evaluator(evaluator.problem, evaluator.objective), move_count=10)
    assert evaluate_moves(evaluator) == expected


@parametrize_evaluators
def test_move_well_above_acceptance_threshold_keeps_its_value(case):
    evaluator = make_reset_evaluator(case)
    for flipped_indices in MOVES:
        expected = evaluator.evaluate_move(flipped_indices)
        assert evaluator.evaluate_move(flipped_indices, expected - 0.05) == expected


@parametrize_evaluators
def test_move_well_below_acceptance_threshold_terminates_early(case):
    evaluator = make_reset_evaluator(case)
    expected = evaluate_moves(evaluator)
    assert evaluator.evaluate_move(np.arange(30), acceptance_threshold=2.0) == -np.inf
    assert evaluate_moves(evaluator) == expected


@parametrize_evaluators
def test_value_does_not_drift_over_many_moves(case):
    problem, objective = replace(case, features=ALL_FEATURES).make_problem_and_objective(4)
    objective = replace(add_violated_bound(objective), recalibrates_leaves=True)
    move_count = 2000 if case.evaluator_class.is_incremental else 20
    row_indices, value = run_random_moves(case.make_evaluator(problem, objective), move_count)[-1]
    new_evaluator = case.evaluator_class(problem, objective, row_indices)
    assert value == pytest.approx(new_evaluator.reset(np.ones(len(row_indices), bool)), abs=0.005)


@parametrize_evaluators
def test_move_cost_is_positive_and_non_decreasing_in_sample_count(case):
    problem, _ = case.make_problem_and_objective()
    small_cost = case.evaluator_class.estimate_move_cost_us(problem, 100, 0)
    large_cost = case.evaluator_class.estimate_move_cost_us(problem, 100, 10_000)
    assert small_cost > 0
    assert large_cost >= small_cost
