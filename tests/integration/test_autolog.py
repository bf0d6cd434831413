"""The estimators inside a user's own MLflow code."""

from unittest.mock import Mock

import mlflow
import numpy as np
import pandas as pd
import pytest
import skops.io
from imblearn.pipeline import make_pipeline
from sklearn.naive_bayes import GaussianNB

import isel_mlflow
from isel_mlflow import InstanceSelector, SelectedClassifier
from isel_mlflow.tracking.runs import Run
from tests.support.artifacts import read_artifact_table
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset, make_noisy_classification


@pytest.fixture
def isel_autolog(store):
    isel_mlflow.autolog()
    yield
    isel_mlflow.autolog(disable=True)


@pytest.fixture
def sklearn_autolog(store, monkeypatch):
    # Inferring a model's requirements would start a subprocess.
    monkeypatch.setattr(mlflow.models, "infer_pip_requirements", lambda *_, **__: [])
    mlflow.sklearn.autolog()
    yield
    mlflow.sklearn.autolog(disable=True)


def make_selection_pipeline():
    return make_pipeline(InstanceSelector(GaussianNB(), **FAST_PARAMS), GaussianNB())


def test_selector_in_a_pipeline_is_logged_as_a_nested_run(store, isel_autolog):
    X, y = make_noisy_classification()
    with mlflow.start_run() as parent_run:
        selector = make_selection_pipeline().fit(np.sinh(X), y)[0]
        assert mlflow.active_run().info.run_id == parent_run.info.run_id
    query = f"tags.mlflow.parentRunId = '{parent_run.info.run_id}'"
    (run,) = store.search_runs([parent_run.info.experiment_id], query)
    selected_indices = read_artifact_table(run, "selection/selected_indices.csv")
    assert selected_indices["row"].tolist() == selector.sample_indices_.tolist()
    columns = read_artifact_table(run, "selection/columns.csv")
    assert columns["rows"].tolist() == selector.columns_["rows"].tolist()
    assert run.data.params["effort"] == "0.1"
    assert "master_value" in run.data.metrics


def test_logging_failure_does_not_fail_the_fit(isel_autolog, monkeypatch, caplog):
    monkeypatch.setattr(Run, "log_batch", Mock(side_effect=ConnectionError("unreachable")))
    selector = InstanceSelector(**FAST_PARAMS).fit(*make_noisy_classification())
    assert len(selector.sample_indices_) > 0
    assert mlflow.active_run() is None
    assert "not logged: ConnectionError" in caplog.text


def test_tuning_is_logged(isel_autolog):
    model = SelectedClassifier(trials=2, **FAST_PARAMS).fit(*make_noisy_classification(100))
    run = mlflow.last_active_run()
    assert read_artifact_table(run, "tuning/trials.csv")["chosen"].equals(model.trials_["chosen"])
    assert run.data.params["tuned_column_budget"] == str(model.best_params_["column_budget"])


def test_sklearn_autolog_logs_one_classifier_that_accepts_raw_rows(store, sklearn_autolog):
    X, y = make_mixed_dataset(150)
    model = SelectedClassifier("decision_tree", trials=2, **FAST_PARAMS).fit(X, y)
    assert len(model.rows_) == len(y)  # computing `rows_` fits models, which must not be logged
    experiment_ids = [mlflow.last_active_run().info.experiment_id]
    (logged_model,) = store.search_logged_models(experiment_ids)
    (run,) = store.search_runs(experiment_ids)
    predictions = mlflow.pyfunc.load_model(logged_model.model_uri).predict(X)
    np.testing.assert_array_equal(predictions, model.predict(X))
    assert run.data.metrics["training_accuracy_score"] == pytest.approx(model.score(X, y))


def test_sklearn_autolog_logs_one_model_for_a_selection_pipeline(store, sklearn_autolog):
    make_selection_pipeline().fit(*make_noisy_classification())
    experiment_ids = [mlflow.last_active_run().info.experiment_id]
    assert len(store.search_logged_models(experiment_ids)) == 1


def test_classifier_round_trips_through_log_model_in_skops_format(store):
    X, y = make_mixed_dataset(150)
    model = SelectedClassifier("decision_tree", trials=2, **FAST_PARAMS).fit(X, y)
    trusted_types = skops.io.get_untrusted_types(data=skops.io.dumps(model))
    package_types = [name for name in trusted_types if name.startswith("isel")]
    assert package_types == ["isel_mlflow.estimators.SelectedClassifier"]
    with mlflow.start_run():
        info = mlflow.sklearn.log_model(
            model, name="model", skops_trusted_types=trusted_types, pip_requirements=[]
        )
    loaded = mlflow.sklearn.load_model(info.model_uri)
    assert info.flavors["sklearn"]["serialization_format"] == "skops"
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    pd.testing.assert_frame_equal(loaded.columns_, model.columns_, check_exact=True)
    pd.testing.assert_frame_equal(loaded.trials_, model.trials_, check_exact=True)
