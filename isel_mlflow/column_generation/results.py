"""The result of a search, before and after the acceptance test."""

from dataclasses import dataclass

import numpy as np

from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.history import Iteration


@dataclass(frozen=True)
class SearchResult:
    """The solver's best subset, before the acceptance test.

    `best_column` is the union of `chosen_columns`.
    """

    best_column: Column
    chosen_columns: list[Column]
    history: list[Iteration]
    fit_failures: list[str]
    timed_out: bool = False

    @property
    def full_column(self) -> Column:
        """The column of all training rows."""
        return self.history[0].columns[0]

    @property
    def objective_gain(self) -> float:
        """The objective value of `best_column` minus that of `full_column`."""
        return self.best_column.objective_value - self.full_column.objective_value


@dataclass(frozen=True)
class SelectionResult:
    """The selected rows, after the acceptance test.

    Attributes
    ----------
    row_indices : ndarray
        The selected training rows, ascending: the union of `chosen_columns`.
    full_dataset_reason : str or None
        Why all rows were selected, or None if a proper subset was.
    fit_failures : list of str
        The error message of each fit that failed on a subset.
    row_limit_cost : float or None
        With `max_rows`, the validation score of all rows minus that of the selected rows.
    """

    row_indices: np.ndarray
    history: list[Iteration]
    chosen_columns: list[Column]
    full_dataset_reason: str | None
    fit_failures: list[str]
    row_limit_cost: float | None = None

    @property
    def has_row_limit(self) -> bool:
        """Whether `max_rows` excludes a model that is fitted on all rows."""
        return self.row_limit_cost is not None
