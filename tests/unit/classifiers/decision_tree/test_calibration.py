"""A leaf's calibrated probability, where the teacher and the leaf's rows disagree."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.classifiers.decision_tree.calibration import calibrate_decision_tree
from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.objective.calibration import CalibrationSet
from isel_mlflow.objective.validation_set import ValidationSet
from isel_mlflow.problem import Problem

TEACHER_PROBABILITY = 0.3
OBSERVED_RATES = [0.4, 0.2]


def compute_served_probabilities(rows_per_leaf, **problem_arguments):
    X = np.repeat([[0.0], [1.0]], rows_per_leaf, axis=0)
    y = np.concatenate([np.arange(rows_per_leaf) < rate * rows_per_leaf for rate in OBSERVED_RATES])
    metric = make_metric("accuracy", np.arange(2))
    problem = Problem(DecisionTreeClassifier(), X, y.astype(int), metric, **problem_arguments)
    proportions = np.array([1 - TEACHER_PROBABILITY, TEACHER_PROBABILITY])
    validation_set = ValidationSet(
        X=X,
        soft_labels=np.tile(proportions, (len(X), 1)),
        sample_weight=np.ones(len(X)),
        uniform_draws=np.ones(len(X)),
        class_proportions=proportions,
    )
    model = calibrate_decision_tree(problem.baseline.model, CalibrationSet(problem, validation_set))
    return model.predict_proba([[0], [1]])[:, 1]


def test_leaf_with_many_rows_serves_their_rate():
    assert compute_served_probabilities(250) == pytest.approx(OBSERVED_RATES, abs=0.01)


def test_leaf_with_few_rows_serves_the_teachers_probability():
    assert compute_served_probabilities(10) == pytest.approx([TEACHER_PROBABILITY] * 2, abs=0.01)


def test_training_labels_are_ignored_if_there_are_validation_rows():
    probabilities = compute_served_probabilities(250, validation_row_count=250)
    assert probabilities == pytest.approx([TEACHER_PROBABILITY, OBSERVED_RATES[1]], abs=0.01)
