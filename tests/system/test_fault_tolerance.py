"""Crashes, server outages, concurrent runs and memory limits, with real processes."""

import shutil
import subprocess
import sys
lazy import resource

import mlflow
import pytest
from pandas.testing import assert_frame_equal

from isel_mlflow.tracking.registry import get_aliases
from isel_mlflow.tracking.state import get_state_directory
from tests.support.artifacts import format_flags, read_artifact_table
from tests.support.processes import (
    find_free_port,
    kill_process_group,
    start_python,
    start_tracking_server,
    wait_until,
)

ITERATION_COUNT = 8
SEARCH_OPTIONS = {"effort": 1, "max_iterations": ITERATION_COUNT, "candidates": 1, "restarts": 100}
MEMORY_LIMIT_BYTES = 2**31

# The command line, except that it blocks on stdin after saving the checkpoint of iteration 2.
BLOCKING_CLI_SCRIPT = """
import sys
from isel_mlflow.artifacts import checkpoints
from isel_mlflow.cli.main import run_cli

def save_and_block(directory, iteration, save_checkpoint=checkpoints.save_checkpoint):
    save_checkpoint(directory, iteration)
    if iteration.number == 2:
        sys.stdin.read()

checkpoints.save_checkpoint = save_and_block
run_cli()
"""


def start_isel(command, options, **popen_options):
    arguments = ["-m", "isel_mlflow", command, *format_flags(options)]
    return start_python(*arguments, stderr=subprocess.PIPE, text=True, **popen_options)


def start_blocking_select(table_path):
    arguments = ["-c", BLOCKING_CLI_SCRIPT, "select", f"--data={table_path}"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    return start_python(*arguments, *format_flags(SEARCH_OPTIONS), text=True, **pipes)


def wait_until_blocked(tmp_path):
    """Return the run id once the checkpoint of iteration 2 exists."""
    checkpoint_path = wait_until(lambda: next(tmp_path.glob("state/runs/*/checkpoint/2.npz"), None))
    return checkpoint_path.parents[1].name


def test_run_resumes_to_the_same_result_only_after_its_process_dies(
    store, run_isel, table_path, tmp_path
):
    uninterrupted_run, _ = run_isel("select", data=table_path, **SEARCH_OPTIONS)
    with start_blocking_select(table_path):
        run_id = wait_until_blocked(tmp_path)
        _, message = run_isel("resume", expected_status=2, run_id=run_id)
        assert "still running" in message
        assert "To resume" not in message
        assert store.get_run(run_id).info.status == "RUNNING"
    table_path.unlink()

    run, _ = run_isel("resume", run_id=run_id)
    assert run.info.run_id == run_id
    assert run.info.status == "FINISHED"
    for name in ("columns", "duals", "selected_indices"):
        path = f"selection/{name}.csv"
        expected = read_artifact_table(uninterrupted_run, path)
        assert_frame_equal(read_artifact_table(run, path), expected, check_exact=True)
    steps = sorted(point.step for point in store.get_metric_history(run_id, "master_value"))
    assert steps == list(range(ITERATION_COUNT + 1))
    assert not list(tmp_path.glob(f"state/**/*{run_id}*"))


def test_run_resumes_after_a_server_outage(
    run_isel, table_path, tmp_path, empty_store, monkeypatch
):
    port = find_free_port()
    shutil.copy(empty_store, tmp_path)
    monkeypatch.setenv("ISEL_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")
    with start_tracking_server(tmp_path, port) as (uri, server_process):
        mlflow.set_tracking_uri(uri)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri.replace("//", "//me:hunter2@"))
        with start_blocking_select(table_path) as process:
            run_id = wait_until_blocked(tmp_path)
            kill_process_group(server_process)
            _, message = process.communicate(timeout=60)  # closes stdin, which unblocks it
    assert process.returncode == 1
    assert f"isel resume --run-id {run_id}" in message
    assert "hunter2" not in message

    with start_tracking_server(tmp_path, port):
        run, _ = run_isel("resume", run_id=run_id)
        columns = read_artifact_table(run, "selection/columns.csv")
    assert run.info.status == "FINISHED"
    assert columns["iteration"].max() == ITERATION_COUNT


def test_concurrent_runs_create_one_store_in_a_non_ascii_directory(
    table_path, tmp_path, monkeypatch
):
    working_directory = tmp_path / "my data (1) é"
    working_directory.mkdir()
    monkeypatch.chdir(working_directory)
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_ID"):
        monkeypatch.delenv(name, raising=False)
    options = {"data": table_path, "trials": 2, "effort": 0.1, "model_name": "m"}
    with start_isel("main", options) as first, start_isel("main", options) as second:
        messages = [process.communicate(timeout=300)[1] for process in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), messages
    mlflow.set_tracking_uri(None)
    assert get_aliases("m") == {"champion": "1", "challenger": "2"}
    assert (get_state_directory() / "optuna.db").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")
def test_oversized_table_is_rejected_within_the_memory_limit(store, tmp_path):
    (tmp_path / "wide.csv").write_text((",".join(["1"] * 60_000) + "\n") * 300)

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))

    with start_isel("select", {"data": "wide.csv"}, preexec_fn=limit_memory) as process:
        _, message = process.communicate(timeout=120)
    assert "50,000 features" in message
    assert process.returncode == 2
