"""Calibration uses the class proportions of the validation set."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.objective.calibration import calibrate_classifier
from isel_mlflow.objective.sources.training_labels import build_training_validation_set
from isel_mlflow.problem import Problem
from tests.support.datasets import make_noisy_classification


@pytest.fixture
def problem():
    X, y = make_noisy_classification()
    return Problem(LinearDiscriminantAnalysis(), X, y, make_metric("accuracy", np.arange(2)))


def test_mean_probability_follows_validation_class_proportions(problem):
    validation_set = replace(
        build_training_validation_set(problem),
        soft_labels=problem.baseline.predict_proba(problem.X),
        uniform_draws=np.random.default_rng(0).random(problem.n_rows),
        class_proportions=np.array([0.9, 0.1]),
    )
    calibrated = calibrate_classifier(problem, validation_set, problem.baseline)
    assert calibrated.predict_proba(problem.X)[:, 1].mean() < 0.2  # 0.5 in the training rows


def test_classifier_that_lacks_a_class_is_not_calibrated(problem):
    fitted = replace(problem.baseline, class_codes=np.array([0]))
    assert calibrate_classifier(problem, build_training_validation_set(problem), fitted) is fitted
