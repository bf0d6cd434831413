"""Fixtures shared by the unit, integration and system tests."""

import os
import sys

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# `mlflow run` starts the first `python` on the PATH, which must be this interpreter.
os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])

import shutil
from contextlib import chdir

import pytest
lazy import mlflow

from tests.support.artifacts import format_flags
from tests.support.datasets import FAST_PARAMS, make_mixed_table
from tests.support.processes import start_tracking_server
from tests.support.stored import extract_release_0_4_0
lazy from isel_mlflow.cli.main import main

SEARCH_COMMANDS = ("main", "select", "tune", "study")


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """The path of a SQLite store to copy, because creating MLflow's tables takes seconds."""
    path = tmp_path_factory.mktemp("template") / "mlflow.db"
    # The default experiment's artifact location is the working directory at creation.
    with chdir(path.parent):
        mlflow.MlflowClient(f"sqlite:///{path}").search_experiments()
    return path


def _configure_tracking(monkeypatch, uri, working_directory):
    monkeypatch.chdir(working_directory)
    monkeypatch.setenv("ISEL_HOME", str(working_directory / "state"))
    mlflow.set_tracking_uri(uri)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)


@pytest.fixture
def store(tmp_path, empty_store, monkeypatch):
    """The client of a SQLite store in the working directory."""
    _configure_tracking(monkeypatch, f"sqlite:///{shutil.copy(empty_store, tmp_path)}", tmp_path)
    client = mlflow.MlflowClient()
    experiment_id = client.create_experiment("test", str(tmp_path / "artifacts"))
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", experiment_id)
    return client


@pytest.fixture(scope="module")
def server_uri(tmp_path_factory, empty_store):
    """The URI of an `mlflow server` on loopback."""
    directory = tmp_path_factory.mktemp("server")
    shutil.copy(empty_store, directory)
    with start_tracking_server(directory) as (uri, _):
        yield uri


@pytest.fixture
def server(server_uri, tmp_path, monkeypatch):
    """The client of the server at `server_uri`."""
    _configure_tracking(monkeypatch, server_uri, tmp_path)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")
    return mlflow.MlflowClient()


@pytest.fixture
def release_0_4_0(tmp_path):
    """A directory with the runs, models, study and estimators that release 0.4.0 stored."""
    return extract_release_0_4_0(tmp_path / "release_0_4_0")


@pytest.fixture
def table_path(tmp_path):
    """A CSV file of `make_mixed_table()`, with a space in its name."""
    path = tmp_path / "my table.csv"
    make_mixed_table().to_csv(path, index=False)
    return path


@pytest.fixture
def run_isel(capsys):
    """A function that runs a command in this process and returns its run and its output.

    The output is stdout if `expected_status` is 0, and stderr otherwise.
    """

    def run_command(command, expected_status=0, **options):
        if command in SEARCH_COMMANDS:
            options.setdefault("effort", FAST_PARAMS["effort"])
        status = main([command, *format_flags(options)])
        captured = capsys.readouterr()
        assert status == expected_status, captured.err
        return mlflow.last_active_run(), captured.err if expected_status else captured.out

    return run_command
