"""The parts of the label correction."""

import numpy as np
import pytest

from isel_mlflow.teacher.correction.gaussian_process import fit_gaussian_process
from isel_mlflow.teacher.correction.label_correction import compute_true_class_posterior
from isel_mlflow.teacher.correction.population import (
    estimate_class_proportions,
    estimate_density_ratios,
)


def test_leave_one_out_prediction_ignores_the_target_of_its_row():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40, 1))
    kernels = np.exp(-((points - points.T) ** 2))[None]
    targets = np.where(points > 0, [0.5, -0.5], [-0.5, 0.5])
    outlier_index = points.argmax()
    targets[outlier_index] *= -1
    process = fit_gaussian_process(kernels, targets)
    assert process.leave_one_out_predictions[outlier_index, 0] > 0
    assert (
        process.predict(kernels)[outlier_index, 0]
        < 0.9 * process.leave_one_out_predictions[outlier_index, 0]
    )


def test_posterior_moves_the_excess_of_a_label_to_the_class_that_lacks_it():
    proba, noisy_proba = np.tile([0.2, 0.7, 0.1], (2, 1)), np.tile([0.8, 0.1, 0.1], (2, 1))
    posterior = compute_true_class_posterior(proba, noisy_proba, np.array([0, 1]))
    np.testing.assert_allclose(posterior, [[0.25, 0.75, 0], [0, 1, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("validation_counts", "expected_proportion"), [([88, 12], 0.1), ([50, 50], 0.5)]
)
def test_class_proportions_leave_the_training_rows_only_beyond_sampling_noise(
    validation_counts, expected_proportion
):
    proportions = estimate_class_proportions(np.array(validation_counts), np.array([0.9, 0.1]))
    assert proportions[1] == pytest.approx(expected_proportion, abs=0.015)


def make_embeddings(validation_shift):
    embeddings = np.random.default_rng(0).normal(size=(1100, 4))
    is_validation = np.arange(1100) >= 1000
    embeddings[is_validation, 0] += validation_shift
    return embeddings, is_validation


def test_density_ratios_move_the_training_rows_to_the_validation_rows():
    embeddings, is_validation = make_embeddings(validation_shift=1)
    ratios = estimate_density_ratios(embeddings, is_validation, np.ones(1100), seed=0)
    mean = np.average(embeddings[~is_validation, 0], weights=ratios[~is_validation])
    assert mean == pytest.approx(1, abs=0.3)


def test_density_ratios_are_not_estimated_without_a_shift():
    assert estimate_density_ratios(*make_embeddings(0), np.ones(1100), seed=0) is None
