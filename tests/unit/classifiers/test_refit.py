"""Behaviour of `RefitEvaluator` beyond the `MoveEvaluator` contract."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from isel_mlflow.classifiers.refit import RefitEvaluator
from tests.support.move_evaluation import POOL_INDICES, make_problem_and_objective


@pytest.fixture
def evaluator():
    evaluator = RefitEvaluator(*make_problem_and_objective(LogisticRegression()), POOL_INDICES)
    evaluator.reset(np.ones(len(POOL_INDICES), bool))
    return evaluator


def test_failed_fit_is_rejected_and_recorded(evaluator):
    remove_class_move = np.flatnonzero(evaluator.y == 0)
    assert evaluator.evaluate_move(remove_class_move) == -np.inf
    assert len(evaluator.fit_errors) == 1


def test_predictions_and_error_probability_follow_applied_move(evaluator):
    initial_predictions = evaluator.predictions
    assert len(evaluator.error_probability) == len(POOL_INDICES)
    flipped_indices = np.arange(200)
    evaluator.evaluate_move(flipped_indices)
    evaluator.apply_move(flipped_indices)

    X, y = evaluator.problem.X[POOL_INDICES[200:]], evaluator.problem.y[POOL_INDICES[200:]]
    model = LogisticRegression().fit(X, y)
    expected_predictions = model.predict(evaluator.objective.validation_set.X)
    assert (expected_predictions != initial_predictions).any()
    np.testing.assert_array_equal(evaluator.predictions, expected_predictions)
    assert evaluator.error_probability == pytest.approx(np.abs(y - model.predict_proba(X)[:, 1]))
