"""Selects rows, chooses and evaluates the final model, and logs the results."""

from contextlib import suppress

import pandas as pd
from tqdm import tqdm

from isel_mlflow.artifacts import checkpoints, paths
from isel_mlflow.artifacts.datasets import load_input_cells
from isel_mlflow.artifacts.summary import load_summary, save_summary
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.stages.final_model import log_final_model
from isel_mlflow.cli.stages.model_export import log_model_export
from isel_mlflow.column_generation.history import Iteration
from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.datasets.splitting import SplitConstraints
from isel_mlflow.inspection.row_diagnostics import compute_row_diagnostics
from isel_mlflow.label_audit.reviews import get_dataset_reviews
from isel_mlflow.model_selection.evaluation import build_summary
from isel_mlflow.model_selection.final_model import choose_final_model
from isel_mlflow.model_selection.summary import SelectionSummary
from isel_mlflow.parallel import Executor
from isel_mlflow.reporting.verdict import format_verdict
from isel_mlflow.selection import (
    SelectionContext,
    get_search_budget,
    refit_classifier,
    run_selection,
)
from isel_mlflow.tracking.search_log import log_iteration, log_selection_result, write_search_tables

UPLOADED_DIRECTORIES = (
    paths.BASELINE_MODEL_DIRECTORY,
    paths.SELECTION_MODEL_DIRECTORY,
    paths.SELECTION_DIRECTORY,
)


def select_rows(
    context: RunContext,
    selection: SelectionContext,
    tuned_selection: SelectionContext,
    executor: Executor,
) -> None:
    """Search with `tuned_selection`, and log the search, the scores and the final model.

    `selection` has the classifier as the user configured it, and provides the baseline.
    """
    dataset, config = context.dataset, context.config.training
    row_ids = dataset.get_row_ids("train")
    result = _run_checkpointed_search(context, tuned_selection, executor)
    references = dataset.get_row_references(row_ids)
    log_selection_result(context.run, context.artifacts, result, row_ids, references)

    executor.broadcast(tuned_selection)
    arguments = (tuned_selection, result, row_ids, get_dataset_reviews(dataset))
    with executor.run_in_background(compute_row_diagnostics, *arguments) as wait_for_diagnostics:
        _write_selected_rows(context, result)
        candidates = choose_final_model(
            selection,
            tuned_selection,
            result,
            refit_classifier(tuned_selection, result.row_indices),
            constraints=SplitConstraints.from_row_metadata(dataset.row_metadata.loc[row_ids]),
            fixed_params=config.classifier_params or (),
            executor=executor,
        )
        summary = build_summary(
            dataset,
            tuned_selection,
            result,
            candidates,
            classifier_name=config.classifier,
            scoring=context.scoring,
        )
        summary = log_final_model(context, tuned_selection, candidates, summary, executor)
        diagnostics = wait_for_diagnostics()
    context.artifacts.write_table(paths.ROW_DIAGNOSTICS, references.merge(diagnostics, on="row"))
    _log_summary(context, summary)


def publish_selection(context: RunContext) -> list[str]:
    """Upload a finished selection's artifacts, and return its summary text."""
    artifacts = context.artifacts
    context.run.upload_artifacts(artifacts, *filter(artifacts.exists, UPLOADED_DIRECTORIES))
    log_model_export(context)
    return format_verdict(load_summary(artifacts))


def _run_checkpointed_search(
    context: RunContext, selection: SelectionContext, executor: Executor
) -> SelectionResult:
    """Run or resume the search, saving a checkpoint and logging metrics after each iteration."""
    run = context.run
    completed_iterations = checkpoints.load_checkpoints(context.artifacts)
    history = list(completed_iterations)
    for iteration_index in set(range(len(history))) - run.get_logged_steps("master_value"):
        log_iteration(run, history, iteration_index)
    total = get_search_budget(selection).max_iterations + 1
    with tqdm(desc="Column generation", total=total, initial=len(history), unit="round") as bar:

        def record_iteration(iteration: Iteration) -> None:
            checkpoints.save_checkpoint(context.artifacts, iteration)
            history.append(iteration)
            log_iteration(run, history, iteration.number)
            bar.update()

        try:
            result = run_selection(selection, executor, [record_iteration], completed_iterations)
        except BaseException:
            if history:
                _log_partial_search(context, history)
            raise
        bar.total = bar.n
    return result


def _log_partial_search(context: RunContext, history: list[Iteration]) -> None:
    write_search_tables(context.artifacts, history, [], context.dataset.get_row_ids("train"))
    with suppress(Exception):  # the search may have failed because the server is unreachable
        context.run.upload_artifacts(context.artifacts, paths.SELECTION_DIRECTORY)


def _write_selected_rows(context: RunContext, result: SelectionResult) -> None:
    dataset = context.dataset
    row_ids = dataset.get_row_ids("train")[result.row_indices]
    row_metadata = dataset.row_metadata.loc[row_ids]
    cells = load_input_cells(context.artifacts, dataset).loc[row_ids]
    labels = cells.pop(dataset.target)
    if "is_reviewed" in row_metadata:
        labels = row_metadata["label"].rename(dataset.target)
    columns = [row_metadata.index.to_series(name="row"), row_metadata.filter(["id"]), cells, labels]
    context.artifacts.write_table(paths.SELECTED_ROWS, pd.concat(columns, axis=1))


def _log_summary(context: RunContext, summary: SelectionSummary) -> None:
    metrics = summary.metrics.to_dict() | {"copied_rows": summary.row_counts.duplicates}
    tags = {
        "isel.metric": summary.metric,
        "isel.helps": summary.is_improvement,
        "isel.shipped": summary.final_model.kind,
        "isel.model_uri": summary.model_uri,
    }
    context.run.log_batch(metrics=metrics, tags=tags)
    save_summary(context.artifacts, summary)  # last, since it marks the selection as finished
