"""Logs the final model, after refitting it on all labelled rows if `refit` is set."""

import copy
import shutil
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.disclosure import describe_disclosures, remove_schema_notes
from isel_mlflow.artifacts.models import save_pipeline
from isel_mlflow.cli.console import print_status
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.stages.setup import prepare_selection
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.fingerprints import TrainingFingerprint
from isel_mlflow.datasets.input_example import generate_input_example
from isel_mlflow.model_selection.candidates import describe_candidate, fit_candidate
from isel_mlflow.model_selection.final_model import FittedCandidates
from isel_mlflow.model_selection.logged_model import LoggedModel, build_task_metadata
from isel_mlflow.model_selection.summary import FinalModelChoice, SelectionSummary
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import FittedClassifier
from isel_mlflow.schema.parsing import PyfuncModel
from isel_mlflow.selection import (
    SelectionContext,
    refit_classifier,
    replace_classifier_params,
    run_selection,
)
from isel_mlflow.tracking.models import log_model


@dataclass(frozen=True)
class Refit:
    """A classifier that was fitted in `selection` on the rows `row_ids`."""

    selection: SelectionContext
    fitted: FittedClassifier
    row_ids: np.ndarray


def log_final_model(
    context: RunContext,
    selection: SelectionContext,
    candidates: FittedCandidates,
    summary: SelectionSummary,
    executor: Executor,
) -> SelectionSummary:
    """Log the final model, and return `summary` with its URI and the row counts of any refit."""
    dataset = context.dataset
    logged_model = _build_logged_model(context, dataset, selection, candidates.final_classifier)
    if context.config.refit.refit:
        dataset = dataset.merge_test_rows()
        refit = _refit_on_all_rows(context, dataset, selection, candidates, executor)
        refit_model = _build_logged_model(context, dataset, refit.selection, refit.fitted)
        logged_model = replace(refit_model, pre_refit_model=logged_model)
        context.artifacts.write_table(
            paths.REFIT_INDICES, dataset.get_row_references(refit.row_ids)
        )
        summary = replace(summary, final_model=_describe_refit(summary, dataset, candidates, refit))

    input_example = generate_input_example(dataset)
    with context.estimators.classifier.scope.activate():
        _save_comparison_models(context, selection, candidates)
        model_uri = log_model(context.run, context.artifacts, logged_model, input_example)
    X_train = dataset.get_classifier_input(dataset.get_row_ids("train"))
    disclosures = describe_disclosures(logged_model.model, X_train)
    return replace(summary, model_uri=model_uri, disclosures=disclosures)


def _save_comparison_models(
    context: RunContext, selection: SelectionContext, candidates: FittedCandidates
) -> None:
    """Save the baseline, and the selection's model unless it is the final model."""
    artifacts = context.artifacts
    classifiers = {paths.BASELINE_MODEL_DIRECTORY: candidates.baseline}
    if context.config.refit.refit or candidates.final_classifier is not candidates.selected:
        classifiers[paths.SELECTION_MODEL_DIRECTORY] = candidates.selected
    # Under a time limit, an interrupted attempt may have chosen another final model.
    shutil.rmtree(artifacts.root / paths.SELECTION_MODEL_DIRECTORY, ignore_errors=True)
    for path, fitted in classifiers.items():
        model = _build_pyfunc_model(context.dataset, selection, fitted)
        save_pipeline(artifacts.get_subdirectory(path), model)


def _refit_on_all_rows(
    context: RunContext,
    dataset: Dataset,
    tuned_selection: SelectionContext,
    candidates: FittedCandidates,
    executor: Executor,
) -> Refit:
    """Repeat the final model's training on `dataset`, which has no test rows."""
    row_ids = dataset.get_row_ids("train")
    print_status(f"Fitting again on all {len(row_ids):,} labelled rows.")
    search_config = tuned_selection.config.search_config
    if "column_budget" not in context.raw_options and search_config.column_budget is not None:
        # As a row count, a tuned budget can be too small for the protected rows of a larger table.
        budget_fraction = search_config.column_budget / tuned_selection.problem.n_rows
        search_config = copy.replace(search_config, column_budget=budget_fraction)
    selection = prepare_selection(
        dataset, context.training_config, search_config, executor, context.estimators
    )
    if (final_config := candidates.final_config) is not None:
        if final_config.uses_validation_rows_only:
            row_ids = dataset.get_row_ids("validation")
        return Refit(selection, fit_candidate(selection, final_config), row_ids)

    tuned_selection = selection
    if candidates.tuned_params:
        tuned_selection = replace_classifier_params(selection, candidates.tuned_params)
    result = run_selection(tuned_selection, executor)
    if not result.full_dataset_reason:  # parameters tuned for a subset need not suit all rows
        selection = tuned_selection
    fitted = refit_classifier(selection, result.row_indices)
    return Refit(selection, fitted, row_ids[result.row_indices])


def _describe_refit(
    summary: SelectionSummary, dataset: Dataset, candidates: FittedCandidates, refit: Refit
) -> FinalModelChoice:
    choice = replace(
        summary.final_model,
        refit_row_count=len(dataset.row_metadata),
        refit_selected_count=len(refit.row_ids),
    )
    if candidates.final_config is None:
        return choice
    # The refit is calibrated anew, which moves a threshold that the description states.
    description = describe_candidate(candidates.final_config, refit.selection.problem, refit.fitted)
    return replace(choice, description=description)


def _build_logged_model(
    context: RunContext, dataset: Dataset, selection: SelectionContext, fitted: FittedClassifier
) -> LoggedModel:
    model = _build_pyfunc_model(dataset, selection, fitted)
    task_metadata = build_task_metadata(dataset, context.scoring, model.classes, context.pos_label)
    return LoggedModel(model, TrainingFingerprint.from_dataset(dataset), task_metadata)


def _build_pyfunc_model(
    dataset: Dataset, selection: SelectionContext, fitted: FittedClassifier
) -> PyfuncModel:
    preprocessing = selection.preprocessing

    def build_pipeline(classifier: Any) -> Pipeline:
        return Pipeline([*preprocessing.steps, (preprocessing.classifier_step_name, classifier)])

    return PyfuncModel(
        build_pipeline(fitted.model),
        remove_schema_notes(dataset.features),
        selection.problem.metric.classes.tolist(),
        None if fitted.calibrated_model is None else build_pipeline(fitted.calibrated_model),
        None if dataset.pipeline_input is None else dataset.pipeline_input.classifier_columns,
    )
