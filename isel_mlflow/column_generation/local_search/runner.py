"""Execution of local searches on the workers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.column_generation.budget import SearchBudget
from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.local_search.base import LocalSearch
from isel_mlflow.objective.objective import Objective
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import Problem


@dataclass(frozen=True)
class LocalSearchRunner:
    """Runs local searches against a surrogate objective.

    Attributes
    ----------
    surrogate_objective : Objective
        It only guides the moves; every reported value comes from `ColumnEvaluator`.
    fit_failures : list of str
        The error message of each failed fit is appended here.
    """

    problem: Problem
    surrogate_objective: Objective
    budget: SearchBudget
    executor: Executor
    fit_failures: list[str]

    def compute_move_count(self, row_count: int, search_count: int = 1) -> int:
        """Return the moves of each of `search_count` searches on subsets of `row_count` rows."""
        move_cost_us = self.budget.evaluator_class.estimate_move_cost_us(
            self.problem, row_count, self.surrogate_objective.validation_set.sample_count
        )
        total_moves = min(self.budget.estimated_cost_us / move_cost_us, self.budget.max_moves)
        return int(total_moves / search_count)

    def run_searches(self, searches: Sequence[LocalSearch]) -> list[Column]:
        """Return the unevaluated column that each search produces."""
        tasks = [
            (self.problem, self.surrogate_objective, self.budget.evaluator_class, search)
            for search in searches
        ]
        results = self.executor.map(run_local_search, tasks)
        columns = []
        for search, (row_indices, fit_failures) in zip(searches, results, strict=True):
            columns.append(Column(row_indices, search.origin))
            self.fit_failures.extend(fit_failures)
        return columns


def run_local_search(
    problem: Problem,
    objective: Objective,
    evaluator_class: type[MoveEvaluator],
    search: LocalSearch,
) -> tuple[np.ndarray, list[str]]:
    """Return the selected row indices, and the error messages of the fits that failed."""
    evaluator = evaluator_class(problem, objective, search.row_indices)
    selected_mask = search.optimize_subset(evaluator, np.random.default_rng(search.seed))
    return search.row_indices[selected_mask], evaluator.fit_errors
