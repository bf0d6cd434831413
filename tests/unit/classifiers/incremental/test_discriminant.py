"""The validation set layout of `DiscriminantEvaluator`, and its scan in order of margin."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from isel_mlflow.classifiers.incremental import discriminant
from isel_mlflow.classifiers.registry import get_move_evaluator_class
from tests.support.move_evaluation import (
    POOL_INDICES,
    compute_exact_value,
    make_problem_and_objective,
    run_random_moves,
)

INITIAL_MASK = np.arange(len(POOL_INDICES)) % 3 > 0

parametrize_estimators = pytest.mark.parametrize(
    "estimator", [GaussianNB(var_smoothing=0.05), LogisticRegression(max_iter=1000)], ids=repr
)


def make_refreshed_evaluator(estimator):
    """Return an evaluator whose 16 blocks of validation samples are sorted by margin."""
    problem, objective = make_problem_and_objective(estimator, class_count=4)
    validation_set = objective.validation_set
    repeated_arrays = {
        name: getattr(validation_set, name).repeat(4, axis=0)
        for name in ("X", "soft_labels", "sample_weight", "uniform_draws")
    }
    objective = replace(objective, validation_set=replace(validation_set, **repeated_arrays))
    evaluator = get_move_evaluator_class(problem)(problem, objective, POOL_INDICES)
    evaluator.reset(INITIAL_MASK)
    evaluator.refresh()
    return evaluator


def apply_moves(evaluator, move_count):
    """Flip the first rows one at a time, each after a rejected move; return the last value."""
    for row in range(move_count):
        evaluator.evaluate_move(np.array([row + move_count]))
        value = evaluator.evaluate_move(np.array([row]))
        evaluator.apply_move(np.array([row]))
    return value


def compute_current_value(evaluator):
    row_indices = POOL_INDICES[evaluator.selected_mask]
    return compute_exact_value(evaluator.problem, evaluator.objective, row_indices)


@parametrize_estimators
def test_small_move_scans_only_samples_near_the_boundary(estimator):
    evaluator = make_refreshed_evaluator(estimator)
    evaluator.evaluate_move(np.array([0]))
    assert evaluator.prediction_state.scanned_block_count.item() <= 8


@parametrize_estimators
def test_large_move_after_partial_scans_matches_real_estimator(estimator):
    evaluator = make_refreshed_evaluator(estimator)
    apply_moves(evaluator, move_count=10)
    dropped_indices = np.flatnonzero(evaluator.selected_mask & (evaluator.y == 0))[3:]
    value = evaluator.evaluate_move(dropped_indices)
    evaluator.apply_move(dropped_indices)
    assert value == pytest.approx(compute_current_value(evaluator), abs=0.005)


@parametrize_estimators
def test_refresh_after_partial_scans_matches_real_estimator(estimator):
    evaluator = make_refreshed_evaluator(estimator)
    apply_moves(evaluator, move_count=100)
    assert evaluator.refresh() == pytest.approx(compute_current_value(evaluator), abs=0.003)


@parametrize_estimators
def test_reset_restores_exhaustive_scans(estimator):
    evaluator = make_refreshed_evaluator(estimator)
    apply_moves(evaluator, move_count=10)
    value = evaluator.reset(~INITIAL_MASK)
    assert value == pytest.approx(compute_current_value(evaluator), abs=0.003)


def compute_move_values(evaluator):
    return [value for _, value in run_random_moves(evaluator, move_count=12)]


@pytest.mark.parametrize("binary_features", [[1, 3, 5], [0, 1, 2, 3, 4, 5]], ids=["some", "all"])
@pytest.mark.parametrize(
    "estimator", [GaussianNB(), GaussianNB(var_smoothing=0.05), LogisticRegression()], ids=repr
)
def test_boolean_storage_of_binary_features_preserves_values(
    estimator, binary_features, monkeypatch
):
    problem, objective = make_problem_and_objective(estimator, class_count=4)
    for X in (problem.X, objective.validation_set.X):
        X[:, binary_features] = np.where(X[:, binary_features] > 2, 3.5, -1)
    evaluator_class = get_move_evaluator_class(problem)
    expected = compute_move_values(evaluator_class(problem, objective, POOL_INDICES))

    monkeypatch.setattr(discriminant, "CPU_CACHE_BYTES", 0)
    uncached_objective = replace(objective)
    evaluator = evaluator_class(problem, uncached_objective, POOL_INDICES)

    assert evaluator.decision_blocks.binary_flags.shape[1] == len(binary_features)
    assert compute_move_values(evaluator) == expected
