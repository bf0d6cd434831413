"""Metrics agree with scikit-learn and with worked examples."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics

from isel_mlflow.exceptions import InputError
from isel_mlflow.metrics.metric import make_metric, restrict_scoring


@pytest.mark.parametrize(
    ("confusion_matrix", "expected"),
    [([[0, 74], [0, 702]], 0.4523), ([[18, 56], [59, 643]], 0.5749)],
)
def test_class_balance_accuracy_matches_worked_example(confusion_matrix, expected):
    metric = make_metric("class_balance_accuracy", np.arange(2))
    score = metric.score_confusion_matrix(np.array(confusion_matrix))
    assert score == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("accuracy", metrics.accuracy_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("f1_macro", partial(metrics.f1_score, average="macro")),
        ("mcc", metrics.matthews_corrcoef),
        ("precision_macro", partial(metrics.precision_score, average="macro")),
    ],
)
def test_decision_metric_matches_scikit_learn(name, reference):
    rng = np.random.default_rng(0)
    y, predicted = rng.integers(3, size=(2, 60))
    sample_weight = rng.random(60)
    metric = make_metric(name, np.arange(3))
    score = metric.score_predictions(y, predicted, np.eye(3)[predicted], sample_weight)
    assert score == pytest.approx(reference(y, predicted, sample_weight=sample_weight))


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "log_loss", "brier"])
@pytest.mark.parametrize("class_count", [2, 4])
def test_probability_metric_matches_scikit_learn(class_count, name):
    rng = np.random.default_rng(0)
    y, sample_weight = rng.integers(class_count, size=80), rng.random(80)
    votes = rng.integers(1, 4, (80, class_count))  # few distinct values, so many ties
    proba = votes / votes.sum(1, keepdims=True)
    y_true, y_score = (y, proba[:, 1]) if class_count == 2 else (np.eye(class_count)[y], proba)
    options = {"sample_weight": sample_weight}
    expected = {
        "roc_auc": metrics.roc_auc_score(y_true, y_score, **options),
        "average_precision": metrics.average_precision_score(y_true, y_score, **options),
        "log_loss": -metrics.log_loss(y, proba, **options),
        "brier": -metrics.brier_score_loss(y, y_score, **options),
    }
    score = make_metric(name, np.arange(class_count)).score_predictions(y, y, proba, sample_weight)
    assert score == pytest.approx(expected[name])


def test_scorer_receives_predicted_classes_not_argmax_of_probabilities():
    y, predicted = np.array([0, 1, 1, 1]), np.array([0, 1, 1, 0])
    proba = np.tile([0.7, 0.3], (4, 1))
    assert make_metric("recall", np.arange(2)).score_predictions(y, predicted, proba) == 2 / 3


def test_cost_matrix_rows_are_true_classes():
    metric = make_metric([[0, 1], [10, 0]], np.arange(2))
    assert metric.score_confusion_matrix(np.array([[5, 3], [2, 0]])) == pytest.approx(-2.3)


def test_restricted_cost_matrix_omits_absent_classes():
    costs = [[0, 1, 2], [3, 0, 4], [5, 6, 0]]
    restricted = restrict_scoring(costs, np.array(["a", "b", "c"]), np.array(["a", "c"]))
    assert restricted.tolist() == [[0, 2], [5, 0]]


def test_unknown_metric_name_raises():
    with pytest.raises(InputError, match="Unknown metric 'acuracy'"):
        make_metric("acuracy", np.arange(2))


@pytest.mark.parametrize("costs", [[[0, 1]], [[0, 0], [0, 0]], [[0, "a"], [1, 0]]])
def test_invalid_cost_matrix_raises(costs):
    with pytest.raises(InputError, match="cost matrix must be 2 by 2"):
        make_metric(costs, np.arange(2))
