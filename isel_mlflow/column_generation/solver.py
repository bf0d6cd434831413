"""A complete search: column generation, then a greedy union of the best columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from isel_mlflow.column_generation.budget import SearchBudget, compute_search_budget
from isel_mlflow.column_generation.candidate_pool import CandidatePool, build_candidate_pool
from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.column_evaluator import ColumnEvaluator
from isel_mlflow.column_generation.combination import combine_columns
from isel_mlflow.column_generation.generator import HeuristicColumnGenerator
from isel_mlflow.column_generation.history import (
    Iteration,
    IterationCallback,
    flatten_history,
    rank_columns,
)
from isel_mlflow.column_generation.local_search.runner import LocalSearchRunner
from isel_mlflow.column_generation.loop import generate_columns, solve_master
from isel_mlflow.column_generation.pricing.factory import create_pricer
from isel_mlflow.column_generation.results import SearchResult
from isel_mlflow.config import SearchConfig
from isel_mlflow.objective.objective import Objective
from isel_mlflow.objective.sources.base import ValidationSource
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import Problem

ESTIMATED_COLUMN_FIT_COUNT = 25  # the fits in a typical search, excluding local search
NOMINAL_MICROSECONDS_PER_SECOND = 2e6

# The number of top columns that the final union tries. Unions of refined columns seldom improve.
MIN_REFINED_TOP_COLUMNS = 2
MAX_REFINED_TOP_COLUMNS = 4
UNREFINED_INCREMENTAL_TOP_COLUMNS = 200
UNREFINED_REFIT_TOP_COLUMNS = 20


@dataclass(frozen=True, kw_only=True)
class ColumnGenerationSolver:
    """Searches for the subset of the training rows with the highest objective value.

    Attributes
    ----------
    objective : Objective
        Without a complexity penalty; the solver adds that from `search_config.simplicity`.
    deadline : float
        The `time.time()` by which the search must end.
    callbacks : sequence of callable
        Each is called with every new iteration.
    warm_start_columns : sequence of ndarray
        The row indices of additional initial columns.
    """

    problem: Problem
    objective: Objective
    validation_source: ValidationSource
    search_config: SearchConfig
    seed: int
    executor: Executor
    deadline: float = np.inf
    callbacks: Sequence[IterationCallback] = ()
    warm_start_columns: Sequence[np.ndarray] = ()

    def solve(self, completed_iterations: Sequence[Iteration] = ()) -> SearchResult:
        """Run the search, or resume it after the `completed_iterations` of an interrupted run."""
        config = self.search_config
        budget = compute_search_budget(self.problem, config, self.validation_source)
        evaluator = self._create_evaluator()
        pool = build_candidate_pool(
            self.problem,
            self.validation_source,
            budget,
            self.seed,
            evaluator.deadline.has_time_limit,
        )
        generator = self._create_generator(pool, budget, evaluator)

        history = list(completed_iterations)
        for iteration in generate_columns(
            generator,
            config.formulation,
            budget.max_iterations,
            config.restarts,
            completed_iterations,
            budget.min_iteration_gain,
        ):
            history.append(iteration)
            self._invoke_callbacks(iteration)

        _, *subset_columns = flatten_history(history)
        top_columns = rank_columns(subset_columns)[: self._get_top_column_count(budget)]
        if not top_columns:
            top_columns = [self._build_fallback_column(pool, budget, evaluator)]
        chosen_columns, best_column = combine_columns(
            top_columns, evaluator.evaluate_columns, budget.max_rows
        )
        fit_failures = [message for iteration in history for message in iteration.fit_failures]
        fit_failures += generator.pop_fit_failures()
        return SearchResult(
            best_column, chosen_columns, history, fit_failures, generator.is_timed_out()
        )

    def evaluate_full_dataset(self) -> SearchResult:
        """Evaluate only the full column, and return it as the result."""
        evaluator = self._create_evaluator()
        full_column = evaluator.full_column
        full_column.accepted = True
        formulation = self.search_config.formulation
        solution = solve_master([full_column], evaluator.objective_offset, formulation)
        iteration = Iteration(0, [full_column], solution, fit_failures=[])
        self._invoke_callbacks(iteration)
        return SearchResult(full_column, [full_column], [iteration], fit_failures=[])

    def _invoke_callbacks(self, iteration: Iteration) -> None:
        for callback in self.callbacks:
            callback(iteration)

    def _add_complexity_penalty(self, objective: Objective) -> Objective:
        return objective.with_complexity_penalty(self.search_config.simplicity, self.problem)

    def _create_evaluator(self) -> ColumnEvaluator:
        return ColumnEvaluator(
            self.problem,
            self._add_complexity_penalty(self.objective),
            self.executor,
            deadline_timestamp=self.deadline,
            computes_information=self.search_config.approximation == "information",
        )

    def _create_generator(
        self, pool: CandidatePool, budget: SearchBudget, evaluator: ColumnEvaluator
    ) -> HeuristicColumnGenerator:
        # Only refinement has the complexity penalty; the greedy searches are as published.
        surrogate = self._build_surrogate_objective(budget)
        penalized_surrogate = self._add_complexity_penalty(surrogate)
        greedy_runner = LocalSearchRunner(
            self.problem, surrogate, budget, self.executor, evaluator.fit_failures
        )
        refinement_runner = replace(greedy_runner, surrogate_objective=penalized_surrogate)
        self.executor.broadcast(self.problem, evaluator.objective, surrogate, penalized_surrogate)
        self.executor.start_pool_if_beneficial(self._estimate_seconds(refinement_runner, evaluator))
        return HeuristicColumnGenerator(
            pool=pool,
            budget=budget,
            evaluator=evaluator,
            greedy_runner=greedy_runner,
            pricer=create_pricer(
                pool, budget, self.search_config, refinement_runner, evaluator.deadline
            ),
            refine=self.search_config.refine,
            seed=self.seed,
            warm_start_columns=self.warm_start_columns,
        )

    def _build_surrogate_objective(self, budget: SearchBudget) -> Objective:
        """Return the cheaper or lower-variance objective that guides local search."""
        surrogate = self.objective
        if budget.surrogate_sample_count:
            surrogate = surrogate.subsample(budget.surrogate_sample_count)
        # For another metric or a simpler model, predictions should differ from the baseline's.
        should_resemble_baseline = (
            self.validation_source.estimates_generalization
            and self.validation_source.trusts_training_labels
            and self.problem.metric.name == "accuracy"
            and not self.search_config.simplicity
            and not budget.is_small_budget
        )
        baseline_weight = budget.classifier_spec.search_defaults.baseline_weight
        if should_resemble_baseline and baseline_weight:
            surrogate = surrogate.blend_targets(self.problem.baseline, baseline_weight)
        return surrogate

    def _estimate_seconds(self, runner: LocalSearchRunner, evaluator: ColumnEvaluator) -> float:
        """Estimate the duration of the search on one worker."""
        budget = runner.budget
        fit_seconds = self.problem.baseline.fit_seconds + evaluator.full_column.elapsed_seconds
        if budget.is_incremental:
            move_seconds = budget.estimated_cost_us / NOMINAL_MICROSECONDS_PER_SECOND
        else:
            move_seconds = runner.compute_move_count(budget.column_budget) * fit_seconds
        return move_seconds + ESTIMATED_COLUMN_FIT_COUNT * fit_seconds

    def _build_fallback_column(
        self, pool: CandidatePool, budget: SearchBudget, evaluator: ColumnEvaluator
    ) -> Column:
        """Return the result if no subset was evaluated. `max_rows` holds even after a timeout."""
        if budget.max_rows == self.problem.n_rows:
            return evaluator.full_column
        rng = np.random.default_rng(self.seed)
        row_indices = pool.subsample_column(np.arange(len(pool)), rng, budget.column_budget)
        return evaluator.evaluate_required_column(Column(row_indices, "random"))

    def _get_top_column_count(self, budget: SearchBudget) -> int:
        if self.search_config.refine:
            return int(
                np.clip(budget.candidate_count, MIN_REFINED_TOP_COLUMNS, MAX_REFINED_TOP_COLUMNS)
            )
        if budget.is_incremental:
            return UNREFINED_INCREMENTAL_TOP_COLUMNS
        return UNREFINED_REFIT_TOP_COLUMNS
