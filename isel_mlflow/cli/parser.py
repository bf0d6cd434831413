"""The argument parser, generated from the command specifications."""

import argparse
import os
import re
from collections.abc import Sequence
from typing import NoReturn

import mslex

from isel_mlflow.cli.command_specs import COMMAND_SPECS
from isel_mlflow.config import Option
from isel_mlflow.exceptions import redact_secrets
from isel_mlflow.option_types import BOOLEAN
from isel_mlflow.version import VERSION

EXIT_INVALID_INPUT = 2
QUOTED_EMPTY_VALUE = re.compile(r'--[\w-]+=""')


class _RedactingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(EXIT_INVALID_INPUT, f"error: {redact_secrets(message)}\n")


def parse_arguments(arguments: Sequence[str]) -> tuple[str, dict[str, str]]:
    """Return the command and its non-empty options.

    Values remain strings and are validated inside the run, so an invalid one leaves a failed run.
    """
    parsed = vars(build_parser().parse_args(_undo_windows_quoting(arguments)))
    command = parsed.pop("command")
    return command, {name: text for name, text in parsed.items() if text}


def build_parser() -> argparse.ArgumentParser:
    """Return a parser with one subparser per command."""
    parser = _RedactingParser(
        prog="isel", description="Find the training rows from which a classifier learns best."
    )
    parser.add_argument("--version", action="version", version=VERSION)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command, spec in COMMAND_SPECS.items():
        subparser = subparsers.add_parser(
            command, help=spec.summary, description=spec.summary, allow_abbrev=False
        )
        for option in spec.options:
            argument = subparser.add_argument(
                option.flag,
                metavar=option.value_type.metavar,
                help=_format_help(option, is_required=option.name in spec.required_options),
            )
            if option.value_type is BOOLEAN:
                argument.nargs, argument.const = "?", "true"
    return parser


def _format_help(option: Option, is_required: bool) -> str:
    text = option.description
    if is_required:
        text += " Required."
    elif default := option.default_description or option.format_value(option.default):
        text += f" Default: {default}."
    return text.replace("`", "").replace("%", "%%")


def _undo_windows_quoting(arguments: Sequence[str]) -> Sequence[str]:
    """Split the arguments again if `mlflow run` quoted them for Windows.

    MLflow quotes each value, and Python escapes those quotes for ``cmd /c``, so they arrive as
    literal characters: an empty value is two quotes, and a value with spaces is several arguments.
    """
    is_mlflow_run_on_windows = os.name == "nt" and "MLFLOW_RUN_ID" in os.environ
    if is_mlflow_run_on_windows or any(map(QUOTED_EMPTY_VALUE.fullmatch, arguments)):
        return mslex.split(" ".join(arguments), like_cmd=False)
    return arguments
