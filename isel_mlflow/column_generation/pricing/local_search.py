"""The pricer that solves one subproblem for each candidate, and refines it by local search."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.deadline import Deadline
from isel_mlflow.column_generation.local_search.base import RefinementSearch
from isel_mlflow.column_generation.local_search.hill_climbing import HillClimbing
from isel_mlflow.column_generation.local_search.runner import LocalSearchRunner
from isel_mlflow.column_generation.local_search.simulated_annealing import SimulatedAnnealing
from isel_mlflow.column_generation.pricing.base import Pricer, PricingIteration
from isel_mlflow.column_generation.seeding import draw_seed
from isel_mlflow.teacher.sampling import MIN_ROWS_PER_CLASS
from isel_mlflow.utils.indexing import draw_stratified_sample
from isel_mlflow.utils.neighbours import find_class_neighbours

ADDABLE_ROW_COUNT = 4000  # the rows that one local search may add
SINGLE_CANDIDATE_ADDABLE_ROW_COUNT = 16_000  # with a small budget and one candidate an iteration
CROSSOVER_PARENT_COUNT = 3
MIN_INCREMENTAL_MOVES = 30  # fewer do not justify building the evaluator
MIN_REFIT_MOVES = 2
MIN_LABEL_WEIGHT = 0.05  # the factor in the proposal weight of a row with label odds of 0
SATURATING_LABEL_ODDS = 2
FULL_TEMPERATURE_BUDGET = 25  # with a larger budget one row matters less, so it is cooler
SWAP_NEIGHBOUR_COUNT = 8

type SearchFactory = Callable[..., RefinementSearch]


@dataclass(frozen=True)
class LocalSearchPricer(Pricer):
    """Derives candidates alternately from one of the best columns and from a crossover of several.

    Local search would make the K best solutions of one subproblem converge, so each candidate has
    its own row weights.
    """

    runner: LocalSearchRunner
    deadline: Deadline

    def propose_columns(self, iteration: PricingIteration) -> list[Column]:
        candidate_count = self.budget.candidate_count
        unrefined_columns, searches = [], []
        for index in range(candidate_count):
            parents = self._choose_parents(iteration, index)
            row_weights = self._compute_row_weights(iteration, parents)
            max_size = self._compute_initial_size(parents)
            (subset,) = self._solve_subproblem(iteration, row_weights, max_size, subset_count=1)
            if not self.deadline.has_time_for(len(subset)):
                continue
            if self._can_refine(subset):
                deadline = self.deadline.compute_task_deadline(len(subset), index, candidate_count)
                searches.append(self._create_search(iteration, subset, row_weights, deadline))
            else:
                unrefined_columns.append(self._build_priced_column(subset))
        return unrefined_columns + self.runner.run_searches(searches)

    def _choose_parents(self, iteration: PricingIteration, candidate_index: int) -> list[Column]:
        rank, is_crossover = divmod(candidate_index, 2)
        if is_crossover:
            return self._sample_parents(iteration, CROSSOVER_PARENT_COUNT)
        top_columns = iteration.ranked_columns[: self.search_config.ranking_columns]
        return [top_columns[min(rank, len(top_columns) - 1)]]

    def _compute_initial_size(self, parents: list[Column]) -> int:
        mean_size = int(np.mean([parent.row_count for parent in parents]))
        if all(parent.iteration == 0 for parent in parents):
            return min(mean_size, self.budget.max_initial_rows)
        return mean_size

    def _compute_move_count(self, subset: np.ndarray) -> int:
        search_count = self.budget.candidate_count * self.budget.max_iterations
        return self.runner.compute_move_count(len(subset), search_count)

    def _can_refine(self, subset: np.ndarray) -> bool:
        if not self.search_config.refine or self.pool.protected_mask[subset].all():
            return False
        min_moves = MIN_INCREMENTAL_MOVES if self.budget.is_incremental else MIN_REFIT_MOVES
        return self._compute_move_count(subset) >= min_moves

    def _create_search(
        self,
        iteration: PricingIteration,
        subset: np.ndarray,
        row_weights: np.ndarray,
        deadline: float,
    ) -> RefinementSearch:
        pool_indices = np.union1d(subset, self._choose_addable_rows(subset, iteration.rng))
        search_factory = self._choose_algorithm(pool_indices)
        return search_factory(
            row_indices=self.pool.row_indices[pool_indices],
            column_budget=self.budget.column_budget,
            move_count=self._compute_move_count(subset),
            seed=draw_seed(iteration.rng),
            deadline=deadline,
            initial_mask=np.isin(pool_indices, subset, assume_unique=True),
            protected_mask=self.pool.protected_mask[pool_indices],
            row_costs=self._compute_row_costs(iteration, pool_indices),
            proposal_weights=self._compute_proposal_weights(row_weights, pool_indices),
        )

    def _choose_addable_rows(self, subset: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the pool indices of the rows that local search may add to `subset`."""
        sample_size = max(ADDABLE_ROW_COUNT, len(subset))
        if self.budget.is_small_budget and self.budget.candidate_count == 1:
            sample_size = max(sample_size, SINGLE_CANDIDATE_ADDABLE_ROW_COUNT)
        return draw_stratified_sample(self.pool.y, sample_size, rng, MIN_ROWS_PER_CLASS)

    def _compute_row_costs(
        self, iteration: PricingIteration, pool_indices: np.ndarray
    ) -> np.ndarray:
        objective = self.runner.surrogate_objective
        row_costs = iteration.dual_values[pool_indices] + objective.sample_penalty
        if not self.search_config.simplicity and not self.budget.is_small_budget:
            row_reward = self.budget.classifier_spec.search_defaults.row_reward
            row_costs -= row_reward * objective.metric.scale / len(pool_indices)
        return row_costs

    def _compute_proposal_weights(
        self, row_weights: np.ndarray, pool_indices: np.ndarray
    ) -> np.ndarray:
        proposal_weights = 1 + row_weights[pool_indices]
        if self.pool.label_odds is not None:
            label_odds = self.pool.label_odds[pool_indices].clip(max=SATURATING_LABEL_ODDS)
            proposal_weights *= MIN_LABEL_WEIGHT + (label_odds / SATURATING_LABEL_ODDS) ** 2
        return proposal_weights

    def _choose_algorithm(self, pool_indices: np.ndarray) -> SearchFactory:
        """Return the constructor of the local search that suits the move evaluator."""
        budget = self.budget
        if not budget.is_incremental:
            return HillClimbing
        temperature_scale = 1.0
        if budget.is_small_budget:
            temperature_scale = min(1.0, FULL_TEMPERATURE_BUDGET / budget.column_budget) ** 0.5
        neighbour_indices = None
        if budget.is_small_budget or budget.classifier_spec.search_defaults.use_neighbour_swaps:
            neighbour_indices = self._find_swap_neighbours(pool_indices)
        return partial(
            SimulatedAnnealing,
            neighbour_indices=neighbour_indices,
            temperature_scale=temperature_scale,
        )

    def _find_swap_neighbours(self, pool_indices: np.ndarray) -> np.ndarray:
        embeddings, y = self.pool.embeddings[pool_indices], self.pool.y[pool_indices]
        neighbours = find_class_neighbours(embeddings, y, embeddings, y, 1 + SWAP_NEIGHBOUR_COUNT)
        return neighbours[:, 1:]  # each row's nearest neighbour is itself
