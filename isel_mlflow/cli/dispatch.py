"""Opens the run that a command needs, calls the command's handler and prints the result."""

import os
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from isel_mlflow.artifacts import paths
from isel_mlflow.cli.command_specs import COMMAND_SPECS, OPTIONS, CommandConfig, RunMode
from isel_mlflow.cli.console import print_status
from isel_mlflow.cli.input_tables import TABLE_OPTIONS
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.run_lifecycle import reopen_run, start_run
from isel_mlflow.exceptions import InputError
from isel_mlflow.parallel import Executor
from isel_mlflow.tracking.links import (
    format_report_link,
    format_report_location,
    format_ui_instructions,
)
from isel_mlflow.tracking.markdown import escape_markdown
lazy from isel_mlflow.artifacts.summary import load_summary
lazy from isel_mlflow.cli.stages.preflight import validate_estimators  # imports the whole solver
lazy from isel_mlflow.tracking.models import copy_run_data_to_model


def execute_command(command: str, raw_options: dict[str, str]) -> None:
    """Run `command` with the options as the user typed them, and print its output."""
    spec = COMMAND_SPECS[command]
    raw_options = _resolve_output_path(_drop_placeholder_paths(raw_options))
    for name in spec.required_options:
        if name not in raw_options:
            raise InputError(f"`{command}` requires {OPTIONS[name].flag}.")

    if spec.run_mode is RunMode.NONE:
        lines = load_command_handler(command)(CommandConfig.from_raw_options(raw_options))
    else:
        open_run = start_run if spec.run_mode is RunMode.NEW else reopen_run
        with open_run(command, raw_options) as context:
            lines = execute_in_run(context)
    for line in lines:
        print_status(line)


def load_command_handler(command: str) -> Callable[..., list[str]]:
    """Import the handler on demand, since Optuna, matplotlib and SHAP are slow to import."""
    return resolve_name(f"isel_mlflow.cli.commands.{command}:run_{command}")


def execute_in_run(context: RunContext) -> list[str]:
    """Call the handler of an open run, and append its output to the run's description."""
    run, training_config = context.run, context.config.training
    with Executor(training_config.n_jobs, training_config.scheduler) as executor:
        if "classifier" in COMMAND_SPECS[context.command].option_names:
            validate_estimators(context)
        lines = load_command_handler(context.command)(context, executor)
    if context.artifacts.exists(paths.SUMMARY):
        copy_run_data_to_model(run, load_summary(context.artifacts).model_uri)
    paragraphs = [escape_markdown(line) for line in lines]
    if context.artifacts.exists(paths.REPORT):
        paragraphs.append(format_report_link(run))
        lines = [*lines, format_report_location(run)]
    run.append_description(paragraphs)
    return [*lines, format_ui_instructions(run)]


def _drop_placeholder_paths(raw_options: dict[str, str]) -> dict[str, str]:
    """Drop the empty directory that `mlflow run` substitutes for an unset path parameter."""
    if "MLFLOW_RUN_ID" not in os.environ:
        return raw_options
    return {
        name: text
        for name, text in raw_options.items()
        if not (name in TABLE_OPTIONS and _is_empty_directory(text))
    }


def _is_empty_directory(path: str) -> bool:
    return os.path.isdir(path) and not os.listdir(path)


def _resolve_output_path(raw_options: dict[str, str]) -> dict[str, str]:
    """Make `output` absolute, relative to `output_folder`."""
    if "output" not in raw_options:
        return raw_options
    output_directory = Path(raw_options.get("output_folder", ".")).absolute()
    output_path = output_directory / Path(raw_options["output"]).expanduser()
    return raw_options | {"output": str(output_path)}
