"""The published greedy heuristics for initial columns."""

import time
from dataclasses import dataclass

import numpy as np

from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.column_generation.column import OBJECTIVE_TOLERANCE
from isel_mlflow.column_generation.local_search.base import LocalSearch


@dataclass(frozen=True, kw_only=True)
class BackwardElimination(LocalSearch):
    """Drops rows while the objective value stays within `tolerance` of its initial value.

    One random row of each class is never dropped.
    """

    origin = "backward"
    tolerance: float = 0.0

    def optimize_subset(self, evaluator: MoveEvaluator, rng: np.random.Generator) -> np.ndarray:
        return self._eliminate_rows(evaluator, np.ones(len(self.row_indices), bool), rng)

    def _split_into_moves(self, indices: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """Shuffle `indices`, and split them into at most `move_count` batches."""
        if not len(indices):
            return []
        return np.array_split(rng.permutation(indices), min(self.move_count, len(indices)))

    def _eliminate_rows(
        self, evaluator: MoveEvaluator, initial_mask: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        threshold = evaluator.reset(initial_mask) - self.tolerance - OBJECTIVE_TOLERANCE
        selected_indices = np.flatnonzero(initial_mask)
        retained_indices = _sample_one_per_class(evaluator.y[selected_indices], rng)
        removable_indices = np.delete(selected_indices, retained_indices)
        for dropped_indices in self._split_into_moves(removable_indices, rng):
            if time.time() > self.deadline:
                break
            if evaluator.evaluate_move(dropped_indices, threshold) >= threshold:
                evaluator.apply_move(dropped_indices)
        return evaluator.selected_mask.copy()


@dataclass(frozen=True, kw_only=True)
class StepwiseSelection(BackwardElimination):
    """Forward selection in random order, followed by backward elimination."""

    origin = "forward"

    def optimize_subset(self, evaluator: MoveEvaluator, rng: np.random.Generator) -> np.ndarray:
        initial_mask = np.zeros(len(self.row_indices), bool)
        initial_mask[_sample_one_per_class(evaluator.y, rng)] = True
        current_value = evaluator.reset(initial_mask)
        row_count = initial_mask.sum()
        for added_indices in self._split_into_moves(np.flatnonzero(~initial_mask), rng):
            if time.time() > self.deadline:
                break
            if row_count + len(added_indices) > self.column_budget:
                continue
            new_value = evaluator.evaluate_move(added_indices, current_value)
            if new_value > current_value + OBJECTIVE_TOLERANCE:
                evaluator.apply_move(added_indices)
                current_value = new_value
                row_count += len(added_indices)
        return self._eliminate_rows(evaluator, evaluator.selected_mask.copy(), rng)


def _sample_one_per_class(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order = rng.permutation(len(y))
    _, first_occurrences = np.unique(y[order], return_index=True)
    return order[first_occurrences]
