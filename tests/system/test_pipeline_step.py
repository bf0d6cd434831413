"""The user's own Pipelines, through `mlflow run` and `mlflow models serve`."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import requests

from isel_mlflow.tracking.models import load_model
from tests.support.artifacts import PROJECT_ROOT
from tests.support.processes import (
    LOOPBACK_HOST,
    find_free_port,
    is_listening,
    start_python,
    wait_until,
)
from tests.support.user_project import write_user_project

MLFLOW_RUN = [sys.executable, "-m", "mlflow", "run", "--env-manager=local"]


@pytest.mark.parametrize("function", ["make_custom", "make_text"])
def test_pipeline_from_the_callers_directory_is_served_without_it(store, tmp_path, function):
    table = write_user_project(tmp_path)
    options = ["data=table.csv", f"classifier=shop.models:{function}", "effort=0.1"]
    parameters = [f"-P{option}" for option in options]
    subprocess.run([*MLFLOW_RUN, PROJECT_ROOT, "-e", "select", *parameters], check=True)
    shutil.rmtree(tmp_path / "shop")
    (run,) = store.search_runs([store.get_experiment_by_name("test").experiment_id])
    model_uri = run.data.tags["isel.model_uri"]
    model = load_model(model_uri).model

    port = find_free_port()
    url = f"http://{LOOPBACK_HOST}:{port}/invocations"
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    flags = ["-m", model_uri, "--port", port, "--env-manager", "local"]
    with start_python("-m", "mlflow", "models", "serve", *flags):
        wait_until(lambda: is_listening(port))
        csv_response = requests.post(
            url, table.to_csv(index=False), headers={"Content-Type": "text/csv"}
        )
        json_response = requests.post(
            url, json={"dataframe_records": records, "params": {"probabilities": True}}
        )
    assert csv_response.json()["predictions"] == model.predict(table).tolist()
    np.testing.assert_allclose(
        json_response.json()["predictions"], model.predict(table, {"probabilities": True})
    )
