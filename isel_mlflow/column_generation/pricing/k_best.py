"""The published pricer: the K best solutions of one pricing subproblem."""

from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.pricing.base import Pricer, PricingIteration


class KBestPricer(Pricer):
    """Prices without local search. After iteration 1, a random parent sets the column size."""

    def propose_columns(self, iteration: PricingIteration) -> list[Column]:
        parents = self._sample_parents(iteration, self.search_config.ranking_columns)
        max_size = self.budget.column_budget
        if iteration.number > 1:
            max_size = int(iteration.rng.choice([parent.row_count for parent in parents]))
        row_weights = self._compute_row_weights(iteration, parents)
        subsets = self._solve_subproblem(
            iteration, row_weights, max_size, self.budget.candidate_count
        )
        return [self._build_priced_column(subset) for subset in subsets]
