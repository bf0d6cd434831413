"""The pricer that weights rows by the regret of a parent column's classifier near them."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.local_search.guided_swap import GuidedSwapSearch
from isel_mlflow.column_generation.pricing.base import PricingIteration
from isel_mlflow.column_generation.pricing.local_search import LocalSearchPricer, SearchFactory
from isel_mlflow.column_generation.regret import RegretAttribution, build_regret_attribution
from isel_mlflow.teacher.sampling import MIN_ROWS_PER_CLASS
from isel_mlflow.utils.indexing import draw_stratified_sample

MAX_ATTRIBUTION_ROWS = 15_000
MAX_UNSELECTED_ROW_WEIGHT = 0.9  # the parent's own rows have weight 1
GROWTH_FRACTION = 0.1  # of the parent's size, added before local search


class DisagreementPricer(LocalSearchPricer):
    """Extends each of the best columns with the rows that have the most attributed regret."""

    @cached_property
    def _attribution_indices(self) -> np.ndarray:
        """The pool indices of the rows to which regret can be attributed."""
        rng = np.random.default_rng(0)
        return draw_stratified_sample(self.pool.y, MAX_ATTRIBUTION_ROWS, rng, MIN_ROWS_PER_CLASS)

    @cached_property
    def _regret_attribution(self) -> RegretAttribution:
        """The attribution, whose `neighbour_indices` are pool indices."""
        pool, pool_indices = self.pool, self._attribution_indices
        attribution = build_regret_attribution(
            self._compute_utilities(),
            pool.embedder.transform(self.runner.surrogate_objective.validation_set.X),
            pool.embeddings[pool_indices],
            pool.y[pool_indices],
        )
        return replace(attribution, neighbour_indices=pool_indices[attribution.neighbour_indices])

    @cached_property
    def _row_weights_by_parent(self) -> dict[bytes, np.ndarray]:
        """A good column is a parent in several iterations, and its weights need a fit."""
        return {}

    def _compute_utilities(self) -> np.ndarray:
        """Return the weighted utility of predicting each class for each validation sample."""
        objective = self.runner.surrogate_objective
        validation_set = objective.validation_set
        utilities = validation_set.soft_labels @ objective.decision_metric.utility_matrix
        class_weights = self.pool.validation_source.class_decision_weights
        # A cost matrix already weights the classes.
        if class_weights is not None and objective.metric.name != "neg_cost":
            utilities = utilities * class_weights
        return utilities * validation_set.sample_weight[:, None]

    def _choose_parents(self, iteration: PricingIteration, candidate_index: int) -> list[Column]:
        feasible_columns = [
            column
            for column in iteration.ranked_columns
            if column.row_count <= self.budget.column_budget
        ]
        columns = feasible_columns or iteration.ranked_columns
        return [columns[min(candidate_index, len(columns) - 1)]]

    def _compute_initial_size(self, parents: list[Column]) -> int:
        return int(np.ceil(super()._compute_initial_size(parents) * (1 + GROWTH_FRACTION)))

    def _compute_row_weights(
        self, iteration: PricingIteration, parents: list[Column]
    ) -> np.ndarray:
        (parent,) = parents
        key = parent.row_indices.tobytes()
        if key not in self._row_weights_by_parent:
            self._row_weights_by_parent[key] = self._compute_regret_weights(parent)
        return self._row_weights_by_parent[key]

    def _compute_regret_weights(self, parent: Column) -> np.ndarray:
        selected_mask = np.isin(self.pool.row_indices, parent.row_indices, assume_unique=True)
        fitted = self.pool.problem.fit(parent.row_indices)
        predictions = fitted.predict(self.runner.surrogate_objective.validation_set.X)
        regrets = self._regret_attribution.attribute_regret(predictions, selected_mask)
        return selected_mask + MAX_UNSELECTED_ROW_WEIGHT * regrets / (regrets.max() or 1)

    def _choose_addable_rows(self, subset: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.budget.is_incremental:
            return super()._choose_addable_rows(subset, rng)
        return self._attribution_indices

    def _choose_algorithm(self, pool_indices: np.ndarray) -> SearchFactory:
        if self.budget.is_incremental:
            return super()._choose_algorithm(pool_indices)
        attribution = self._regret_attribution
        local_indices = np.searchsorted(pool_indices, attribution.neighbour_indices)
        local_attribution = replace(attribution, neighbour_indices=local_indices)
        return partial(GuidedSwapSearch, regret_attribution=local_attribution)
