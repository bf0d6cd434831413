"""Iterated local search for the tree of a given size that best fits the validation samples.

Each step removes some splits of a random subtree, regrows it greedily on random features, and then
refits its splits and leaves in turn (tree alternating optimization).
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from isel_mlflow.column_generation.target_tree import kernels
from isel_mlflow.column_generation.target_tree.kernels import (
    BIN,
    FEATURE,
    LEAF,
    LEFT_CHILD,
    NODE_FIELD_COUNT,
)
from isel_mlflow.column_generation.target_tree.samples import BinnedSamples, LeafCriterion
from isel_mlflow.column_generation.target_tree.teaching import TargetSplits

ROOT = 0
MAX_PASSES = 8
MIN_PASS_GAIN = 1e-5
CATCH_UP_PASSES = 3  # a subtree is abandoned if this many passes like its last would not suffice
FEATURE_FRACTION_RANGE = (0.2, 1.0)
MAX_GROWTH_BRIER_FACTOR = 30  # a larger Brier weight favours splits that only pay further down
HOIST_PROBABILITY = 0.4
RESTART_FRACTION = 0.3  # of the cost, spent on independent trees

# Nominal microseconds.
CALL_COST_US = 35
VISIT_COST_US = 0.012  # for each sample at each node
CELL_COST_US = 0.0008


@dataclass(frozen=True, kw_only=True)
class TargetTreeTask:
    """The inputs of one search, which can be pickled and sent to a worker.

    Attributes
    ----------
    search_samples, all_samples : BinnedSamples
        The structure is searched on the first, and the result is refitted on the second.
    cost_us : float
        The work allowed, in nominal microseconds, which depend on shapes only.
    deadline : float
        The `time.time()` at which the search stops.
    """

    search_samples: BinnedSamples
    all_samples: BinnedSamples
    criterion: LeafCriterion
    max_leaf_count: int
    max_depth: int
    leaf_penalty: float
    cost_us: float
    seed: int
    deadline: float = np.inf


@dataclass(frozen=True)
class TargetTree:
    """A tree on binned features, in the arrays that `kernels` describes."""

    nodes: np.ndarray
    payoffs: np.ndarray
    predictions: np.ndarray

    @property
    def leaf_count(self) -> int:
        """The number of leaves."""
        return len(self.get_splits()) + 1

    @property
    def children(self) -> np.ndarray:
        """The two children of each node, or LEAF."""
        return np.where(self.nodes[:, [FEATURE]] == LEAF, LEAF, self.nodes[:, LEFT_CHILD:])

    def copy(self) -> TargetTree:
        """Return a tree with its own arrays."""
        return TargetTree(self.nodes.copy(), self.payoffs.copy(), self.predictions.copy())

    def list_nodes(self, root: int = ROOT) -> list[int]:
        """Return the nodes under `root`."""
        return kernels.list_nodes(self.nodes, root).tolist()

    def get_splits(self, root: int = ROOT) -> list[int]:
        """Return the nodes under `root` that are not leaves."""
        nodes = kernels.list_nodes(self.nodes, root)
        return nodes[self.nodes[nodes, FEATURE] != LEAF].tolist()

    def find_leaves(self, bins: np.ndarray) -> np.ndarray:
        """Return the leaf of each row of `bins`."""
        return kernels.find_leaves(self.nodes, ROOT, bins)

    def unbin_splits(self, feature_thresholds: list[np.ndarray]) -> TargetSplits:
        """Return the splits on the original features, which `feature_thresholds` binned."""
        thresholds = np.zeros(len(self.nodes))
        for node in self.get_splits():
            feature, split_bin = self.nodes[node, [FEATURE, BIN]]
            thresholds[node] = feature_thresholds[feature][split_bin]
        return TargetSplits(self.nodes[:, FEATURE].copy(), thresholds, self.children)


@dataclass(frozen=True)
class _Region:
    """A node, with the samples that reach it."""

    node: int
    depth: int
    sample_indices: np.ndarray


def find_target_tree(task: TargetTreeTask) -> TargetTree:
    """Maximise the value of a tree's leaves under the criterion, minus the leaf penalties."""
    tree = _Optimizer(task, task.search_samples).search_structure()
    _Optimizer(task, task.all_samples).refit_tree(tree)
    return tree


class _Optimizer:
    """Improves trees on one set of samples, and counts the work done."""

    def __init__(self, task: TargetTreeTask, samples: BinnedSamples) -> None:
        self.task = task
        self.samples = samples
        self.rng = np.random.default_rng(task.seed)
        self.elapsed_cost_us = 0.0
        self._classes_per_sample = np.count_nonzero(samples.weighted_labels) / len(samples.bins)

    def search_structure(self) -> TargetTree:
        """Return the best tree that is found within the task's cost and deadline."""
        task = self.task
        node_capacity = 2 * task.max_leaf_count - 1
        tree = TargetTree(
            nodes=np.full((node_capacity, NODE_FIELD_COUNT), LEAF),
            payoffs=np.zeros((node_capacity, len(task.criterion.error_costs))),
            predictions=np.zeros(node_capacity, np.int64),
        )
        root_region = self._get_root_region()
        self._grow_subtree(tree, root_region, 1.0, MAX_GROWTH_BRIER_FACTOR)
        self.refit_tree(tree)
        while self.elapsed_cost_us < task.cost_us and time.time() < task.deadline:
            if not (splits := tree.get_splits()):
                break
            if self.elapsed_cost_us < RESTART_FRACTION * task.cost_us:
                tree = self._try_perturbation(tree, root_region, ROOT, keeps_child=False)
                continue
            scope = splits[self.rng.integers(len(splits))]
            scope_splits = tree.get_splits(scope)
            node = scope_splits[self.rng.integers(len(scope_splits))]
            keeps_child = self.rng.random() < HOIST_PROBABILITY
            tree = self._try_perturbation(tree, self._find_region(tree, scope), node, keeps_child)
        return tree

    def refit_tree(self, tree: TargetTree) -> float:
        """Refit all splits and leaves of `tree` until they converge, and return its value."""
        return self._converge(tree, self._get_root_region(), min_value=-np.inf)

    def _try_perturbation(
        self, tree: TargetTree, region: _Region, node: int, keeps_child: bool
    ) -> TargetTree:
        """Replace `node` by a leaf or one child, regrow `region`, and return the better tree."""
        current_value = self._refit(tree, region, refits_splits=False)
        candidate = tree.copy()
        if keeps_child:
            child = tree.nodes[node, LEFT_CHILD + self.rng.integers(2)]
            candidate.nodes[node] = tree.nodes[child]
        else:
            candidate.nodes[node, FEATURE] = LEAF
        feature_fraction = self.rng.uniform(*FEATURE_FRACTION_RANGE)
        brier_factor = MAX_GROWTH_BRIER_FACTOR ** self.rng.random()
        self._grow_subtree(candidate, region, feature_fraction, brier_factor)
        value = self._converge(candidate, region, current_value)
        return candidate if value >= current_value else tree

    def _converge(self, tree: TargetTree, region: _Region, min_value: float) -> float:
        """Refit `region` until it converges or cannot reach `min_value`; return its value."""
        value = self._refit(tree, region, refits_splits=False)
        for _ in range(MAX_PASSES):
            gain = self._refit(tree, region, refits_splits=True) - value
            value += gain
            if gain < MIN_PASS_GAIN or value + CATCH_UP_PASSES * gain < min_value:
                break
        return value

    def _refit(self, tree: TargetTree, region: _Region, *, refits_splits: bool) -> float:
        split_count = len(tree.list_nodes(region.node)) // 2
        visit_count = len(region.sample_indices) * np.log2(split_count + 1)
        if refits_splits:
            self._add_cost(2 * visit_count, filled_width=1, scanned_width=split_count)
        value = kernels.refit_subtree(
            self.samples,
            self.task.criterion,
            tree.nodes,
            tree.payoffs,
            tree.predictions,
            region.node,
            region.sample_indices,
            refits_splits,
        )
        return value - self.task.leaf_penalty * split_count

    def _grow_subtree(
        self, tree: TargetTree, region: _Region, feature_fraction: float, brier_factor: float
    ) -> None:
        """Split the leaves in `region`, best first, while the tree has free nodes."""
        criterion = self.task.criterion._replace(
            brier_weights=brier_factor * self.task.criterion.brier_weights
        )
        free_nodes = sorted(set(range(len(tree.nodes))) - set(tree.list_nodes()))
        new_leaves = list(self._traverse_leaf_regions(tree, region))
        frontier: list[tuple[float, int, int, _Region]] = []
        while free_nodes:
            for leaf in new_leaves:
                if leaf.depth < self.task.max_depth:
                    frontier.append((*self._find_split(leaf, criterion, feature_fraction), leaf))
            frontier.sort(key=lambda entry: entry[0])
            if not frontier:
                return
            gain, feature, split_bin, leaf = frontier.pop()
            if feature == LEAF or gain <= self.task.leaf_penalty:
                return
            children = [free_nodes.pop(), free_nodes.pop()]
            tree.nodes[leaf.node] = feature, split_bin, *children
            tree.nodes[children, FEATURE] = LEAF
            new_leaves = self._split_region(tree, leaf)

    def _find_split(
        self, leaf: _Region, criterion: LeafCriterion, feature_fraction: float
    ) -> tuple[float, int, int]:
        draws = self.rng.random(len(self.samples.omitted_cells))
        feature_mask = draws <= max(feature_fraction, draws.min())
        self._add_cost(
            len(leaf.sample_indices), self._classes_per_sample, len(criterion.error_costs)
        )
        return kernels.find_leaf_split(self.samples, criterion, leaf.sample_indices, feature_mask)

    def _add_cost(self, visit_count: float, filled_width: float, scanned_width: int) -> None:
        """Count the work of filling and of scanning histograms, given the values in each cell."""
        samples = self.samples
        filled_cells = visit_count * len(samples.cells) / len(samples.bins)
        scanned_cells = 2 * samples.feature_offsets[-1]
        cell_cost_us = CELL_COST_US * (filled_width * filled_cells + scanned_width * scanned_cells)
        self.elapsed_cost_us += CALL_COST_US + VISIT_COST_US * visit_count + cell_cost_us

    def _get_root_region(self) -> _Region:
        return _Region(ROOT, 0, np.arange(len(self.samples.bins), dtype=np.uint32))

    def _split_region(self, tree: TargetTree, region: _Region) -> list[_Region]:
        split, indices = tree.nodes[region.node].tolist(), region.sample_indices.copy()
        middle = kernels.partition_samples(self.samples.bins, split[FEATURE], split[BIN], indices)
        left_child, right_child = split[LEFT_CHILD:]
        return [
            _Region(left_child, region.depth + 1, indices[:middle]),
            _Region(right_child, region.depth + 1, indices[middle:]),
        ]

    def _find_region(self, tree: TargetTree, node: int) -> _Region:
        region = self._get_root_region()
        while region.node != node:
            left, right = self._split_region(tree, region)
            region = left if node in tree.list_nodes(left.node) else right
        return region

    def _traverse_leaf_regions(self, tree: TargetTree, region: _Region) -> Iterator[_Region]:
        stack = [region]
        while stack:
            region = stack.pop()
            if tree.nodes[region.node, FEATURE] == LEAF:
                yield region
            else:
                stack += self._split_region(tree, region)
