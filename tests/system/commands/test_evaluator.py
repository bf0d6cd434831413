"""The `isel` evaluator of `mlflow.models.evaluate`."""

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB

from tests.support.datasets import FAST_PARAMS, make_noisy_classification

FEATURE_NAMES = list("abcdef")


def evaluate_selection(model_uri, table, target="y", **config):
    result = mlflow.models.evaluate(
        model_uri,
        table,
        targets=target,
        model_type="classifier",
        evaluators="isel",
        evaluator_config={"select": True, "cv": 2, **FAST_PARAMS} | config,
    )
    return result.metrics


def get_interval_width(metrics):
    return metrics["isel_gain_high"] - metrics["isel_gain_low"]


@pytest.fixture(scope="module")
def table():
    X, y = make_noisy_classification(600, class_sep=1.5)
    return pd.DataFrame(np.sinh(X), columns=FEATURE_NAMES).assign(y=y)


@pytest.fixture
def model_uri(store, table):
    model = GaussianNB().fit(table[FEATURE_NAMES], table["y"])
    with mlflow.start_run():
        return mlflow.sklearn.log_model(model, name="model", pip_requirements=[]).model_uri


def test_default_evaluation_does_not_run_selection(model_uri, table):
    config = {"log_model_explainability": False}
    result = mlflow.models.evaluate(
        model_uri, table, targets="y", model_type="classifier", evaluator_config=config
    )
    assert "accuracy_score" in result.metrics
    assert "isel_gain" not in result.metrics


def test_gain_is_detected_and_logged(model_uri, table):
    metrics = evaluate_selection(model_uri, table)
    assert metrics["isel_helps"] == 1
    assert metrics["isel_after"] > metrics["isel_before"]
    assert mlflow.last_active_run().data.metrics["isel_gain"] == metrics["isel_gain"]


def test_duplicate_rows_do_not_narrow_the_interval(model_uri, table):
    original = evaluate_selection(model_uri, table)
    duplicated = evaluate_selection(model_uri, pd.concat([table] * 9, ignore_index=True))
    # Nine times as many independent rows would divide the width by three.
    assert get_interval_width(duplicated) > get_interval_width(original) / 2


def test_folds_respect_the_group_column(model_uri, table):
    groups = np.arange(len(table)) % 3
    # With as many folds as groups, each fold leaves out one group.
    expected_scores = cross_val_score(
        GaussianNB(), table[FEATURE_NAMES], table["y"], groups=groups, cv=LeaveOneGroupOut()
    )
    metrics = evaluate_selection(
        model_uri, table.assign(shop=groups), group="shop", judge="training", cv=3
    )
    assert metrics["isel_before"] == pytest.approx(expected_scores.mean())


def test_model_logged_by_this_package_is_evaluated_on_raw_rows(store, run_isel, table_path):
    run, _ = run_isel("select", data=table_path)
    metrics = evaluate_selection(run.data.tags["isel.model_uri"], pd.read_csv(table_path), "answer")
    assert metrics["isel_before"] > 0.6
    assert metrics["isel_after"] > metrics["isel_before"]


@pytest.mark.parametrize(("pos_label", "expected_class"), [(None, "fraud"), ("legit", "legit")])
def test_two_class_metric_scores_the_positive_class_with_weights(
    model_uri, table, pos_label, expected_class
):
    groups, weights = np.arange(len(table)) % 3, 1 + np.arange(len(table)) % 7
    labels = np.where((table["y"] == 1) & (table["a"] > table["a"].median()), "fraud", "legit")
    predicted = cross_val_predict(
        GaussianNB(),
        table[FEATURE_NAMES],
        labels,
        groups=groups,
        cv=LeaveOneGroupOut(),
        params={"sample_weight": weights},
    )
    metrics = evaluate_selection(
        model_uri,
        table.assign(y=labels, shop=groups),
        group="shop",
        scoring="recall",
        pos_label=pos_label,
        sample_weights=weights,
        effort=0.01,
        cv=3,
    )
    expected = recall_score(labels, predicted, pos_label=expected_class, sample_weight=weights)
    assert metrics["isel_before"] == pytest.approx(expected)
    assert mlflow.last_active_run().data.tags["isel.positive_class"] == expected_class
