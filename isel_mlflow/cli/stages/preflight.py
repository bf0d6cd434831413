"""Rejects a classifier or teacher that cannot be fitted, before any row is logged to the run."""

from typing import Any

import numpy as np
import pandas as pd

from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.stages.setup import build_selection_inputs, resolve_protected_labels
from isel_mlflow.config import PRESET_NAMES, SearchConfig
from isel_mlflow.exceptions import InputError, format_error
from isel_mlflow.parallel import Executor, isolate_fit
from isel_mlflow.selection import SelectionConfig, TrainingData, build_selection_context

SAMPLE_ROWS_PER_CLASS = 50
NO_TEACHER_CONFIG = SearchConfig(judge="training")


def validate_estimators(context: RunContext) -> None:
    """Raise InputError if `classifier`, `classifier_params`, `teacher` or `protect` is invalid.

    Many parameters are validated only by `fit` or `predict`, so both are called on a sample.
    """
    config = context.config.training
    estimators = context.estimators  # first, since reading the table may be slow
    resolve_protected_labels(config.protect, context.dataset.classes)
    if config.classifier in PRESET_NAMES and not config.classifier_params and not config.teacher:
        return

    selection_config, data = build_selection_inputs(
        context.dataset, context.training_config, NO_TEACHER_CONFIG, estimators
    )
    description = f"classifier={config.classifier!r}"
    if config.classifier_params:
        description += f" with classifier_params={context.raw_options['classifier_params']}"
    classifier_data = TrainingData(data.X, data.y, [], data.sample_weight)
    _validate_estimator(description, selection_config.estimator, classifier_data)
    if selection_config.teacher is not None:
        teacher_data = TrainingData(data.X if data.raw_X is None else data.raw_X, data.y, [])
        _validate_estimator(f"teacher={config.teacher!r}", selection_config.teacher, teacher_data)


def _validate_estimator(description: str, estimator: Any, data: TrainingData) -> None:
    rank_in_class = pd.Series(data.y).groupby(data.y).cumcount()
    indices = np.flatnonzero(rank_in_class < SAMPLE_ROWS_PER_CLASS)
    weights = None if data.sample_weight is None else data.sample_weight[indices]
    sample = TrainingData(data.X.iloc[indices], data.y[indices], [], weights)
    # Some parameters, such as n_neighbors, fail only because the sample is small.
    if _find_fit_error(estimator, sample) and (error := _find_fit_error(estimator, data)):
        raise InputError(f"{description} fails on this table. {format_error(error)}")


def _find_fit_error(estimator: Any, data: TrainingData) -> Exception | None:
    """Return the exception that `fit` or `predict` raises on `data`, if any."""
    try:
        selection_config = SelectionConfig(estimator, search_config=NO_TEACHER_CONFIG)
        problem = build_selection_context(selection_config, data, Executor()).problem
        with isolate_fit():
            problem.baseline.predict(problem.X)
    except MemoryError:
        raise
    except Exception as error:
        return error
    return None
