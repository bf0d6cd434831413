"""The record of a search's iterations, and the tables that present it to users."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.master import MasterSolution


@dataclass(frozen=True)
class Iteration:
    """The columns generated in one iteration, and the master solution that includes them.

    Iteration 0 holds the initial columns, of which the first is the full column.
    """

    number: int
    columns: list[Column]
    master_solution: MasterSolution
    fit_failures: list[str]


type IterationCallback = Callable[[Iteration], None]


def flatten_history(history: Iterable[Iteration]) -> list[Column]:
    """Return every column in order of generation, starting with the full column."""
    return [column for iteration in history for column in iteration.columns]


def rank_columns(columns: Iterable[Column]) -> list[Column]:
    """Return the columns whose fit succeeded, by descending objective value; ties keep order."""
    fitted_columns = [column for column in columns if column.error is None]
    return sorted(fitted_columns, key=lambda column: -column.objective_value)


def build_columns_table(
    history: Sequence[Iteration], chosen_columns: Sequence[Column], source_row_ids: np.ndarray
) -> pd.DataFrame:
    """Return one record for each column, with its training rows mapped to `source_row_ids`."""
    return pd.DataFrame(
        {
            "column": index,
            "iteration": column.iteration,
            "origin": column.origin,
            "size": column.row_count,
            "accuracy": column.accuracy,
            "score": column.objective_value,
            "reduced_cost": column.reduced_cost,
            "accepted": column.accepted,
            "chosen": any(column is chosen_column for chosen_column in chosen_columns),
            "merit": column.unpenalized_score,
            "leaves": column.leaf_count,
            "error": column.error,
            "rows": _format_row_ids(source_row_ids[column.row_indices]),
        }
        for index, column in enumerate(flatten_history(history))
    )


def build_duals_table(history: Sequence[Iteration], source_row_ids: np.ndarray) -> pd.DataFrame:
    """Return each iteration's positive row duals, or its convexity dual with a missing `row`."""
    records: list[tuple] = []
    for iteration in history:
        solution = iteration.master_solution
        if solution.convexity_dual is not None:
            records.append((iteration.number, None, solution.convexity_dual))
        row_ids = source_row_ids[solution.row_indices]
        for row_id, dual_value in zip(row_ids, solution.dual_values, strict=True):
            records.append((iteration.number, row_id, dual_value))
    return pd.DataFrame(records, columns=["iteration", "row", "dual"]).astype({"row": "Int64"})


def _format_row_ids(row_ids: np.ndarray) -> str:
    """Join `row_ids` with spaces, in Arrow because a column can have millions of rows."""
    strings = pa.array(row_ids).cast(pa.string())
    single_list = pa.ListArray.from_arrays([0, len(row_ids)], strings)
    return pc.binary_join(single_list, " ")[0].as_py()
