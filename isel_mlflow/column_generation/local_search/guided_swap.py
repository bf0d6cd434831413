"""Hill climbing whose moves are guided by the current classifier's regret."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.classifiers.refit import RefitEvaluator
from isel_mlflow.column_generation.local_search.hill_climbing import (
    HillClimbing,
    draw_batch_size,
    sample_without_replacement,
)
from isel_mlflow.column_generation.regret import RegretAttribution

REGRET_EXPONENT = 1.5
ERROR_RANK_EXPONENT = 1.0
GROWTH_MOVE_FRACTION = 0.4  # a small subset should reach the budget within this part of the moves
SAME_CLASS_SWAP_PROBABILITY = 0.6  # many classifiers are sensitive to the class proportions


@dataclass(frozen=True, kw_only=True)
class GuidedSwapSearch(HillClimbing):
    """Adds the rows with the most attributed regret.

    At `column_budget`, they replace rows that the classifier predicts with high confidence.
    """

    regret_attribution: RegretAttribution

    def _propose_move(
        self, evaluator: MoveEvaluator, move_index: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        assert isinstance(evaluator, RefitEvaluator)
        selected_mask, y = evaluator.selected_mask, evaluator.y
        selected_count = int(selected_mask.sum())
        capacity = self.column_budget - selected_count
        remaining_growth_moves = max(1, int(GROWTH_MOVE_FRACTION * self.move_count) - move_index)
        growth_size = min(capacity, selected_count) // remaining_growth_moves
        batch_size = max(draw_batch_size(selected_mask, rng), growth_size)

        regrets = self.regret_attribution.attribute_regret(evaluator.predictions, selected_mask)
        add_weights = regrets**REGRET_EXPONENT * self.proposal_weights
        added_indices = sample_without_replacement(regrets > 0, add_weights, batch_size, rng)

        error_ranks = rankdata(evaluator.error_probability, method="ordinal")
        drop_weights = np.zeros(len(selected_mask))
        drop_weights[selected_mask] = error_ranks**-ERROR_RANK_EXPONENT
        if rng.random() < SAME_CLASS_SWAP_PROBABILITY:
            added_counts = np.bincount(y[added_indices], minlength=evaluator.problem.n_classes)
            drop_weights *= added_counts[y]
        droppable_mask = (drop_weights > 0) & ~self.protected_mask
        drop_count = max(0, len(added_indices) - capacity)
        dropped_indices = sample_without_replacement(
            droppable_mask, drop_weights / self.proposal_weights, drop_count, rng
        )
        return added_indices, dropped_indices
