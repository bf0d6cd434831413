"""The command, the estimator, the pyfunc model and the scoring server parse cells identically."""

import json
from pathlib import Path

import mlflow
import numpy as np
import pytest
import requests

from isel_mlflow import SelectedClassifier
from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.models import load_pipeline
from tests.support.artifacts import download_artifact, read_artifact_table
from tests.support.datasets import FAST_PARAMS
from tests.support.formatted_cells import (
    EXPECTED_KINDS,
    NUMERIC_FEATURES,
    format_values,
    generate_values,
    get_feature_kinds,
)
from tests.support.processes import find_free_port, is_listening, start_python, wait_until

pytestmark = pytest.mark.filterwarnings("ignore:.*ticket")

SINGLE_ROW_REQUEST_COUNT = 10


def post_request(port, body, content_type):
    with requests.Session() as session:
        session.trust_env = False  # a proxy must not receive loopback requests
        url = f"http://127.0.0.1:{port}/invocations"
        return session.post(url, body.encode(), headers={"Content-Type": content_type}, timeout=60)


def post_json(port, rows):
    payload = {"dataframe_split": json.loads(rows.to_json(orient="split", index=False))}
    return post_request(port, json.dumps(payload), "application/json")


def post_csv(port, rows):
    return post_request(port, rows.to_csv(index=False), "text/csv")


def load_selection_model(run):
    """Load the model of the selected rows, which is a run artifact unless it is the final model."""
    directory = download_artifact(run, "") / paths.SELECTION_MODEL_DIRECTORY
    if not directory.exists():
        directory = Path(mlflow.artifacts.download_artifacts(run.data.tags["isel.model_uri"]))
    return load_pipeline(ArtifactDirectory(directory))


def assert_estimator_matches_run(run, file_cells, y):
    train_ids = read_artifact_table(run, "selection/split.csv").query("part == 'train'")["row"]
    estimator = SelectedClassifier("naive_bayes", text=["note"], **FAST_PARAMS)
    estimator.fit(file_cells.loc[train_ids], y[train_ids])
    selection_model = load_selection_model(run)
    assert get_feature_kinds(estimator.features_) == EXPECTED_KINDS
    assert get_feature_kinds(selection_model.features) == EXPECTED_KINDS
    assert estimator.predict(file_cells).tolist() == selection_model.predict(file_cells).tolist()


def assert_server_predictions(port, inputs, expected):
    for rows in inputs:
        assert post_json(port, rows).json() == {"predictions": expected}
        assert post_csv(port, rows).json() == {"predictions": expected}
    for index in range(SINGLE_ROW_REQUEST_COUNT):
        assert post_csv(port, inputs[0].loc[[index]]).json() == {"predictions": [expected[index]]}


def assert_server_rejects_invalid_height(port, cells):
    for rows in (cells.assign(height="tall"), cells.drop(columns="height")):
        response = post_json(port, rows)
        assert response.status_code == 400
        assert "'height'" in response.text


@pytest.mark.parametrize(
    ("decimal_mark", "separator", "salary_format", "padding"),
    [(",", ";", "{:,.0f}", ""), (".", ",", "${:.0f}", " ")],
    ids=["decimal comma", "padded cells"],
)
def test_command_estimator_pyfunc_and_server_agree(
    store, run_isel, tmp_path, decimal_mark, separator, salary_format, padding
):
    values, y = generate_values(seed=1)
    cells = format_values(
        values, 2, decimal_mark, salary=salary_format, height="{:.1f}", member=("FALSE", "TRUE")
    )
    cells["joined"] = cells["joined"].str.replace(",", "")
    file_cells = (padding + cells).add_prefix(padding)
    file_cells.assign(answer=y).to_csv(tmp_path / "table.csv", index=False, sep=separator)
    run, _ = run_isel("select", data="table.csv", text="note", classifier="naive_bayes")
    assert_estimator_matches_run(run, file_cells, y)

    model_uri = run.data.tags["isel.model_uri"]
    model = mlflow.pyfunc.load_model(model_uri)
    pipeline = model.get_raw_model()
    # `values` are parsed already, so they bypass the pipeline's parser.
    expected = pipeline[-1].predict(pipeline["preprocessing"].transform(values)).tolist()
    assert np.mean(expected == y) > 0.8
    assert model.predict(file_cells).tolist() == expected
    assert model.predict(cells).tolist() == expected
    with pytest.raises(ValueError, match="'height' must be numeric: row 0 has 'tall'"):
        model.predict(cells.assign(height="tall"))

    inputs = [
        file_cells,
        cells,
        cells.assign(member=values["member"].astype(int)),
        cells.assign(**values[NUMERIC_FEATURES]),
    ]
    port = find_free_port()
    serve_flags = ["-m", model_uri, "--port", port, "--env-manager", "local"]
    with start_python("-m", "mlflow", "models", "serve", *serve_flags):
        wait_until(lambda: is_listening(port))
        assert_server_predictions(port, inputs, expected)
        assert_server_rejects_invalid_height(port, cells)
