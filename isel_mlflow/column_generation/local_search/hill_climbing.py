"""Hill climbing, for evaluators that refit: few moves, each of which changes a batch of rows."""

import time
from dataclasses import dataclass

import numpy as np

from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.column_generation.local_search.base import RefinementSearch

MAX_BATCH_FRACTION = 0.03  # of the selected rows
DROP_MOVE_PROBABILITY = 0.5
PROPOSAL_WEIGHT_EXPONENT = 2


@dataclass(frozen=True, kw_only=True)
class HillClimbing(RefinementSearch):
    """Adds rows with high proposal weights or drops rows with low ones, if that improves."""

    def optimize_subset(self, evaluator: MoveEvaluator, rng: np.random.Generator) -> np.ndarray:
        start_time = time.time()
        current_value = evaluator.reset(self.initial_mask)
        refit_seconds = time.time() - start_time
        for move_index in range(self.move_count):
            if time.time() + refit_seconds > self.deadline or current_value == -np.inf:
                break
            added_indices, dropped_indices = self._propose_move(evaluator, move_index, rng)
            dropped_indices = _exclude_class_emptying_drops(dropped_indices, evaluator)
            capacity = self.column_budget - evaluator.selected_mask.sum() + len(dropped_indices)
            added_indices = added_indices[:capacity]
            flipped_indices = np.append(added_indices, dropped_indices)
            if not len(flipped_indices):
                continue
            added_cost = self.row_costs[added_indices].sum()
            threshold = current_value + added_cost - self.row_costs[dropped_indices].sum()
            new_value = evaluator.evaluate_move(flipped_indices, threshold)
            if new_value > threshold:
                evaluator.apply_move(flipped_indices)
                current_value = new_value
        return evaluator.selected_mask.copy()

    def _propose_move(
        self, evaluator: MoveEvaluator, move_index: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices to add and the indices to drop."""
        selected_mask = evaluator.selected_mask
        batch_size = draw_batch_size(selected_mask, rng)
        weights = self.proposal_weights**PROPOSAL_WEIGHT_EXPONENT
        added_indices = sample_without_replacement(~selected_mask, weights, batch_size, rng)
        droppable_mask = selected_mask & ~self.protected_mask
        dropped_indices = sample_without_replacement(droppable_mask, 1 / weights, batch_size, rng)
        no_indices = np.empty(0, int)
        if rng.random() < DROP_MOVE_PROBABILITY or not len(added_indices):
            return no_indices, dropped_indices
        if selected_mask.sum() + batch_size > self.column_budget:
            return added_indices, dropped_indices
        return added_indices, no_indices


def draw_batch_size(selected_mask: np.ndarray, rng: np.random.Generator) -> int:
    """Draw the number of rows that one move adds or drops."""
    return 1 + int(rng.integers(1 + int(MAX_BATCH_FRACTION * selected_mask.sum())))


def sample_without_replacement(
    eligible_mask: np.ndarray, weights: np.ndarray, sample_size: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw at most `sample_size` indices of `eligible_mask`, in proportion to `weights`."""
    eligible_indices = np.flatnonzero(eligible_mask)
    sort_keys = rng.exponential(size=len(eligible_indices)) / weights[eligible_indices]
    return eligible_indices[np.argsort(sort_keys)[:sample_size]]


def _exclude_class_emptying_drops(
    dropped_indices: np.ndarray, evaluator: MoveEvaluator
) -> np.ndarray:
    y, class_count = evaluator.y, evaluator.problem.n_classes
    selected_counts = np.bincount(y[evaluator.selected_mask], minlength=class_count)
    dropped_counts = np.bincount(y[dropped_indices], minlength=class_count)
    has_remaining_rows = selected_counts > dropped_counts
    return dropped_indices[has_remaining_rows[y[dropped_indices]]]
