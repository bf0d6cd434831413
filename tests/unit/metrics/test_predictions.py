"""The dummy baseline, and the alignment of predictions to a larger set of classes."""

import numpy as np
import pytest

from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.metrics.predictions import align_predictions, fit_dummy_baseline


@pytest.mark.parametrize(
    ("scoring", "expected_class", "expected_score"),
    [("accuracy", 0, 0.8), ([[0, 1], [9, 0]], 1, -0.8)],
)
def test_dummy_baseline_predicts_the_best_class_for_the_metric(
    scoring, expected_class, expected_score
):
    metric = make_metric(scoring, np.arange(2))
    predictions = fit_dummy_baseline(metric, np.array([0, 0, 0, 0, 1]))
    assert predictions.predicted.tolist() == [expected_class] * 5
    assert predictions.score(metric) == pytest.approx(expected_score)


def test_class_absent_from_training_gets_probability_zero():
    predictions = align_predictions(
        classes=np.array(["a", "b", "c"]),
        labels=np.array(["b", "c"]),
        training_classes=np.array(["a", "c"]),
        predicted=np.array([0, 1]),
        proba=np.array([[0.9, 0.1], [0.3, 0.7]]),
    )
    assert predictions.y.tolist() == [1, 2]
    assert predictions.predicted.tolist() == [0, 2]
    assert predictions.proba.tolist() == [[0.9, 0, 0.1], [0.3, 0, 0.7]]
