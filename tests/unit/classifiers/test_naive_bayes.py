"""Calibration of `GaussianNB`."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.naive_bayes import GaussianNB

from isel_mlflow.classifiers.naive_bayes import rescale_naive_bayes
from isel_mlflow.metrics.temperature_scaling import TemperatureScaling
from tests.support.datasets import make_noisy_classification


def test_rescaled_model_has_scaled_logits():
    X, y = make_noisy_classification(class_count=3)
    model, offsets = GaussianNB().fit(X, y), np.array([0.3, -1, 0])
    expected = softmax(0.2 * model.predict_joint_log_proba(X) + offsets, axis=1)
    rescaled = rescale_naive_bayes(model, TemperatureScaling(0.2, offsets))
    assert rescaled.predict_proba(X) == pytest.approx(expected)


def test_rescaling_returns_none_if_a_prior_underflows():
    model = GaussianNB().fit(*make_noisy_classification())
    assert rescale_naive_bayes(model, TemperatureScaling(1.0, np.array([0, 1000.0]))) is None
