"""Invalid input and interruption of a run."""

import signal

import mlflow
import pytest

from isel_mlflow.artifacts import checkpoints
from isel_mlflow.cli.stages.preflight import SAMPLE_ROWS_PER_CLASS
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from tests.support.artifacts import read_artifact_table
from tests.support.datasets import make_mixed_table
from tests.support.processes import find_free_port


@pytest.fixture
def default_sigint_handler():
    """Install Python's SIGINT handler; a shell starts background jobs with SIGINT ignored."""
    inherited_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited_handler)


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM], ids=lambda item: item.name)
def test_interrupted_run_logs_its_search_and_prints_the_resume_command(
    store, run_isel, table_path, monkeypatch, default_sigint_handler, stop_signal
):
    def save_and_interrupt(directory, iteration, save_checkpoint=checkpoints.save_checkpoint):
        save_checkpoint(directory, iteration)
        if iteration.number == 2:
            signal.raise_signal(stop_signal)

    monkeypatch.setattr(checkpoints, "save_checkpoint", save_and_interrupt)
    options = {"effort": 1, "max_iterations": 25, "candidates": 1, "restarts": 100}
    run, message = run_isel("select", expected_status=130, data=table_path, **options)
    assert run.info.status == "KILLED"
    assert f"isel resume --run-id {run.info.run_id}" in message
    for name in ("columns", "duals"):
        assert read_artifact_table(run, f"selection/{name}.csv")["iteration"].max() == 1


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"target": "anser"}, "'anser'"),
        ({"data": "nowhere.csv"}, "nowhere.csv"),
        ({"data": "one.csv"}, "one class"),
        ({"data": "runs:/0123/t.csv"}, "runs:/0123/t.csv"),
        ({"formulation": "both"}, "formulation must be one of packing, single"),
        ({"seed": "x"}, "seed must be an integer"),
        ({"column_budget": "1"}, "column_budget"),
        ({"classifier": "bayes"}, "classifier must be one of"),
        ({"metric": "[[0,1]"}, "metric must be"),
    ],
    ids=str,
)
def test_invalid_input_prints_one_line_and_fails_the_run(
    store, run_isel, table_path, options, expected
):
    make_mixed_table().assign(answer="yes").to_csv("one.csv", index=False)
    run, message = run_isel("select", expected_status=2, **{"data": table_path} | options)
    assert expected in message
    assert len(message.splitlines()) == 1
    assert run.info.status == "FAILED"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"classifier_params": '{"depth": 4}'}, "depth"),
        ({"classifier_params": '{"var_smoothing": "much"}'}, "var_smoothing"),
        ({"classifier_params": '{"priors": [0.2, 0.3, 0.5]}'}, "priors"),
        ({"classifier": "xgboost", "classifier_params": '{"max_depth": -3}'}, "max_depth"),
        ({"classifier": "nearest_neighbours", "classifier_params": '{"n_neighbors": 999}'}, "999"),
        ({"classifier": "sklearn.naive_bayes.MultinomialNB"}, "Negative values"),
        ({"teacher": "sklearn.naive_bayes.MultinomialNB"}, "teacher='sklearn"),
        ({"teacher": "oracle"}, "oracle"),
        ({"protect": "maybe"}, "maybe"),
    ],
    ids=str,
)
def test_invalid_estimator_is_rejected_before_any_row_is_logged(
    store, run_isel, table_path, tmp_path, options, expected
):
    run, message = run_isel("main", expected_status=2, data=table_path, **options)
    assert expected in message
    assert "resume" not in message
    assert len(message.splitlines()) == 1
    assert [artifact.path for artifact in store.list_artifacts(run.info.run_id)] == ["job.json"]
    assert not list(tmp_path.glob("state/runs/*"))


def test_parameter_that_fails_only_on_the_preflight_sample_is_used(store, run_isel, table_path):
    neighbour_count = 2 * SAMPLE_ROWS_PER_CLASS + 1  # one more than a two-class sample has
    run, _ = run_isel(
        "select",
        data=table_path,
        classifier="nearest_neighbours",
        classifier_params=f'{{"n_neighbors": {neighbour_count}}}',
        judge="training",
        max_iterations=0,
    )
    model = mlflow.sklearn.load_model(run.data.tags["isel.model_uri"])
    assert unwrap_classifier(model[-1]).n_neighbors == neighbour_count


def test_storage_password_is_redacted_from_messages_parameters_and_files(
    store, run_isel, table_path, tmp_path
):
    storage = f"postgresql+psycopg://me:hunter2@127.0.0.1:{find_free_port()}/db"
    run, message = run_isel("tune", expected_status=2, data=table_path, storage=storage)
    assert "me:***@" in message
    assert "hunter2" not in message
    assert "me:***@" in run.data.params["storage"]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if b"hunter2" in path.read_bytes()] == []
