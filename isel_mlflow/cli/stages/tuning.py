"""Runs an Optuna study, stores its trials, and logs each trial as a child run."""

import hashlib
import os
from copy import replace
from typing import Any

import optuna
from tqdm import tqdm

from isel_mlflow.artifacts import paths
from isel_mlflow.cli.console import print_status
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.exceptions import InputError, format_error
from isel_mlflow.parallel import Executor
from isel_mlflow.reporting.tuning import format_trial_params, format_tuning_summary
from isel_mlflow.reporting.tuning_plots import plot_tuning_results
from isel_mlflow.selection import SelectionContext
from isel_mlflow.tracking.runs import Run
from isel_mlflow.tracking.state import create_lock, get_default_storage_url
from isel_mlflow.tuning.optuna_adapter import load_trials, suppress_optuna_output, to_optuna_trial
from isel_mlflow.tuning.search_space import SearchSpace, build_search_space
from isel_mlflow.tuning.trial import TrialResult
from isel_mlflow.tuning.tuner import TuningResult, tune_selection
from isel_mlflow.version import VERSION

BEST_TRIAL_PREFIX = "(winner) "
STUDY_DIGEST_LENGTH = 16


def run_tuning(
    context: RunContext, selection: SelectionContext, executor: Executor
) -> SelectionContext:
    """Tune and log the study. Return the best trial's context, or `selection` for the defaults."""
    run, training_config = context.run, context.config.training
    trial_count = context.config.tuning.trials
    if not trial_count:
        return selection
    fixed_parameters = {*context.raw_options, *(training_config.classifier_params or {})}
    search_space = build_search_space(selection, training_config.classifier, fixed_parameters)
    study_name = _compute_study_name(context, search_space)
    logged_names = {name.removeprefix(BEST_TRIAL_PREFIX) for name in run.get_child_run_names()}
    with create_lock(study_name), tqdm(desc="Tuning", total=trial_count, unit="trial") as bar:
        study = _open_study(context.config.tuning.storage, study_name)

        def report_trial(trial: TrialResult) -> None:
            name = _format_trial_name(trial, search_space)
            if name not in logged_names:
                _log_trial(run, name, trial)
            bar.update()

        def store_trial(trial: TrialResult) -> None:
            study.add_trial(to_optuna_trial(trial, search_space))
            report_trial(trial)

        completed_trials = load_trials(study)[:trial_count]
        for trial in completed_trials:
            report_trial(trial)
        result = tune_selection(
            selection,
            search_space,
            trial_count,
            executor,
            completed_trials=completed_trials,
            callback=store_trial,
        )

    _tag_best_trial(run, _format_trial_name(result.best_trial, search_space))
    _log_tuning_result(context, study_name, result)
    print_status(format_tuning_summary(result))
    return result.tuned_context


def _compute_study_name(context: RunContext, search_space: SearchSpace) -> str:
    """Hash all that determines the trials, so that an identical request resumes the study."""
    config = context.config
    table_config = replace(config.table, data=None, test_data=None, validation_data=None)
    training_config = replace(context.training_config, n_jobs=1, scheduler=None)
    key = (context.dataset.digest, table_config, training_config, config.search, search_space)
    digest = hashlib.sha256(repr(key).encode()).hexdigest()
    return f"isel-{VERSION}-{digest[:STUDY_DIGEST_LENGTH]}"


def _open_study(storage_url: str | None, study_name: str) -> optuna.Study:
    storage_url = storage_url or os.environ.get("ISEL_STORAGE") or get_default_storage_url()
    try:
        # Without the lock, two processes could both create the tables of a new storage.
        with create_lock("storage"), suppress_optuna_output():
            return optuna.create_study(
                storage=storage_url,
                study_name=study_name,
                direction="maximize",
                load_if_exists=True,
            )
    except Exception as error:
        message = f"Cannot open the Optuna storage {storage_url}: {format_error(error)}"
        raise InputError(message) from None


def _format_trial_name(trial: TrialResult, search_space: SearchSpace) -> str:
    """Start with what differs from the defaults, because MLflow truncates long run names."""
    if trial.number == 0:
        return f"(default) {format_trial_params(trial.params)} (trial 0)"
    defaults = search_space.default_params
    changes = {name: value for name, value in trial.params.items() if value != defaults[name]}
    return f"{format_trial_params(changes) or 'no change'} (trial {trial.number})"


def _log_trial(run: Run, name: str, trial: TrialResult) -> None:
    tags: dict[str, Any] = {"isel.default": trial.number == 0}
    if trial.error:
        tags["isel.error"] = trial.error
    run.log_child_run(
        name,
        trial.params,
        {"score": trial.score, "rows_kept": trial.selected_row_count},
        tags=tags,
        time_range=(trial.start_time, trial.start_time + trial.elapsed_seconds),
        status="FAILED" if trial.error else "FINISHED",
    )


def _tag_best_trial(run: Run, name: str) -> None:
    if name in run.get_child_run_names():  # otherwise it was renamed before an interruption
        child_run = run.get_child_run(name)
        child_run.log_batch(tags={"isel.winner": True})
        child_run.set_name(BEST_TRIAL_PREFIX + name)


def _log_tuning_result(context: RunContext, study_name: str, result: TuningResult) -> None:
    artifacts, trials_table = context.artifacts, result.build_trials_table()
    artifacts.write_table(paths.TUNING_TRIALS, trials_table)
    for name, png in plot_tuning_results(
        trials_table, result.compute_parameter_importances()
    ).items():
        artifacts.write_bytes(paths.TUNING_PLOT.format(name=name), png)
    context.run.upload_artifacts(artifacts, paths.TUNING_DIRECTORY)
    params = {f"tuned_{name}": value for name, value in result.best_trial.params.items()}
    metrics = {
        "tuning_default_score": trials_table["score"].iloc[0],
        "tuning_winner_score": trials_table["score"].iloc[result.best_trial.number],
    }
    context.run.log_batch(params | {"study": study_name}, metrics)
