"""Logs the selections that estimators run inside the user's own code."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
import numpy as np
import pandas as pd

from isel_mlflow import estimators
from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.exceptions import format_error, redact_secrets
from isel_mlflow.inspection.row_diagnostics import compute_row_diagnostics
from isel_mlflow.selection import SelectionContext
from isel_mlflow.tracking.runs import Run
from isel_mlflow.tracking.search_log import log_iteration, log_selection_result

OBSERVER_NAME = "autolog"

logger = logging.getLogger("isel_mlflow")


def autolog(disable: bool = False) -> None:
    """Log every later selection in this process as a run, nested in the active run if any.

    The run has the estimator's parameters, the metrics of each iteration, the columns and duals,
    the row diagnostics and any tuning trials. If logging fails, the fit continues. Selections in
    worker processes are not logged.

    Parameters
    ----------
    disable : bool, default=False
        If True, stop logging selections.
    """
    if disable:
        estimators.observers.pop(OBSERVER_NAME, None)
    else:
        estimators.observers[OBSERVER_NAME] = _log_fit


def _log_fit(
    estimator: Any, context: SelectionContext, result: SelectionResult, input_indices: np.ndarray
) -> None:
    is_nested = mlflow.active_run() is not None
    try:
        with (
            mlflow.start_run(run_name=type(estimator).__name__, nested=is_nested) as active_run,
            TemporaryDirectory() as temporary_directory,
        ):
            run = Run(active_run.info.run_id)
            directory = ArtifactDirectory(Path(temporary_directory))
            run.log_batch(estimator.get_params(deep=False))
            _log_selection(run, directory, context, result, input_indices)
            if hasattr(estimator, "trials_"):
                _log_tuning(run, directory, estimator)
    except Exception as error:
        # Not `warnings.warn`: the user's filters could turn that into an error that fails the fit.
        logger.warning("The selection was not logged: %s", redact_secrets(format_error(error)))


def _log_selection(
    run: Run,
    directory: ArtifactDirectory,
    context: SelectionContext,
    result: SelectionResult,
    input_indices: np.ndarray,
) -> None:
    for iteration_index in range(len(result.history)):
        log_iteration(run, result.history, iteration_index)
    log_selection_result(run, directory, result, input_indices)
    directory.write_table(paths.SPLIT, pd.DataFrame({"row": input_indices, "part": "train"}))
    diagnostics = compute_row_diagnostics(context, result, input_indices)
    directory.write_table(paths.ROW_DIAGNOSTICS, diagnostics)
    run.upload_artifacts(directory, paths.SELECTION_DIRECTORY)


def _log_tuning(
    run: Run, directory: ArtifactDirectory, classifier: estimators.SelectedClassifier
) -> None:
    run.log_batch({f"tuned_{name}": value for name, value in classifier.best_params_.items()})
    directory.write_table(paths.TUNING_TRIALS, classifier.trials_)
    run.upload_artifacts(directory, paths.TUNING_DIRECTORY)
