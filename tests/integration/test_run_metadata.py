"""The name, description and child runs of an MLflow run."""

from pathlib import Path

from isel_mlflow.cli import dispatch
from isel_mlflow.tracking.runs import start_run


def stub_command_handler(monkeypatch, handler):
    monkeypatch.setattr(dispatch, "load_command_handler", lambda command: handler)


def test_run_has_a_name_a_description_and_a_report_link(store, run_isel, table_path, monkeypatch):
    def write_report(context, executor):
        context.artifacts.write_bytes("report.html", b"the report")
        context.run.upload_artifacts(context.artifacts, "report.html")
        return ["Selection helped.", "Never predicted: [a](b) <i>."]

    stub_command_handler(monkeypatch, write_report)
    run, output = run_isel("select", data=table_path, classifier="decision_tree")
    assert run.info.run_name == "my table: decision_tree"
    page = f"#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"
    assert run.data.tags["mlflow.note.content"].split("\n\n") == [
        "Selection helped.",
        "Never predicted: &#91;a&#93;(b) &#60;i&#62;.",
        f"[Open the report]({page}/artifacts/report.html)",
    ]
    report_path = output.splitlines()[-2].removeprefix("The report: ")
    assert Path(report_path).read_text() == "the report"


def test_user_defined_run_name_is_preserved(store, run_isel, table_path, monkeypatch):
    stub_command_handler(monkeypatch, lambda context, executor: [])
    experiment_id = store.get_experiment_by_name("test").experiment_id
    run_id = store.create_run(experiment_id, run_name="credit-model-2").info.run_id
    monkeypatch.setenv("MLFLOW_RUN_ID", run_id)  # as `mlflow run --run-name` does
    run, _ = run_isel("select", data=table_path)
    assert run.info.run_id == run_id
    assert run.info.run_name == "credit-model-2"


def test_child_run_has_the_given_time_range_and_status(store):
    with start_run() as run:
        run.log_child_run(
            "trial 1", {"C": 2}, {"score": 0.5}, time_range=(1000.0, 1012.5), status="FAILED"
        )
    assert run.get_child_run_names() == {"trial 1"}
    info = store.get_run(run.get_child_run("trial 1").id).info
    assert (info.start_time, info.end_time) == (1_000_000, 1_012_500)
    assert info.status == "FAILED"
