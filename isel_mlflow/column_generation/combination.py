"""The final selection: a greedy union of columns."""

from collections.abc import Callable, Sequence

import numpy as np

from isel_mlflow.column_generation.column import OBJECTIVE_TOLERANCE, Column


def combine_columns(
    columns: Sequence[Column],
    evaluate_columns: Callable[[list[Column]], list[Column]],
    max_rows: int,
) -> tuple[list[Column], Column]:
    """Add the column that most improves the union until none does; return those and the union."""
    union = max(columns, key=lambda column: column.objective_value)
    chosen_columns = [union]
    while True:
        additions, candidate_unions = [], []
        for column in columns:
            row_indices = np.union1d(union.row_indices, column.row_indices)
            if union.row_count < len(row_indices) <= max_rows:
                additions.append(column)
                candidate_unions.append(Column(row_indices, "union"))
        improvements = [
            (addition, candidate)
            for addition, candidate in zip(
                additions, evaluate_columns(candidate_unions), strict=True
            )
            if candidate.objective_value > union.objective_value + OBJECTIVE_TOLERANCE
        ]
        if not improvements:
            return chosen_columns, union
        addition, union = max(improvements, key=lambda pair: pair[1].objective_value)
        chosen_columns.append(addition)
