"""The entry point: runs a command and maps its exception to a message and an exit status."""

import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from isel_mlflow.cli.parser import EXIT_INVALID_INPUT, parse_arguments
from isel_mlflow.cli.startup import prepare_process
from isel_mlflow.exceptions import InputError, format_error, redact_secrets
lazy from isel_mlflow.cli.dispatch import execute_command  # MLflow reads the environment on import

EXIT_SUCCESS = 0
EXIT_UNEXPECTED_ERROR = 1
EXIT_INTERRUPTED = 130
GC_THRESHOLD = 50_000  # at Python's default, late imports spend a second in garbage collection
MLFLOW_ENVIRONMENT_DEFAULTS = {
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command in this process.

    Parameters
    ----------
    arguments : sequence of str, default=None
        The command and its options. None is ``sys.argv[1:]``.

    Returns
    -------
    int
        The exit status: 0 on success, 2 for invalid input, 130 if interrupted, and 1 otherwise.
    """
    return _run_command(sys.argv[1:] if arguments is None else arguments, owns_process=False)


def _run_command(arguments: Sequence[str], owns_process: bool) -> int:
    command, raw_options = parse_arguments(arguments)
    for name, value in MLFLOW_ENVIRONMENT_DEFAULTS.items():
        os.environ.setdefault(name, value)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if owns_process:
            prepare_process(command, raw_options)
        execute_command(command, raw_options)
    except KeyboardInterrupt as error:
        _print_error("Interrupted.", error)
        return EXIT_INTERRUPTED
    except InputError as error:
        _print_error(f"error: {error}", error)
        return EXIT_INVALID_INPUT
    except Exception as error:
        if os.environ.get("ISEL_DEBUG"):
            print(redact_secrets(traceback.format_exc()), file=sys.stderr)
        _print_error(f"error: {format_error(error)} (Set ISEL_DEBUG=1 for the traceback.)", error)
        return EXIT_UNEXPECTED_ERROR
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return EXIT_SUCCESS


def run_cli() -> NoReturn:
    """Run the command of `sys.argv`, and exit the process with its status."""
    gc.set_threshold(GC_THRESHOLD)
    exit_status = _run_command(sys.argv[1:], owns_process=True)
    gc.freeze()  # skips a second of garbage collection at interpreter shutdown
    sys.exit(exit_status)


def _print_error(message: str, error: BaseException) -> None:
    """Print `message` and the notes of `error` on one line, without secrets."""
    parts = [*message.splitlines(), *getattr(error, "__notes__", [])]
    print(redact_secrets(" ".join(parts)), file=sys.stderr)
