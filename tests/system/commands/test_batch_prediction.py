"""The output file of the `predict` command."""

from pathlib import Path

import mlflow
import pandas as pd
import pytest

from tests.support.datasets import make_mixed_table

NEW_ROWS = make_mixed_table(3, seed=1).drop(columns="answer")


@pytest.fixture
def run(store, run_isel, table_path):
    return run_isel("select", data=table_path, max_iterations=0)[0]


@pytest.fixture
def predict_options(run):
    return {"run_id": run.info.run_id, "data": "new.csv", "output": "output.csv"}


def test_predictions_are_keyed_by_verbatim_ids_or_row_numbers(run, run_isel, predict_options):
    NEW_ROWS.assign(key=["007", "=SUM(1)", "-é"]).iloc[:, ::-1].to_csv("new.csv", index=False)
    model = mlflow.pyfunc.load_model(run.data.tags["isel.model_uri"])

    run_isel("predict", id="key", **predict_options)
    output = pd.read_csv("output.csv", dtype={"key": str})
    assert output["key"].tolist() == ["007", "'=SUM(1)", "-é"]
    assert output["prediction"].tolist() == model.predict(NEW_ROWS).tolist()

    run_isel("predict", **predict_options)
    assert pd.read_csv("output.csv")["row"].tolist() == [0, 1, 2]


def test_failed_prediction_leaves_an_existing_output_unchanged(run_isel, predict_options):
    output_path = Path(predict_options["output"])
    output_path.write_text("previous output")
    NEW_ROWS.assign(debt=["1", "much", "2"]).to_csv("new.csv", index=False)
    for overrides, expected_message in [
        ({}, "'debt'"),
        ({"output": "new.csv"}, "output must differ from data"),
        ({"model_name": "model"}, "either"),
        ({"run_id": "", "model_name": "model"}, "no champion"),
        ({"run_id": "", "model_name": "model", "version": 4}, "no version 4"),
    ]:
        _, error = run_isel("predict", expected_status=2, **predict_options | overrides)
        assert expected_message in error
        assert output_path.read_text() == "previous output"
