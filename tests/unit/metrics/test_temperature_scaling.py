"""Temperature scaling recovers known parameters."""

import numpy as np
import pytest

from isel_mlflow.metrics.temperature_scaling import TemperatureScaling, fit_temperature_scaling


@pytest.mark.parametrize("use_log_loss", [False, True])
@pytest.mark.parametrize("inverse_temperature", [1e-3, 0.3, 20])
def test_fit_recovers_probabilities_at_any_temperature(inverse_temperature, use_log_loss):
    true_logits = 3 * np.random.default_rng(0).normal(size=(500, 4))
    expected = TemperatureScaling(1, np.array([1, 0, -2, 0])).transform_logits(true_logits)
    logits = true_logits / inverse_temperature
    scaling = fit_temperature_scaling(logits, expected, use_log_loss=use_log_loss)
    assert scaling.transform_logits(logits) == pytest.approx(expected, abs=0.01)
