"""Input tables that `mlflow run` downloads, and the output that it writes."""

import json
import subprocess
import sys

import mlflow
import pandas as pd

from tests.support.artifacts import PROJECT_ROOT, read_artifact_table
from tests.support.datasets import make_mixed_table


def test_mlflow_run_records_the_given_uris_and_writes_output_for_the_caller(store):
    with mlflow.start_run() as source_run:
        mlflow.log_text(make_mixed_table(150).to_csv(index=False), "my rows.csv")
        mlflow.log_text(make_mixed_table(45, seed=1).to_csv(index=False), "checked.csv")
    uris = {
        "training": f"runs:/{source_run.info.run_id}/my rows.csv",
        "validation": f"runs:/{source_run.info.run_id}/checked.csv",
    }
    options = {"data": uris["training"], "validation_data": uris["validation"]}
    options |= {"output": "selected.csv", "effort": 0.1}
    command = [sys.executable, "-m", "mlflow", "run", PROJECT_ROOT, "--env-manager=local"]
    parameters = [f"-P{name}={value}" for name, value in options.items()]
    subprocess.run([*command, "-e", "select", *parameters], check=True)

    (run,) = store.search_runs([source_run.info.experiment_id], "tags.`isel.command` = 'select'")
    inputs = store.get_run(run.info.run_id).inputs.dataset_inputs
    assert {item.tags[0].value: json.loads(item.dataset.source)["uri"] for item in inputs} == uris
    selected_indices = read_artifact_table(run, "selection/selected_indices.csv")
    assert len(pd.read_csv("selected.csv")) == len(selected_indices)
