"""Dispatch of a command to its handler."""

import shlex

import pytest
from mlflow.projects.utils import load_project

from isel_mlflow.cli import dispatch
from isel_mlflow.cli.command_specs import COMMAND_SPECS
from isel_mlflow.cli.main import main
from tests.support.artifacts import PROJECT_ROOT


@pytest.mark.parametrize("command", COMMAND_SPECS)
def test_every_command_has_a_handler(command):
    assert dispatch.load_command_handler(command).__name__ == f"run_{command}"


def test_missing_required_option_is_named(capsys):
    assert main(["predict", "--model-name=m", "--data=new.csv"]) == 2
    assert capsys.readouterr().err == "error: `predict` requires --output.\n"


def test_relative_output_under_mlflow_run_resolves_to_caller_directory(
    monkeypatch, tmp_path, capsys
):
    caller_directory, download_directory = tmp_path / "caller", tmp_path / "downloads"
    caller_directory.mkdir()
    download_directory.mkdir()
    (caller_directory / "new.csv").touch()
    monkeypatch.chdir(caller_directory)
    entry_point = load_project(PROJECT_ROOT).get_entry_point("predict")
    parameters = {"data": "new.csv", "output": "scores.csv"}
    command_line = entry_point.compute_command(parameters, download_directory)
    arguments = shlex.split(command_line.removeprefix("python -m isel_mlflow"))

    def report_output_path(config):
        return [config.output.output]

    monkeypatch.chdir(PROJECT_ROOT)
    monkeypatch.setattr(dispatch, "load_command_handler", lambda command: report_output_path)
    assert main(arguments) == 0
    assert capsys.readouterr().out == f"{caller_directory / 'scores.csv'}\n"
