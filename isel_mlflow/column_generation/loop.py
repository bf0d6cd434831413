"""The column generation loop: solve the master problem, price columns against its duals, repeat."""

import math
from collections.abc import Iterator, Sequence
from typing import Protocol

from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.history import Iteration, flatten_history, rank_columns
from isel_mlflow.column_generation.master import MasterSolution, solve_relaxation

MAX_MASTER_COLUMNS = 300  # above this, the columns with the lowest reduced cost are removed
REDUCED_COST_TOLERANCE = 1e-9
BASIS_TOLERANCE = 1e-6
STALL_ITERATION_FRACTION = 0.25  # of `max_iterations`


class ColumnGenerator(Protocol):
    """Supplies evaluated columns to `generate_columns`."""

    @property
    def objective_offset(self) -> float:
        """Added to each objective value in the master problem, which ignores negative columns."""

    def generate_initial_columns(self) -> list[Column]:
        """Return the initial columns, with `accepted` set on those that enter the master."""

    def price_columns(
        self,
        existing_columns: list[Column],
        master_solution: MasterSolution,
        iteration_number: int,
        restart_count: int,
    ) -> list[Column]:
        """Return new columns; `restart_count` earlier iterations had no accepted column."""

    def pop_fit_failures(self) -> list[str]:
        """Return the error messages of the fits that failed since the previous call."""

    def is_timed_out(self) -> bool:
        """Return True if the time limit has been reached."""


def generate_columns(
    generator: ColumnGenerator,
    formulation: str,
    max_iterations: int,
    max_restarts: int,
    completed_iterations: Sequence[Iteration] = (),
    min_gain: float | None = None,
) -> Iterator[Iteration]:
    """Run column generation, and yield each iteration that follows `completed_iterations`.

    It stops early once more than `max_restarts` iterations have had no accepted column, or once
    the best objective value has risen by less than `min_gain` over the latest iterations.
    """
    history = list(completed_iterations)
    stall_iteration_count = math.ceil(STALL_ITERATION_FRACTION * max_iterations)
    offset = generator.objective_offset
    while len(history) <= max_iterations:
        number = len(history)
        if history:
            restart_count = _count_restarts(history)
            if restart_count > max_restarts or generator.is_timed_out():
                return
            if min_gain and _compute_recent_gain(history, stall_iteration_count) < min_gain:
                return
            existing_columns = flatten_history(history)
            solution = history[-1].master_solution
            new_columns = generator.price_columns(existing_columns, solution, number, restart_count)
            for column in new_columns:
                column.iteration = number
                column.reduced_cost = _compute_reduced_cost(column, solution, offset)
                column.accepted = bool(column.reduced_cost > REDUCED_COST_TOLERANCE)
            accepted_columns = _filter_accepted(existing_columns + new_columns)
            master_columns = _remove_stale_columns(accepted_columns, solution, offset)
        else:
            new_columns = generator.generate_initial_columns()
            master_columns = _filter_accepted(new_columns)
        solution = solve_master(master_columns, offset, formulation)
        history.append(Iteration(number, new_columns, solution, generator.pop_fit_failures()))
        yield history[-1]


def solve_master(
    columns: Sequence[Column], objective_offset: float, formulation: str
) -> MasterSolution:
    """Solve the relaxed master problem over `columns`, shifted by `objective_offset`."""
    return solve_relaxation(
        [column.row_indices for column in columns],
        [column.objective_value + objective_offset for column in columns],
        formulation,
    )


def _filter_accepted(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if column.accepted]


def _count_restarts(history: Sequence[Iteration]) -> int:
    return sum(not _filter_accepted(iteration.columns) for iteration in history)


def _compute_recent_gain(history: Sequence[Iteration], iteration_count: int) -> float:
    """Return the rise of the best objective value in the last `iteration_count` iterations.

    It is infinite until an earlier pricing iteration exists: local search starts from a subsample
    of an initial column, so the first iteration can end below the best of those.
    """
    earlier_columns = rank_columns(flatten_history(history[1:-iteration_count]))
    if not earlier_columns:
        return math.inf
    best_column = rank_columns(flatten_history(history[1:]))[0]
    return best_column.objective_value - earlier_columns[0].objective_value


def _compute_reduced_cost(column: Column, solution: MasterSolution, offset: float) -> float:
    return column.objective_value + offset - solution.compute_dual_cost(column.row_indices)


def _remove_stale_columns(
    columns: list[Column], solution: MasterSolution, offset: float
) -> list[Column]:
    """Limit the master's size. Only non-basic columns are removed, so its optimum cannot fall."""
    if len(columns) <= MAX_MASTER_COLUMNS:
        return columns
    reduced_costs = [_compute_reduced_cost(column, solution, offset) for column in columns]
    threshold = min(sorted(reduced_costs)[-MAX_MASTER_COLUMNS], -BASIS_TOLERANCE)
    return [
        column
        for column, reduced_cost in zip(columns, reduced_costs, strict=True)
        if reduced_cost >= threshold
    ]
