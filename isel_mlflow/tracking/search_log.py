"""The metrics and tables of a column generation search, for commands and autologging alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.history import (
    Iteration,
    build_columns_table,
    build_duals_table,
    flatten_history,
    rank_columns,
)
from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.tracking.runs import Run


def log_iteration(run: Run, history: Sequence[Iteration], iteration_index: int) -> None:
    """Log the metrics of one iteration, with `iteration_index` as the step."""
    iteration = history[iteration_index]
    best_column = rank_columns(flatten_history(history[: iteration_index + 1]))[0]
    metrics = {
        "master_value": iteration.master_solution.objective_value,
        "best_column": best_column.objective_value,
        "best_column_accuracy": best_column.accuracy,
        "columns_added": sum(column.accepted for column in iteration.columns),
    }
    run.log_batch(metrics=metrics, step=iteration_index)


def write_search_tables(
    directory: ArtifactDirectory,
    history: Sequence[Iteration],
    selected_columns: Sequence[Column],
    source_row_ids: np.ndarray,
) -> None:
    """Write the columns and duals tables; `source_row_ids` maps training indices to row ids."""
    columns_table = build_columns_table(history, selected_columns, source_row_ids)
    directory.write_table(paths.COLUMNS, columns_table)
    directory.write_table(paths.DUALS, build_duals_table(history, source_row_ids))


def log_selection_result(
    run: Run,
    directory: ArtifactDirectory,
    result: SelectionResult,
    source_row_ids: np.ndarray,
    row_references: pd.DataFrame | None = None,
) -> None:
    """Write the tables of a finished search to `directory`, and log its metrics to `run`.

    `row_references` has the columns that name each training row; by default, only `row`.
    """
    if row_references is None:
        row_references = pd.DataFrame({"row": source_row_ids})
    write_search_tables(directory, result.history, result.chosen_columns, source_row_ids)
    directory.write_table(paths.SELECTED_INDICES, row_references.iloc[result.row_indices])
    metrics = {
        "kept_share": len(result.row_indices) / len(source_row_ids),
        "kept_rows": len(result.row_indices),
        "failed_fits": len(result.fit_failures),
        "cap_cost": result.row_limit_cost,
    }
    tags = {"isel.kept_all": result.full_dataset_reason} if result.full_dataset_reason else None
    run.log_batch(metrics=metrics, tags=tags)
