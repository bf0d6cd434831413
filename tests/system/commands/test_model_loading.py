"""What the commands say about a model's content, and which stored models they refuse to load."""

import os
import shutil
from pathlib import Path

import mlflow
import pandas as pd
import pytest
import skops.io
from sklearn.preprocessing import FunctionTransformer

from isel_mlflow.model_selection.wrappers import unwrap_classifier
from isel_mlflow.tracking.models import load_model

NO_SEARCH = {"judge": "training", "max_iterations": 0, "refine": False}


@pytest.fixture
def run_select(store, run_isel, table_path):
    return lambda **options: run_isel("select", data=table_path, **NO_SEARCH, **options)


def test_model_loads_without_a_fingerprint_if_its_run_lost_it(run_select):
    run, _ = run_select()
    shutil.rmtree(Path(run.info.artifact_uri, "fingerprint"))
    assert load_model(run.data.tags["isel.model_uri"]).fingerprint is None


def test_output_says_that_nearest_neighbours_stores_rows(run_select):
    _, output = run_select(classifier="nearest_neighbours")
    assert "contains training rows, which KNeighborsClassifier needs" in output


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_stored_model_is_refused_if_code_execution_is_off(
    run_select, run_isel, table_path, monkeypatch, command
):
    monkeypatch.setenv("MLFLOW_ALLOW_MODEL_CODE_EXECUTION", "false")
    run, _ = run_select()
    options = {"data": table_path, "output": "scores.csv"} if command == "predict" else {}
    _, message = run_isel(command, expected_status=2, run_id=run.info.run_id, **options)
    assert "MLFLOW_ALLOW_MODEL_CODE_EXECUTION is false" in message


def test_model_with_a_foreign_function_is_refused(run_select, store, run_isel, table_path):
    run, _ = run_select()
    model_id = run.data.tags["isel.model_uri"].removeprefix("models:/")
    model_path = Path(store.get_logged_model(model_id).artifact_location, "model.skops")
    skops.io.dump(FunctionTransformer(os.getcwd), model_path)
    options = {"run_id": run.info.run_id, "data": table_path, "output": "scores.csv"}
    _, message = run_isel("predict", expected_status=2, **options)
    assert "getcwd" in message


def test_json_keys_of_class_weight_match_integer_labels(run_select, table_path):
    table = pd.read_csv(table_path)
    table.assign(answer=table["answer"].eq("yes").astype(int)).to_csv(table_path, index=False)
    params = '{"class_weight": {"0": 1, "1": 5}}'
    run, _ = run_select(classifier="logistic_regression", classifier_params=params)
    classifier = mlflow.sklearn.load_model(run.data.tags["isel.model_uri"])[-1]
    assert unwrap_classifier(classifier).class_weight == {0: 1, 1: 5}
