"""`metric` and `positive_label` are resolved once, and stored with the run."""

import json

import mlflow
import pytest

from isel_mlflow.cli.run_lifecycle import get_staging_directory, reopen_run, resume_run, start_run
from tests.support.artifacts import download_artifact
from tests.support.datasets import make_mixed_table
from tests.support.stored import restore_registered_model


def write_table(path, fraud_count, row_count=200, seed=0):
    labels = ["fraud"] * fraud_count + ["legit"] * (row_count - fraud_count)
    make_mixed_table(row_count, seed).assign(answer=labels).to_csv(path, index=False)
    return path


def resolve_scoring(command, **raw_options):
    with start_run(command, raw_options) as context:
        return context.scoring, context.pos_label


@pytest.mark.parametrize(
    ("fraud_count", "options", "expected"),
    [
        (80, {}, ("accuracy", None)),
        (20, {}, ("class_balance_accuracy", None)),
        (20, {"metric": "accuracy"}, ("accuracy", None)),
        (20, {"metric": "recall"}, ("recall", "fraud")),
        (20, {"metric": "recall", "positive_label": "Legit"}, ("recall", "legit")),
    ],
)
def test_defaults_follow_the_class_counts(store, fraud_count, options, expected):
    path = write_table("data.csv", fraud_count)
    assert resolve_scoring("select", data=path, **options) == expected


def test_auto_metric_follows_the_validation_rows(store):
    tables = {
        "data": write_table("data.csv", 100),
        "validation_data": write_table("v.csv", 20, seed=1),
    }
    assert resolve_scoring("select", **tables) == ("class_balance_accuracy", None)


def test_positive_label_that_is_no_class_is_rejected(store, run_isel):
    _, error = run_isel("select", 2, data=write_table("data.csv", 20), positive_label="spam")
    assert "positive_label must name a class of the target ('fraud', 'legit')" in error


def test_next_run_inherits_the_logged_metric_and_class_of_the_champion(store, run_isel):
    path = "data.csv"
    make_mixed_table(200).to_csv(path, index=False)
    run, output = run_isel("select", data=path, metric="f1", positive_label="no")
    assert "The metric is f1, for the class 'no'." in output
    assert run.data.params["metric_used"] == "f1"
    assert json.loads(download_artifact(run, "job.json").read_text())["pos_label"] == "no"
    store.create_registered_model("isel-data")
    store.create_model_version("isel-data", run.data.tags["isel.model_uri"], run.info.run_id)
    store.set_registered_model_alias("isel-data", "champion", 1)
    assert resolve_scoring("main", data=path) == ("f1", "no")


def test_interrupted_format_2_run_without_a_metric_resumes_with_accuracy(store):
    job = {"format": 2, "command": "select", "options": {"data": write_table("data.csv", 20)}}
    with mlflow.start_run() as run:
        get_staging_directory(run.info.run_id).write_json("job.json", job)
    with resume_run(run.info.run_id) as context:
        assert context.scoring == "accuracy"


def test_format_2_run_keeps_its_positive_class(store, release_0_4_0):
    restore_registered_model(store, "churn", release_0_4_0 / "models/churn")
    run_id = store.get_model_version("churn", 1).run_id
    with reopen_run("promote", {"run_id": run_id}) as context:
        assert context.pos_label == context.dataset.classes[-1]
