"""What a logged model offers to MLflow's own APIs, and what it does not disclose."""

import shutil
from pathlib import Path
from zipfile import ZipFile

import mlflow
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from isel_mlflow.cli.main import main
from isel_mlflow.tracking.models import load_model
from tests.support.artifacts import format_flags
from tests.support.datasets import make_mixed_table

NO_SEARCH = {"judge": "training", "max_iterations": 0, "refine": False}
UNIQUE_VALUES = (b"Zanzibar", b"quixotic")


@pytest.fixture(scope="module")
def table():
    table = make_mixed_table(200)
    table["region"] = np.where(table["answer"] == "yes", 10, 20) + np.arange(len(table)) % 12
    table["note"] = np.where(table["income"] > 1, "good client", "poor client")
    table.loc[0, ["town", "note"]] = "Zanzibar", "quixotic quixotic " * 200
    table.loc[1, ["town", "note"]] = "zanzibar.", "client"
    return table


@pytest.fixture(scope="module")
def trained(tmp_path_factory, empty_store, table):
    """A run that refits XGBoost on all rows of `table`."""
    directory = tmp_path_factory.mktemp("logged_model")
    uri = f"sqlite:///{shutil.copy(empty_store, directory)}"
    table.to_csv(directory / "table.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        patch.setenv("MLFLOW_TRACKING_URI", uri)
        mlflow.set_tracking_uri(uri)
        patch.setenv("MLFLOW_EXPERIMENT_ID", mlflow.create_experiment("logged", str(directory)))
        options = {"data": "table.csv", "target": "answer", "categorical": "region", "text": "note"}
        options |= {"classifier": "xgboost", "classifier_params": '{"n_estimators": 5}'}
        assert (
            main(["main", *format_flags(options | NO_SEARCH | {"refit": True, "trials": 0})]) == 0
        )
        yield mlflow.last_active_run()


@pytest.fixture(scope="module")
def model_uri(trained):
    return trained.data.tags["isel.model_uri"]


def read_all_bytes(directory):
    contents = []
    for path in filter(Path.is_file, directory.rglob("*")):
        contents.append(path.read_bytes())
        if path.suffix == ".skops":
            with ZipFile(path) as archive:
                contents += map(archive.read, archive.namelist())
    return b"".join(contents)


def test_model_is_found_by_the_metrics_and_parameters_of_its_run(trained):
    (entity,) = mlflow.search_logged_models(
        [trained.info.experiment_id],
        "metrics.test_after > 0 AND params.classifier = 'xgboost'",
        output_format="list",
    )
    assert {metric.key: metric.value for metric in entity.metrics} == trained.data.metrics
    assert entity.params == trained.data.params
    assert len(mlflow.MlflowClient().get_metric_history(trained.info.run_id, "test_after")) == 1


def test_sklearn_flavor_gives_the_pyfunc_output_on_raw_rows(model_uri, table):
    pipeline, pyfunc = mlflow.sklearn.load_model(model_uri), mlflow.pyfunc.load_model(model_uri)
    expected = load_model(model_uri).model
    assert pipeline.predict(table).tolist() == expected.predict(table).tolist()
    assert pyfunc.predict(table).tolist() == expected.predict(table).tolist()
    expected_proba = expected.predict(table, {"probabilities": True})
    np.testing.assert_array_equal(pipeline.predict_proba(table), expected_proba)
    np.testing.assert_array_equal(pyfunc.predict(table, {"probabilities": True}), expected_proba)


def test_mlflow_evaluate_scores_the_probabilities(model_uri, table):
    config = {"log_model_explainability": False, "pos_label": "yes"}
    with mlflow.start_run():
        result = mlflow.models.evaluate(
            model_uri, table, targets="answer", model_type="classifier", evaluator_config=config
        )
    proba = load_model(model_uri).model.predict(table, {"probabilities": True})
    assert result.metrics["roc_auc"] == pytest.approx(roc_auc_score(table["answer"], proba[:, 1]))
    assert "log_loss" in result.metrics


@pytest.mark.parametrize("secret", [*UNIQUE_VALUES, b"data_hash"])
def test_model_files_contain_no_unique_value_and_no_fingerprint(model_uri, secret):
    directory = Path(mlflow.artifacts.download_artifacts(model_uri))
    assert secret not in read_all_bytes(directory)
    assert not list(directory.rglob("*.npz"))


def test_fingerprints_come_from_the_run(model_uri, table):
    logged_model = load_model(model_uri)
    assert len(logged_model.fingerprint.row_ids) == len(table)
    assert len(logged_model.pre_refit_model.fingerprint.row_ids) < len(table)
