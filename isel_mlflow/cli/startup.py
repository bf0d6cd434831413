"""Shortens the start of a process that runs one command, which is mostly imports."""

from contextlib import suppress

from isel_mlflow.cli.command_specs import COMMAND_SPECS, CommandConfig
from isel_mlflow.config import PRESET_NAMES
from isel_mlflow.exceptions import InputError
from isel_mlflow.parallel import import_permanently, preload_workers
from isel_mlflow.tuning.cost import estimate_tuning_seconds

TRIAL_MODULE = "isel_mlflow.tuning.trial"


def prepare_process(command: str, raw_options: dict[str, str]) -> None:
    """Import the libraries of `command`, while any workers import theirs."""
    _preload_tuning_workers(command, raw_options)
    import_permanently("isel_mlflow.cli.dispatch", f"isel_mlflow.cli.commands.{command}")


def _preload_tuning_workers(command: str, raw_options: dict[str, str]) -> None:
    """Let idle cores import what a trial needs, if the trials will run in local processes."""
    if "trials" not in COMMAND_SPECS[command].option_names:
        return
    with suppress(InputError):  # the command reports an invalid option, and records it in its run
        config = CommandConfig.from_raw_options(raw_options)
        training = config.training
        # A user's estimator may extend `sys.path`, which a process inherits only when it starts.
        is_preset = training.classifier in PRESET_NAMES and not training.teacher
        if is_preset and training.n_jobs and not training.scheduler:
            seconds = estimate_tuning_seconds(config.tuning.trials, config.search.effort)
            preload_workers(training.n_jobs, seconds, TRIAL_MODULE)
