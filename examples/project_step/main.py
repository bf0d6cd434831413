"""A project of three steps, of which the second is `select`.

mlflow run examples/project_step --env-manager local
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.entities import Run

PROJECT = str(Path(__file__).resolve().parent)
ISEL = str(Path(__file__).resolve().parents[2])  # or the project's git URL


def run_step(project: str, entry_point: str, **parameters: object) -> Run:
    """Run a step as a child of the active run, and return it when it has finished."""
    # Without env_manager, a nested step would build a conda environment.
    step = mlflow.run(project, entry_point, parameters=parameters, env_manager="local")
    return mlflow.get_run(step.run_id)


with mlflow.start_run(), TemporaryDirectory() as output_directory:
    prepared = run_step(PROJECT, "prepare")
    tables_uri = f"runs:/{prepared.info.run_id}"
    model_uri = prepared.data.tags["model_uri"]
    selected_path = str(Path(output_directory, "selected.csv"))
    run_step(
        ISEL,
        "select",
        data=f"{tables_uri}/train.csv",
        validation_data=f"{tables_uri}/validation.csv",
        target="churned",
        sample_weight="revenue",
        classifier=model_uri,
        effort=0.2,
        output=selected_path,
    )
    test_uri = f"{tables_uri}/test.csv"
    run_step(PROJECT, "train", data=selected_path, model_uri=model_uri, test_data=test_uri)
