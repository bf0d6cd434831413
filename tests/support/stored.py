"""Runs and registries that earlier releases stored."""

import json
import re
import shutil

lazy import mlflow

from tests.support.artifacts import PROJECT_ROOT
from tests.support.datasets import make_mixed_table

STORED_DIRECTORY = PROJECT_ROOT / "tests/stored"
STORED_ROW_COUNT = 240


def make_stored_table(seed=0):
    """Return the table on which the stored versions of the model "customers" were trained."""
    ids = [f"c{index}" for index in range(STORED_ROW_COUNT)]
    return make_mixed_table(STORED_ROW_COUNT, seed).assign(id=ids)


def extract_release_0_4_0(directory):
    """Unpack what release 0.4.0 stored, with scikit-learn 1.9.1, into `directory`.

    - `models/<name>`: the input of `restore_registered_model`, the training data, new data, and
      each version's `predictions.csv` for the new data. Every version is a `main` run, without
      the report and the plots that no command reads back.
      "customers" has an id column, and its version 2 is tuned and refitted. "churn" has text
      labels and is scored by average precision. "rates" is a decision tree trained from a workbook
      with percent-formatted cells.
    - `study`: the Optuna storage of that tuning, and its trials.
    - `estimators`: a classifier and a selector, fitted on `make_mixed_dataset(150)`, in pickle and
      skops format, with their attributes and the predictions for `make_mixed_dataset(20, seed=1)`.
    """
    shutil.unpack_archive(STORED_DIRECTORY / "release_0_4_0.zip", directory)
    return directory


def restore_registry(store, directory):
    """Register the two champions of release 0.2.0 as "customers", and return their records."""
    shutil.unpack_archive(STORED_DIRECTORY / "registry_1.zip", directory)
    return restore_registered_model(store, "customers", directory)


def restore_registered_model(store, name, directory):
    """Register the versions in `directory`, with their runs, and return their records.

    `directory` holds `registry.json`, and `<version>/run` and `<version>/model` for each version.
    """
    manifest = json.loads((directory / "registry.json").read_text())
    store.create_registered_model(name)
    for version, record in enumerate(manifest["versions"], 1):
        run_id, model_uri = _restore_run(store, directory / str(version))
        store.create_model_version(name, model_uri, run_id, record["tags"])
    for alias, version in manifest["aliases"].items():
        store.set_registered_model_alias(name, alias, version)
    return manifest["versions"]


def _restore_run(store, directory):
    """Log a stored run and its model, and return the new run id and model URI."""
    with mlflow.start_run() as run:
        run_id = run.info.run_id
    model = store.create_logged_model(run.info.experiment_id, source_run_id=run_id)
    store.log_model_artifacts(model.model_id, str(directory / "model"))
    summary_path = directory / "run/selection/summary.json"
    summary_path.write_text(re.sub(r"models:/m-\w+", model.model_uri, summary_path.read_text()))
    store.log_artifacts(run_id, str(directory / "run"))
    return run_id, model.model_uri
