"""Simulated annealing, for incremental evaluators, whose single-row moves are cheap."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.column_generation.column import OBJECTIVE_TOLERANCE
from isel_mlflow.column_generation.local_search.base import RefinementSearch
from isel_mlflow.problem import Problem

INITIAL_TEMPERATURE = 3e-4
FULL_TEMPERATURE_ROW_COUNT = 2000  # in a larger dataset one row matters less, so it is cooler

ADD, DROP, SWAP, NEIGHBOUR_SWAP = range(4)
MOVE_PROBABILITIES = (0.4, 0.4, 0.2, 0.0)
MOVE_PROBABILITIES_WITH_NEIGHBOURS = (0.3, 0.2, 0.1, 0.4)

MAX_BUDGET_EXCESS_FRACTION = 0.03
INFEASIBILITY_PENALTY_FACTOR = 1.02
MIN_INFEASIBILITY_PENALTY = 1e-7


class _SubsetState:
    """The current subset, in lists: indexing an ndarray costs more than some moves do."""

    def __init__(self, evaluator: MoveEvaluator, protected_mask: np.ndarray) -> None:
        selected_mask = evaluator.selected_mask
        self.labels = evaluator.y.tolist()
        self.droppable_rows = np.flatnonzero(selected_mask & ~protected_mask).tolist()
        self.class_counts = np.bincount(evaluator.y[selected_mask]).tolist()
        self.size = int(selected_mask.sum())

    def add_row(self, row: int) -> None:
        self.droppable_rows.append(row)
        self.class_counts[self.labels[row]] += 1
        self.size += 1

    def drop_row(self, list_index: int) -> None:
        """Remove `droppable_rows[list_index]` in constant time."""
        self.class_counts[self.labels[self.droppable_rows[list_index]]] -= 1
        self.droppable_rows[list_index] = self.droppable_rows[-1]
        self.droppable_rows.pop()
        self.size -= 1


@dataclass(frozen=True, kw_only=True)
class SimulatedAnnealing(RefinementSearch):
    """Adds, drops and swaps single rows, with a linear cooling schedule.

    At `column_budget`, a swap would need a good addition and a good drop in the same move. The
    subset may therefore exceed the budget slightly, and an adaptive penalty for each row then
    grows until the subset is feasible again.

    Attributes
    ----------
    neighbour_indices : ndarray of shape (n_rows, n_neighbours) or None
        Each row's nearest rows in its own class. None disables neighbour swaps.
    """

    neighbour_indices: np.ndarray | None = None
    temperature_scale: float = 1.0

    def optimize_subset(self, evaluator: MoveEvaluator, rng: np.random.Generator) -> np.ndarray:
        current_value = evaluator.reset(self.initial_mask)
        selected_mask = evaluator.selected_mask
        subset = _SubsetState(evaluator, self.protected_mask)
        labels = subset.labels
        row_costs = self.row_costs.tolist()
        budget = self.column_budget
        max_size = budget + 1 + int(MAX_BUDGET_EXCESS_FRACTION * budget)
        min_penalty = MIN_INFEASIBILITY_PENALTY * evaluator.problem.metric.scale
        infeasibility_penalty = min_penalty
        total_gain = best_gain = 0.0
        best_mask = self.initial_mask.copy()

        proposals = self._draw_proposals(evaluator.problem, rng)
        for move_type, added_row, drop_draw, neighbour_rank, threshold_offset in proposals:
            if not subset.droppable_rows:
                break
            list_index = int(drop_draw * len(subset.droppable_rows))
            dropped_row = subset.droppable_rows[list_index]
            if move_type == NEIGHBOUR_SWAP and self.neighbour_indices is not None:
                added_row = self.neighbour_indices.item(dropped_row, neighbour_rank)
            is_adding = move_type != DROP
            is_dropping = move_type != ADD or subset.size >= max_size
            if is_adding and selected_mask[added_row]:
                continue
            dropped_class = labels[dropped_row]
            is_replaced = is_adding and labels[added_row] == dropped_class
            if is_dropping and subset.class_counts[dropped_class] == 1 and not is_replaced:
                continue
            if time.time() > self.deadline:
                break
            if evaluator.needs_refresh:
                value_error = evaluator.refresh() - current_value
                current_value += value_error
                total_gain += value_error
                # The best subset's value has a similar error, since it is usually a recent one.
                best_gain = max(0.0, best_gain + value_error)

            if subset.size > budget:
                infeasibility_penalty *= INFEASIBILITY_PENALTY_FACTOR
            elif subset.size < budget:
                relaxed_penalty = infeasibility_penalty / INFEASIBILITY_PENALTY_FACTOR
                infeasibility_penalty = max(relaxed_penalty, min_penalty)
            flipped_indices = np.array([added_row] * is_adding + [dropped_row] * is_dropping)
            move_cost = row_costs[added_row] * is_adding - row_costs[dropped_row] * is_dropping
            size_penalty = infeasibility_penalty * (is_adding - is_dropping)
            threshold = current_value + move_cost + size_penalty + threshold_offset
            new_value = evaluator.evaluate_move(flipped_indices, threshold)
            if not new_value >= threshold:  # also rejects NaN
                continue

            evaluator.apply_move(flipped_indices)
            total_gain = total_gain + new_value - current_value - move_cost
            current_value = new_value
            if is_dropping:
                subset.drop_row(list_index)
            if is_adding:
                subset.add_row(added_row)
            if total_gain > best_gain + OBJECTIVE_TOLERANCE and subset.size <= budget:
                best_gain = total_gain
                best_mask = selected_mask.copy()
        return best_mask

    def _draw_proposals(
        self, problem: Problem, rng: np.random.Generator
    ) -> Iterator[tuple[int, int, float, int, float]]:
        """Draw the random numbers of all moves at once."""
        move_count = self.move_count
        size_factor = min(1.0, FULL_TEMPERATURE_ROW_COUNT / problem.n_rows) ** 0.5
        temperature = INITIAL_TEMPERATURE * problem.metric.scale * size_factor
        temperature *= self.temperature_scale
        move_probabilities, neighbour_count = MOVE_PROBABILITIES, 1
        if self.neighbour_indices is not None:
            move_probabilities = MOVE_PROBABILITIES_WITH_NEIGHBOURS
            neighbour_count = self.neighbour_indices.shape[1]
        row_probabilities = self.proposal_weights / self.proposal_weights.sum()

        move_types = rng.choice(len(move_probabilities), move_count, p=move_probabilities)
        added_rows = rng.choice(len(self.row_indices), move_count, p=row_probabilities)
        drop_draws = rng.random(move_count)
        neighbour_ranks = rng.integers(neighbour_count, size=move_count)
        # The Metropolis criterion, as a non-positive offset to the acceptance threshold.
        temperatures = temperature * np.linspace(1, 0, move_count)
        threshold_offsets = temperatures * np.log1p(-rng.random(move_count))
        draws = move_types, added_rows, drop_draws, neighbour_ranks, threshold_offsets
        return zip(*(values.tolist() for values in draws), strict=True)
