"""Local search on the fraction of the rows that is kept in each leaf of a tree.

One row seldom changes a split near the root. Thinning a whole leaf or subtree does, because it
changes the weight of that region in the impurity of every node above it.
"""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.column_generation.column import OBJECTIVE_TOLERANCE
from isel_mlflow.column_generation.local_search.base import RefinementSearch

AGREEING, DISAGREEING, GROUPS_PER_LEAF = range(3)
MAX_CHANGES_PER_MOVE = 3
DISAGREEING_PROBABILITY = 0.25
CLEARING_PROBABILITY = 0.3  # that a change to the disagreeing rows drops them all
SUBTREE_PROBABILITY = 0.4
LOG_FACTOR_SCALE = 1.0


class LeafPartition(NamedTuple):
    """The division of rows by a tree whose leaves are numbered depth first."""

    row_leaves: np.ndarray
    is_agreeing: np.ndarray  # whether each row's label is its leaf's prediction
    subtree_ranges: list[range]  # the leaves under each split


def partition_by_leaf(
    children: np.ndarray, row_nodes: np.ndarray, is_agreeing: np.ndarray
) -> LeafPartition:
    """Renumber the leaves `row_nodes`. `children` has two for each node, or -1 for a leaf."""
    leaf_numbers = np.zeros(len(children), int)
    subtree_ranges, leaf_count = [], 0
    stack: list[tuple[int, int | None]] = [(0, None)]
    while stack:
        node, first_leaf = stack.pop()
        if first_leaf is not None:
            subtree_ranges.append(range(first_leaf, leaf_count))
        elif children[node, 0] < 0:
            leaf_numbers[node] = leaf_count
            leaf_count += 1
        else:
            stack += [(node, leaf_count), *((child, None) for child in children[node])]
    return LeafPartition(leaf_numbers[row_nodes], is_agreeing, subtree_ranges)


@dataclass(frozen=True, kw_only=True)
class KeepFractionSearch(RefinementSearch):
    """Hill climbing on the number of agreeing and of disagreeing rows that each leaf keeps.

    A leaf keeps the first rows of a fixed random order. Disagreeing rows are needed where a split
    only separates probabilities.
    """

    partition: LeafPartition

    def optimize_subset(self, evaluator: MoveEvaluator, rng: np.random.Generator) -> np.ndarray:
        partition = self.partition
        leaf_count = len(partition.subtree_ranges) + 1
        groups = GROUPS_PER_LEAF * partition.row_leaves + ~partition.is_agreeing
        is_required = self._find_required_rows(evaluator.y)
        # A move of many rows cannot weigh one row's cost, so it never adds a row that has one.
        is_free = ((self.row_costs <= 0) | self.initial_mask) & ~is_required
        ranks = self._rank_rows(groups, is_free, rng)
        ranks[is_required] = -1

        def count_rows(mask: np.ndarray) -> np.ndarray:
            counts = np.bincount(groups, mask & is_free, GROUPS_PER_LEAF * leaf_count)
            return counts.reshape(leaf_count, GROUPS_PER_LEAF)

        max_counts, counts = count_rows(is_free), count_rows(self.initial_mask)
        capacity = self.column_budget - is_required.sum()
        value = evaluator.reset(self.initial_mask) - self.row_costs @ self.initial_mask
        best_value, best_mask = value, self.initial_mask
        for _ in range(self.move_count):
            if time.time() > self.deadline:
                break
            new_counts = np.minimum(self._perturb_counts(counts, max_counts, rng), max_counts)
            new_counts *= min(1.0, capacity / max(new_counts.sum(), 1))
            mask = ranks + 1 <= new_counts.ravel()[groups]
            flipped_indices = np.flatnonzero(mask != evaluator.selected_mask)
            if not len(flipped_indices):
                continue
            row_cost = self.row_costs @ mask
            threshold = value + row_cost - OBJECTIVE_TOLERANCE
            new_value = evaluator.evaluate_move(flipped_indices, threshold)
            if not new_value >= threshold:  # also rejects NaN
                continue
            evaluator.apply_move(flipped_indices)
            value, counts = new_value - row_cost, new_counts
            if value > best_value + OBJECTIVE_TOLERANCE:
                best_value, best_mask = value, mask
        return best_mask

    def _find_required_rows(self, y: np.ndarray) -> np.ndarray:
        """Return the mask of the protected rows, and of one selected row of each other class."""
        is_required = self.protected_mask.copy()
        selected_indices = np.flatnonzero(self.initial_mask)
        is_disagreeing = ~self.partition.is_agreeing[selected_indices]
        selected_indices = selected_indices[np.argsort(is_disagreeing, kind="stable")]
        _, first_indices = np.unique(y[selected_indices], return_index=True)
        is_required[selected_indices[first_indices]] = True
        return is_required

    def _rank_rows(
        self, groups: np.ndarray, is_free: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return each row's rank in its group: selected rows first, and rows not free last."""
        order = np.lexsort((rng.random(len(groups)), ~self.initial_mask, ~is_free, groups))
        sorted_groups = groups[order]
        ranks = np.empty(len(groups))
        ranks[order] = np.arange(len(groups)) - np.searchsorted(sorted_groups, sorted_groups)
        return ranks

    def _perturb_counts(
        self, counts: np.ndarray, max_counts: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        counts, subtree_ranges = counts.copy(), self.partition.subtree_ranges
        for _ in range(rng.integers(MAX_CHANGES_PER_MOVE) + 1):
            leaf = int(rng.integers(len(counts)))
            if rng.random() < DISAGREEING_PROBABILITY:
                fraction = rng.random() * (rng.random() > CLEARING_PROBABILITY)
                counts[leaf, DISAGREEING] = fraction * max_counts[leaf, DISAGREEING]
                continue
            leaves = range(leaf, leaf + 1)
            if subtree_ranges and rng.random() < SUBTREE_PROBABILITY:
                leaves = subtree_ranges[rng.integers(len(subtree_ranges))]
            block = counts[leaves.start : leaves.stop]
            block *= np.exp(LOG_FACTOR_SCALE * rng.normal())
            np.maximum(block[:, AGREEING], 1, out=block[:, AGREEING])
        return counts
