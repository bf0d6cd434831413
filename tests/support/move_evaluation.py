"""Problems, objectives and random move sequences for testing move evaluators."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.objective.objective import Objective
from isel_mlflow.objective.penalties import SecondaryMetricPenalty
from isel_mlflow.objective.validation_set import ValidationSet
from isel_mlflow.problem import Problem
from tests.support.datasets import make_noisy_classification

TRAINING_ROW_COUNT = 300
VALIDATION_SAMPLE_COUNT = 1000
POOL_INDICES = np.arange(20, TRAINING_ROW_COUNT)  # offset, so pool and row indices differ
LABEL_SMOOTHING = 0.2
ALL_FEATURES = slice(None)
FIRST_FEATURE = slice(1)
RANKING_METRICS = ["roc_auc", "average_precision"]
PROBABILITY_METRICS = [*RANKING_METRICS, "log_loss", "brier"]
DECISION_METRICS = [
    "accuracy",
    "balanced_accuracy",
    "class_balance_accuracy",
    "f1_macro",
    "mcc",
    "cost",
]


def make_logistic_regression(l2_penalty, **params):
    """Return a `LogisticRegression` with `l2_penalty` under any supported scikit-learn."""
    if "alpha" in LogisticRegression().get_params():
        return LogisticRegression(alpha=l2_penalty, **params)
    return LogisticRegression(C=1 / l2_penalty, **params)


def make_problem_and_objective(estimator, class_count=2, scoring="accuracy", features=ALL_FEATURES):
    """Return a problem, and an objective on held-out weighted samples with soft labels."""
    X, y = make_noisy_classification(TRAINING_ROW_COUNT + VALIDATION_SAMPLE_COUNT, class_count)
    X = X[:, features] + 2  # a non-zero mean exercises centring
    rng = np.random.default_rng(0)
    if scoring == "cost":
        scoring = (1 - np.eye(class_count)) * rng.uniform(0.5, 1.5, class_count)
    metric = make_metric(scoring, np.arange(class_count))
    one_hot = np.eye(class_count)[y[TRAINING_ROW_COUNT:]]
    validation_set = ValidationSet(
        X=X[TRAINING_ROW_COUNT:],
        soft_labels=(1 - LABEL_SMOOTHING) * one_hot + LABEL_SMOOTHING / class_count,
        sample_weight=rng.uniform(0.5, 2, VALIDATION_SAMPLE_COUNT),
        uniform_draws=rng.random(VALIDATION_SAMPLE_COUNT),
        class_proportions=one_hot.mean(0),
    )
    problem = Problem(estimator, X[:TRAINING_ROW_COUNT], y[:TRAINING_ROW_COUNT], metric)
    return problem, Objective(validation_set, metric)


def add_violated_bound(objective):
    """Return `objective` with a bound on the secondary metric that every classifier violates."""
    return replace(objective, penalties=(SecondaryMetricPenalty(lower_bound=1.0),))


def compute_exact_value(problem, objective, row_indices):
    """Return the real estimator's objective value, without the row count penalty."""
    fitted = problem.fit(row_indices)
    score = objective.compute_unpenalized_score(problem, fitted)
    return objective.compute_value(score, fitted.leaf_count, row_count=0)


def run_random_moves(evaluator, move_count):
    """Evaluate moves of one to three rows and apply half of them; return (row indices, value)s."""
    rng, pool_indices = np.random.default_rng(1), evaluator.pool_indices
    selected_mask = rng.random(len(pool_indices)) < 0.6
    results = [(pool_indices[selected_mask], evaluator.reset(selected_mask))]
    for move_index in range(move_count):
        flipped_indices = rng.choice(len(pool_indices), 1 + move_index % 3, replace=False)
        proposed_mask = selected_mask.copy()
        proposed_mask[flipped_indices] ^= True
        results.append((pool_indices[proposed_mask], evaluator.evaluate_move(flipped_indices)))
        if rng.random() < 0.5:
            evaluator.apply_move(flipped_indices)
            selected_mask = proposed_mask
        np.testing.assert_array_equal(evaluator.selected_mask, selected_mask)
    return results


def compute_value_errors(evaluator, move_count):
    """Return the absolute error of `evaluator` against the real estimator over random moves."""
    errors = [
        value - compute_exact_value(evaluator.problem, evaluator.objective, row_indices)
        for row_indices, value in run_random_moves(evaluator, move_count)
    ]
    return np.abs(errors)
