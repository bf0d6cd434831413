"""Argument parsing, including the quoting that `mlflow run` applies on each platform."""

import shlex
import subprocess

import mslex
import pytest
from mlflow.projects.utils import load_project
from mlflow.utils import string_utils

from isel_mlflow.cli.command_specs import COMMAND_SPECS, CommandConfig
from isel_mlflow.cli.parser import parse_arguments
from isel_mlflow.config import TUNABLE_OPTIONS
from tests.support.artifacts import PROJECT_ROOT

COMMAND_PREFIX_LENGTH = len(["python", "-m", "isel_mlflow"])


@pytest.fixture(params=["posix", "windows"])
def parse_entry_point(request, monkeypatch):
    """A function that returns the raw options after MLflow's quoting and the shell's parsing."""
    is_windows = request.param == "windows"
    monkeypatch.setattr(string_utils, "is_windows", lambda: is_windows)

    def parse_parameters(command, parameters):
        entry_point = load_project(PROJECT_ROOT).get_entry_point(command)
        command_line = entry_point.compute_command(parameters, None)
        if is_windows:
            # MLflow passes ["cmd", "/c", command_line] to Popen, and cmd strips the outer quotes.
            arguments = mslex.split(subprocess.list2cmdline([command_line])[1:-1])
        else:
            arguments = shlex.split(command_line)
        _, raw_options = parse_arguments(arguments[COMMAND_PREFIX_LENGTH:])
        return raw_options

    return parse_parameters


def test_parameters_survive_mlflow_quoting(parse_entry_point):
    parameters = {
        "data": r"C:\Users\Zoë\my data (1) é\credit.csv",
        "test_data": "C:\\held out\\",
        "target": "-5%",
        "ignore": "first name,age",
        "classifier_params": "{'criterion': 'gini', 'max_depth': 4}",
        "metric": "[[0, 1], [5, 0]]",
    }
    raw_options = parse_entry_point("main", parameters)
    assert CommandConfig.from_raw_options(raw_options) == CommandConfig.from_raw_options(parameters)


def test_entry_point_leaves_tunable_options_unset(parse_entry_point):
    assert set(TUNABLE_OPTIONS).isdisjoint(parse_entry_point("main", {}))


@pytest.mark.parametrize("command", COMMAND_SPECS)
def test_entry_point_has_the_declared_defaults(parse_entry_point, command):
    raw_options = parse_entry_point(command, {})
    assert CommandConfig.from_raw_options(raw_options) == CommandConfig.from_raw_options({})


def test_literal_quotes_are_preserved():
    assert parse_arguments(["main", '--ignore="a, b"']) == ("main", {"ignore": '"a, b"'})


def test_boolean_flag_without_value_is_true():
    assert parse_arguments(["main", "--refit"]) == ("main", {"refit": "true"})
