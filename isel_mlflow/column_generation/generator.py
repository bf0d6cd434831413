"""The `ColumnGenerator` that combines the initialization heuristics with a pricer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isel_mlflow.column_generation.budget import SearchBudget
from isel_mlflow.column_generation.candidate_pool import CandidatePool
from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.column_evaluator import ColumnEvaluator
from isel_mlflow.column_generation.history import rank_columns
from isel_mlflow.column_generation.initialization import build_greedy_columns, build_sampled_columns
from isel_mlflow.column_generation.local_search.runner import LocalSearchRunner
from isel_mlflow.column_generation.master import MasterSolution
from isel_mlflow.column_generation.pricing.base import Pricer, PricingIteration

UNCOMBINED_COLUMN_STRIDE = 3  # initial columns need less variety if pricing does not combine them


@dataclass(frozen=True, kw_only=True)
class HeuristicColumnGenerator:
    """Proposes and evaluates columns. Each iteration has its own seed, so a search can resume.

    Attributes
    ----------
    greedy_runner : LocalSearchRunner
        Runs the greedy searches for the initial columns.
    warm_start_columns : sequence of ndarray
        The row indices of additional initial columns.
    """

    pool: CandidatePool
    budget: SearchBudget
    evaluator: ColumnEvaluator
    greedy_runner: LocalSearchRunner
    pricer: Pricer
    refine: bool
    seed: int
    warm_start_columns: Sequence[np.ndarray]

    @property
    def objective_offset(self) -> float:
        return self.evaluator.objective_offset

    def generate_initial_columns(self) -> list[Column]:
        evaluator, column_budget = self.evaluator, self.budget.column_budget
        full_column = evaluator.full_column
        rng = self._create_rng(iteration_number=0)

        sampled_columns = build_sampled_columns(
            self.pool, rng, refine=self.refine, is_small_budget=self.budget.is_small_budget
        )
        greedy_columns = []
        needs_parents = self.pricer.combines_parent_columns
        if not needs_parents:
            sampled_columns = sampled_columns[::UNCOMBINED_COLUMN_STRIDE]
        columns = evaluator.evaluate_new_columns(sampled_columns, [full_column], column_budget)
        if needs_parents:
            greedy_columns = build_greedy_columns(
                self.pool, self.greedy_runner, evaluator.deadline, rng, refine=self.refine
            )
        columns += evaluator.evaluate_new_columns(
            greedy_columns, [full_column, *columns], column_budget
        )
        tuned_columns = [Column(row_indices, "tuned") for row_indices in self.warm_start_columns]
        columns += evaluator.evaluate_new_columns(tuned_columns, columns, column_budget)

        for column in columns:
            column.accepted = column.error is None
        is_master_empty = not any(column.accepted for column in columns)
        full_column.accepted = full_column.row_count <= column_budget or is_master_empty
        return [full_column, *columns]

    def price_columns(
        self,
        existing_columns: list[Column],
        master_solution: MasterSolution,
        iteration_number: int,
        restart_count: int,
    ) -> list[Column]:
        ranked_columns = rank_columns(existing_columns)
        iteration = PricingIteration(
            number=iteration_number,
            restart_count=restart_count,
            full_column=self.evaluator.full_column,
            ranked_columns=ranked_columns,
            best_master_value=ranked_columns[0].objective_value + self.objective_offset,
            dual_values=master_solution.get_dual_values(self.pool.row_indices),
            rng=self._create_rng(iteration_number),
        )
        return self.evaluator.evaluate_new_columns(
            self.pricer.propose_columns(iteration),
            existing_columns,
            self.budget.column_budget,
            self.budget.min_hamming_distance,
        )

    def pop_fit_failures(self) -> list[str]:
        fit_failures = self.evaluator.fit_failures.copy()
        self.evaluator.fit_failures.clear()
        return fit_failures

    def is_timed_out(self) -> bool:
        return self.evaluator.deadline.is_expired()

    def _create_rng(self, iteration_number: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, iteration_number])
