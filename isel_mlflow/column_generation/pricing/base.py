"""The base class of the pricers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from isel_mlflow.column_generation.approximations import (
    compute_frequency_weights,
    compute_information_weights,
)
from isel_mlflow.column_generation.budget import SearchBudget
from isel_mlflow.column_generation.candidate_pool import TIE_BREAKING_NOISE, CandidatePool
from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.pricing.subproblem import find_best_subsets
from isel_mlflow.config import SearchConfig


@dataclass(frozen=True, kw_only=True)
class PricingIteration:
    """The inputs of one iteration of pricing.

    Attributes
    ----------
    restart_count : int
        The number of earlier iterations that had no accepted column.
    ranked_columns : list of Column
        The evaluated columns, best first.
    best_master_value : float
        The best column's coefficient in the master problem.
    dual_values : ndarray
        One for each row of the candidate pool.
    """

    number: int
    restart_count: int
    full_column: Column
    ranked_columns: list[Column]
    best_master_value: float
    dual_values: np.ndarray
    rng: np.random.Generator


@dataclass(frozen=True)
class Pricer(ABC):
    """Proposes columns that may have a positive reduced cost.

    Attributes
    ----------
    combines_parent_columns : bool
        Whether its proposals derive from several earlier columns.
    """

    combines_parent_columns: ClassVar[bool] = True
    pool: CandidatePool
    budget: SearchBudget
    search_config: SearchConfig

    @abstractmethod
    def propose_columns(self, iteration: PricingIteration) -> list[Column]:
        """Return unevaluated columns."""

    def _sample_parents(self, iteration: PricingIteration, parent_count: int) -> list[Column]:
        """Sample among the best `ranking_columns` columns; each restart widens that range."""
        top_count = self.search_config.ranking_columns * (1 + iteration.restart_count)
        top_columns = iteration.ranked_columns[:top_count]
        sample_size = min(parent_count, len(top_columns))
        indices = iteration.rng.choice(len(top_columns), sample_size, replace=False)
        return [top_columns[index] for index in indices]

    def _compute_row_weights(
        self, iteration: PricingIteration, parents: list[Column]
    ) -> np.ndarray:
        """Return the weight d, from 0 to 1, of each row of the pool."""
        if self.budget.approximation == "information":
            return compute_information_weights(
                parents, self.pool.row_indices, iteration.full_column
            )
        return compute_frequency_weights(parents, self.pool.row_indices)

    def _solve_subproblem(
        self, iteration: PricingIteration, row_weights: np.ndarray, max_size: int, subset_count: int
    ) -> list[np.ndarray]:
        """Return the pool indices of the `subset_count` best solutions, made feasible."""
        # A dual value as large as the best column's value cancels the highest row weight.
        scaled_duals = iteration.dual_values / iteration.best_master_value
        noise = TIE_BREAKING_NOISE * iteration.rng.random(len(row_weights))
        profits = row_weights - scaled_duals - noise
        subsets = find_best_subsets(profits, min(max_size, self.pool.column_budget), subset_count)
        return [self.pool.repair_column(subset, profits) for subset in subsets]

    def _build_priced_column(self, pool_indices: np.ndarray) -> Column:
        return Column(self.pool.row_indices[pool_indices], "priced")
