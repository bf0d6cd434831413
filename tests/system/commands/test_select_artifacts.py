"""The artifacts, metrics and model that `isel select` logs, for one run per preset."""

import io
import re
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import mlflow
import numpy as np
import pytest
import xgboost
from sklearn.base import clone

from isel_mlflow.classifiers.preset_pipeline import make_preset_pipeline
from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.cli.main import main
from tests.support.artifacts import format_flags, read_artifact_table
from tests.support.datasets import FAST_PARAMS, make_mixed_table


@pytest.fixture(scope="module")
def table():
    table = make_mixed_table()
    table.loc[[0, 9], "answer"] = None
    table.insert(0, "id", [f"c{row_id}" for row_id in table.index])
    return table


@pytest.fixture(scope="module")
def features(table):
    return table.drop(columns=["id", "answer"]).astype({"visits": float})


@pytest.fixture(scope="module")
def working_directory(tmp_path_factory, empty_store, table):
    """The current directory, which contains the table, the store and the state directory."""
    directory = tmp_path_factory.mktemp("select")
    table.to_csv(directory / "table.csv", index=False)
    tracking_uri = f"sqlite:///{shutil.copy(empty_store, directory)}"
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(directory)
        monkeypatch.setenv("ISEL_HOME", str(directory / "state"))
        mlflow.set_tracking_uri(tracking_uri)
        experiment_id = mlflow.create_experiment("test", str(directory / "artifacts"))
        monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", experiment_id)
        yield directory


@pytest.fixture(
    scope="module", params=["naive_bayes", "logistic_regression", "decision_tree", "xgboost"]
)
def preset(request):
    return request.param


@pytest.fixture(scope="module")
def output(working_directory, preset):
    """The standard output of `isel select`."""
    flags = format_flags({"data": "table.csv", "classifier": preset} | FAST_PARAMS)
    with redirect_stdout(io.StringIO()) as stdout:
        assert main(["select", *flags]) == 0
    return stdout.getvalue()


@pytest.fixture(scope="module")
def run(output):
    return mlflow.last_active_run()


@pytest.fixture(scope="module")
def row_ids(run):
    """The row ids of "train", "test" and "selected"."""
    split = read_artifact_table(run, "selection/split.csv")
    selected = read_artifact_table(run, "selection/selected_indices.csv")
    return dict(list(split.groupby("part")["row"])) | {"selected": selected["row"]}


@pytest.fixture(scope="module")
def compute_accuracy(table, features, preset, row_ids):
    """A function that fits the preset on some row ids and scores it on others."""
    y = table["answer"] == "yes"
    pipeline = make_preset_pipeline(make_classifier(preset), features)
    X = pipeline[0].fit(features.loc[row_ids["train"]]).transform(features)

    def fit_and_score(fit_row_ids, score_row_ids):
        classifier = clone(pipeline[1]).fit(X[fit_row_ids], y[fit_row_ids])
        return classifier.score(X[score_row_ids], y[score_row_ids])

    return fit_and_score


@pytest.fixture(scope="module")
def pyfunc_model(run):
    return mlflow.pyfunc.load_model(run.data.tags["isel.model_uri"])


def test_finished_run_leaves_no_staging_directory(run, working_directory):
    assert run.info.status == "FINISHED"
    assert not list((working_directory / "state/runs").iterdir())


def test_output_reports_target_excluded_rows_and_scores(run, output):
    metrics = run.data.metrics
    assert "the target is 'answer'" in output
    assert "Left out 2 rows: no label" in output
    scores = re.search(r"([\d.]+) for the baseline, ([\d.]+) for the selection", output).groups()
    expected_scores = [metrics["test_before"], metrics["test_after"]]
    assert list(map(float, scores)) == pytest.approx(expected_scores, abs=5e-4)


def test_split_lists_the_labelled_rows(run, table):
    split = read_artifact_table(run, "selection/split.csv")
    assert split["row"].tolist() == table.index[table["answer"].notna()].tolist()


def test_column_accuracies_are_reproducible(run, row_ids, compute_accuracy):
    columns = read_artifact_table(run, "selection/columns.csv")
    expected = [
        compute_accuracy(np.array(text.split(), int), row_ids["train"]) for text in columns["rows"]
    ]
    assert columns["accuracy"].tolist() == pytest.approx(expected)


def test_logged_metrics_are_reproducible(run, row_ids, compute_accuracy):
    metrics = run.data.metrics
    train, test, selected = row_ids["train"], row_ids["test"], row_ids["selected"]
    assert metrics["test_before"] == pytest.approx(compute_accuracy(train, test))
    assert metrics["test_after"] == pytest.approx(compute_accuracy(selected, test))
    assert metrics["kept_share"] == len(selected) / len(train)


def test_row_tables_agree_with_selected_indices(run, row_ids):
    selected_rows = read_artifact_table(run, "selection/selected_rows.csv")
    diagnostics = read_artifact_table(run, "selection/rows.csv")
    assert selected_rows["id"].tolist() == [f"c{row_id}" for row_id in row_ids["selected"]]
    assert diagnostics.query("kept")["row"].tolist() == row_ids["selected"].tolist()


def test_duals_belong_to_training_rows_and_sum_to_master_value(run, row_ids):
    duals = read_artifact_table(run, "selection/duals.csv")
    history = mlflow.MlflowClient().get_metric_history(run.info.run_id, "master_value")
    expected = duals.groupby("iteration")["dual"].sum().to_dict()
    assert set(duals["row"]) <= set(row_ids["train"])
    assert {point.step: point.value for point in history} == pytest.approx(expected)


def test_dataset_input_digest_matches_data_hash(run):
    assert run.data.params["data_hash"].startswith(run.inputs.dataset_inputs[0].dataset.digest)


def test_logged_model_reproduces_its_test_score(run, pyfunc_model, table, row_ids):
    test_rows = table.loc[row_ids["test"]]
    accuracy = np.mean(pyfunc_model.predict(test_rows) == test_rows["answer"])
    assert accuracy == pytest.approx(run.data.metrics["test_shipped"])


def test_input_example_can_be_scored(pyfunc_model):
    assert len(pyfunc_model.predict(pyfunc_model.input_example)) == 3


def test_input_example_contains_no_row_of_the_table(pyfunc_model, table):
    identifying_features = ["income", "debt"]
    example = pyfunc_model.input_example[identifying_features].astype(float)
    assert example.merge(table, on=identifying_features).empty


def test_sklearn_and_pyfunc_flavors_agree(run, pyfunc_model, table, features, row_ids):
    pipeline = mlflow.sklearn.load_model(run.data.tags["isel.model_uri"])
    sklearn_predictions = pipeline.predict(features.loc[row_ids["test"]]).astype(str)
    expected = pyfunc_model.predict(table.loc[row_ids["test"]]) == "yes"
    assert np.isin(sklearn_predictions, ["1", "yes"]).tolist() == expected.tolist()


def test_model_requires_xgboost_only_if_used_and_never_this_package(run, preset):
    requirements_path = mlflow.pyfunc.get_model_dependencies(run.data.tags["isel.model_uri"])
    requirements = Path(requirements_path).read_text()
    assert (f"xgboost=={xgboost.__version__}" in requirements.split()) == (preset == "xgboost")
    assert "xgboost-cpu" not in requirements
    assert "isel" not in requirements
