"""What earlier releases stored still opens.

`stored/format_1` is a `main` run of release 0.1.0, interrupted after iteration 2.
`extract_release_0_4_0` describes the other fixtures.
"""

import json
import pickle
import shutil

import mlflow
import numpy as np
import optuna
import pandas as pd
import pytest
import skops.io

from isel_mlflow.cli.run_lifecycle import get_staging_directory
from isel_mlflow.tracking.registry import get_aliases
from tests.support.artifacts import download_artifact, read_artifact_table
from tests.support.datasets import make_mixed_dataset, make_mixed_table
from tests.support.stored import STORED_DIRECTORY, restore_registered_model

STORED_VERSIONS = [("customers", 1), ("customers", 2), ("churn", 1), ("rates", 1)]

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def read_json(path):
    return json.loads(path.read_text())


@pytest.fixture
def restore_model(store, release_0_4_0):
    def restore_versions(name):
        directory = release_0_4_0 / "models" / name
        restore_registered_model(store, name, directory)
        return directory

    return restore_versions


@pytest.fixture(params=["pickle", "skops"])
def load_estimator(request, release_0_4_0):
    def load_with_record(name):
        path = release_0_4_0 / f"estimators/{name}.{request.param}"
        if request.param == "pickle":
            estimator = pickle.loads(path.read_bytes())
        else:
            estimator = skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
        return estimator, read_json(path.with_suffix(".json"))

    return load_with_record


def test_interrupted_format_1_run_restarts_its_search_and_finishes(store, run_isel):
    stored_run = STORED_DIRECTORY / "format_1"
    with mlflow.start_run() as interrupted_run:
        run_id = interrupted_run.info.run_id
        shutil.copytree(stored_run, get_staging_directory(run_id).root)
    run, _ = run_isel("resume", run_id=run_id)
    assert run.info.status == "FINISHED"
    expected_split = pd.read_csv(stored_run / "selection/split.csv")
    pd.testing.assert_frame_equal(read_artifact_table(run, "selection/split.csv"), expected_split)
    assert read_artifact_table(run, "selection/columns.csv")["iteration"].min() == 0
    model = mlflow.pyfunc.load_model(run.data.tags["isel.model_uri"])
    assert set(model.predict(make_mixed_dataset(50)[0])) == {"no", "yes"}


@pytest.mark.parametrize(("name", "version"), STORED_VERSIONS)
def test_model_reproduces_its_recorded_predictions(restore_model, run_isel, name, version):
    directory = restore_model(name)
    data_path = directory / read_json(directory / "registry.json")["new_data"]
    run_isel("predict", data=data_path, model_name=name, version=version, output="scored.csv")
    expected = pd.read_csv(directory / f"{version}/predictions.csv")
    pd.testing.assert_frame_equal(pd.read_csv("scored.csv"), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("name", "version"), STORED_VERSIONS[1:])
def test_run_is_explained_again(store, restore_model, run_isel, name, version):
    run_directory = restore_model(name) / f"{version}/run"
    run = store.get_run(store.get_model_version(name, version).run_id)
    run_isel("explain", run_id=run.info.run_id)
    report = download_artifact(run, "report.html").read_text()
    test_score = read_json(run_directory / "selection/summary.json")["metrics"]["test_after"]
    assert f"{test_score:.4f}" in report


def test_registry_rolls_back_to_the_first_champion(restore_model, run_isel):
    restore_model("customers")
    assert get_aliases("customers") == {"champion": "2"}
    run_isel("rollback", model_name="customers")
    assert get_aliases("customers") == {"champion": "1"}


def test_champion_is_not_tested_on_the_ids_it_was_trained_on(restore_model, run_isel):
    directory = restore_model("customers")
    # The same ids with other feature values: only the stored id hashes can match these rows.
    ids = pd.read_csv(directory / "customers.csv")["id"]
    make_mixed_table(len(ids), seed=2).assign(id=ids).to_csv("customers.csv", index=False)
    run, _ = run_isel("select", data="customers.csv", target="answer")
    _, output = run_isel("promote", run_id=run.info.run_id, model_name="customers")
    champion_rows = pd.read_parquet(directory / "2/run/data/labels.parquet")
    is_new_to_champion = champion_rows["part"] == "test"
    is_test = read_artifact_table(run, "selection/split.csv")["part"] == "test"
    assert f"on the {(is_new_to_champion & is_test).sum()} test rows" in output
    assert "the champion, version 2 before its refit" in output


def test_study_is_intact_after_tuning_in_the_same_storage(store, run_isel, release_0_4_0):
    storage = f"sqlite:///{release_0_4_0}/study/optuna.db"
    data_path = release_0_4_0 / "models/churn/churn.csv"
    run, _ = run_isel("tune", data=data_path, target="answer", trials=2, storage=storage)
    assert len(read_artifact_table(run, "tuning/trials.csv")) == 2
    expected = read_json(release_0_4_0 / "study/study.json")
    trials = [
        {"value": trial.value, "params": trial.params, "user_attrs": trial.user_attrs}
        for trial in optuna.load_study(study_name=expected["name"], storage=storage).trials
    ]
    np.testing.assert_equal(trials, expected["trials"])


@pytest.mark.parametrize("name", ["classifier", "selector"])
def test_estimator_keeps_its_parameters_and_fitted_attributes(load_estimator, name):
    estimator, expected = load_estimator(name)
    params = json.loads(json.dumps(estimator.get_params(deep=False)))
    assert {key: params[key] for key in expected["params"]} == expected["params"]
    assert [key for key in expected["attributes"] if not hasattr(estimator, key)] == []
    assert estimator.sample_indices_.tolist() == expected["sample_indices"]
    for attribute, expected_csv in expected["tables"].items():
        table_csv = getattr(estimator, attribute).to_csv(index=False)
        assert table_csv.splitlines() == expected_csv.splitlines()


def test_classifier_reproduces_its_recorded_predictions(load_estimator):
    classifier, expected = load_estimator("classifier")
    X, _ = make_mixed_dataset(20, seed=1)
    assert classifier.predict(X).tolist() == expected["predictions"]
    np.testing.assert_allclose(classifier.predict_proba(X), expected["probabilities"], atol=1e-9)
