"""The pricer that finds good small trees, and then rows on which the classifier grows them."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from isel_mlflow.classifiers.leaf_limit import get_max_leaf_count
from isel_mlflow.column_generation.candidate_pool import TIE_BREAKING_NOISE
from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.local_search.keep_fractions import (
    KeepFractionSearch,
    LeafPartition,
    partition_by_leaf,
)
from isel_mlflow.column_generation.local_search.runner import LocalSearchRunner
from isel_mlflow.column_generation.local_search.split_matching import SplitMatchingSearch
from isel_mlflow.column_generation.pricing.base import PricingIteration
from isel_mlflow.column_generation.pricing.local_search import LocalSearchPricer
from isel_mlflow.column_generation.seeding import draw_seed
from isel_mlflow.column_generation.target_tree.criterion import make_leaf_criterion
from isel_mlflow.column_generation.target_tree.samples import (
    BinnedSamples,
    bin_features,
    compute_thresholds,
    make_binned_samples,
    sparsify_labels,
)
from isel_mlflow.column_generation.target_tree.search import (
    TargetTree,
    TargetTreeTask,
    find_target_tree,
)
from isel_mlflow.objective.objective import Objective
from isel_mlflow.objective.validation_set import ValidationSet
from isel_mlflow.utils.indexing import draw_stratified_sample, get_evenly_spaced_indices, take_rows

ORIGIN = "target_tree"

# Successive candidates cycle through these. A size is a multiple of the root of the row count.
SIZE_FACTORS = (1.5, 0.75, 2.5, 1.0, 2.0, 0.5)
BRIER_WEIGHTS = (0.15, 0.6, 0.05, 0.3, 0.1, 1.5)
BALANCING_EXPONENTS = (0.5, 0.0, 1.0)
MIN_TARGET_LEAVES = 16
MAX_TARGET_LEAVES = 128
MAX_MATCHED_LEAVES = 32
PENALIZED_SIZE_DIVISOR = 4
MIN_ROWS_PER_LEAF = 4  # a split with fewer rows on one side is seldom the best one of a node

MIN_SEARCH_SAMPLES = 2000
MIN_TEACHING_SAMPLES = 4000
SAMPLES_PER_LEAF = 100
MAX_SAMPLES = 30_000
MAX_THRESHOLD_ROWS = 10_000
MIN_TEACHING_ROWS = 2400
TEACHING_ROWS_PER_LEAF = 60
MIN_TEACHING_ROWS_PER_CLASS = 50

# The fractions of the search budget.
TARGET_COST_FRACTION = 0.4
TEACHING_COST_FRACTION = 0.25
THINNING_COST_FRACTION = 0.1
ANNEALING_COST_FRACTION = 0.25

BLOCK_MOVE_COST_FACTOR = 2  # relative to a move of one row
BLOCK_MOVE_OVERHEAD_US = 100
REFIT_COST_FACTOR = 0.4  # a refit costs the same for any move, and a small tree is quick to score


class TargetTreePricer(LocalSearchPricer):
    """Prices one column for each target tree, and then refines the best column so far.

    A target tree is optimized on the validation set directly. Its row weights are 1 for the rows
    whose label it predicts, and `KeepFractionSearch` thins those until the classifier, which is
    greedy, chooses similar splits.
    """

    combines_parent_columns = False

    def propose_columns(self, iteration: PricingIteration) -> list[Column]:
        tasks = [
            self._create_task(iteration, index) for index in range(self.budget.candidate_count)
        ]
        trees = self.runner.executor.map(find_target_tree, [(task,) for task in tasks])
        searches = [
            self._create_teaching_search(iteration, tree, index) for index, tree in enumerate(trees)
        ]
        columns = self._teaching_runner.run_searches(searches)
        columns = [replace(column, origin=ORIGIN) for column in columns]
        if not self.search_config.refine or self.deadline.is_expired():
            return columns
        return columns + self._refine_best_subset(iteration, columns)

    @cached_property
    def _teaching_runner(self) -> LocalSearchRunner:
        """A runner on fewer samples, because a move of many rows routes all samples again."""
        objective = self._subsample_objective(MIN_TEACHING_SAMPLES)
        return replace(self.runner, surrogate_objective=objective)

    @cached_property
    def _thresholds(self) -> list[np.ndarray]:
        pool_indices = get_evenly_spaced_indices(len(self.pool), MAX_THRESHOLD_ROWS)
        return compute_thresholds(self._take_pool_rows(pool_indices))

    @cached_property
    def _all_samples(self) -> BinnedSamples:
        return self._bin_samples(self.runner.surrogate_objective.validation_set)

    @cached_property
    def _search_samples(self) -> BinnedSamples:
        objective = self._subsample_objective(MIN_SEARCH_SAMPLES)
        return sparsify_labels(self._bin_samples(objective.validation_set))

    def _subsample_objective(self, min_sample_count: int) -> Objective:
        leaf_count = self._compute_leaf_count(float(np.median(SIZE_FACTORS)))
        sample_count = max(min_sample_count, SAMPLES_PER_LEAF * leaf_count)
        return self.runner.surrogate_objective.subsample(sample_count)

    def _bin_samples(self, validation_set: ValidationSet) -> BinnedSamples:
        indices = get_evenly_spaced_indices(validation_set.sample_count, MAX_SAMPLES)
        weighted_labels = validation_set.soft_labels * validation_set.sample_weight[:, None]
        X = take_rows(validation_set.X, indices)
        return make_binned_samples(X, weighted_labels[indices], self._thresholds)

    def _take_pool_rows(self, pool_indices: np.ndarray) -> Any:
        return take_rows(self.pool.problem.X, self.pool.row_indices[pool_indices])

    def _compute_leaf_count(self, size_factor: float) -> int:
        """Return the size of a target tree, within the limits of the classifier and the budget."""
        size = np.clip(size_factor * len(self.pool) ** 0.5, MIN_TARGET_LEAVES, MAX_TARGET_LEAVES)
        if self.runner.surrogate_objective.leaf_penalty:
            size /= PENALIZED_SIZE_DIVISOR
        budget_limit = self.budget.column_budget / self._get_min_leaf_rows()
        return max(2, int(min(size, budget_limit, get_max_leaf_count(self.pool.problem.estimator))))

    def _get_min_leaf_rows(self) -> float:
        min_samples_leaf = self.pool.problem.estimator.min_samples_leaf
        if min_samples_leaf < 1:
            min_samples_leaf *= self.budget.column_budget
        return max(MIN_ROWS_PER_LEAF, min_samples_leaf)

    def _get_cost_us(self, cost_fraction: float, search_count: int = 1) -> float:
        """Return the budget of each of the `search_count` searches in one iteration."""
        total_count = search_count * self.budget.max_iterations
        return cost_fraction * self.budget.estimated_cost_us / total_count

    def _compute_deadline(self, index: int, row_count: int) -> float:
        """Return the deadline of a search; half of the time is left for the following ones."""
        return self.deadline.compute_task_deadline(
            row_count, index, 2 * self.budget.candidate_count
        )

    def _create_task(self, iteration: PricingIteration, index: int) -> TargetTreeTask:
        candidate_count, objective = self.budget.candidate_count, self.runner.surrogate_objective
        variant = (iteration.number - 1) * candidate_count + index
        size_factor, brier_weight, balancing_exponent = (
            values[variant % len(values)]
            for values in (SIZE_FACTORS, BRIER_WEIGHTS, BALANCING_EXPONENTS)
        )
        leaf_count = self._compute_leaf_count(size_factor)
        return TargetTreeTask(
            search_samples=self._search_samples,
            all_samples=self._all_samples,
            criterion=make_leaf_criterion(
                objective,
                self.pool.validation_source.class_decision_weights,
                brier_weight,
                balancing_exponent,
                min_leaf_weight=self._get_min_leaf_rows() / len(self.pool),
            ),
            max_leaf_count=leaf_count,
            max_depth=self.pool.problem.estimator.max_depth or leaf_count,
            leaf_penalty=objective.leaf_penalty,
            cost_us=self._get_cost_us(TARGET_COST_FRACTION, candidate_count),
            seed=draw_seed(iteration.rng),
            deadline=self._compute_deadline(index, MIN_TEACHING_ROWS),
        )

    def _create_teaching_search(
        self, iteration: PricingIteration, tree: TargetTree, index: int
    ) -> KeepFractionSearch:
        """Return the search that starts from the rows whose label `tree` predicts."""
        pool, rng = self.pool, iteration.rng
        sample_size = max(MIN_TEACHING_ROWS, TEACHING_ROWS_PER_LEAF * tree.leaf_count)
        sample = draw_stratified_sample(pool.y, sample_size, rng, MIN_TEACHING_ROWS_PER_CLASS)
        row_weights = np.zeros(len(pool))
        row_weights[sample] = self._partition_by_target(tree, sample).is_agreeing
        subset = self._select_rows(iteration, row_weights)
        pool_indices = np.union1d(sample, subset)
        search = self._create_thinning_search(
            iteration,
            subset,
            pool_indices,
            self._partition_by_target(tree, pool_indices),
            self._get_cost_us(TEACHING_COST_FRACTION, self.budget.candidate_count),
            self._compute_deadline(index, len(subset)),
        )
        # In the small leaves of a large tree, most splits that differ from the target's are ties.
        if self.budget.is_incremental and tree.leaf_count <= MAX_MATCHED_LEAVES:
            return SplitMatchingSearch(**vars(search), target=tree.unbin_splits(self._thresholds))
        return search

    def _partition_by_target(self, tree: TargetTree, pool_indices: np.ndarray) -> LeafPartition:
        leaves = tree.find_leaves(
            bin_features(self._take_pool_rows(pool_indices), self._thresholds)
        )
        is_agreeing = tree.predictions[leaves] == self.pool.y[pool_indices]
        return partition_by_leaf(tree.children, leaves, is_agreeing)

    def _select_rows(self, iteration: PricingIteration, row_weights: np.ndarray) -> np.ndarray:
        """Return a feasible subset of the rows of weight 1 that have no dual value."""
        is_priced = iteration.dual_values > 0
        noise = TIE_BREAKING_NOISE * iteration.rng.random(len(row_weights))
        priorities = row_weights - is_priced - noise
        return self.pool.repair_column(np.flatnonzero(priorities > 0), priorities)

    def _create_thinning_search(
        self,
        iteration: PricingIteration,
        subset: np.ndarray,
        pool_indices: np.ndarray,
        partition: LeafPartition,
        cost_us: float,
        deadline: float,
    ) -> KeepFractionSearch:
        objective = self._teaching_runner.surrogate_objective
        move_cost_us = self.budget.evaluator_class.estimate_move_cost_us(
            self.pool.problem, len(subset), objective.validation_set.sample_count
        )
        move_cost_us *= BLOCK_MOVE_COST_FACTOR if self.budget.is_incremental else REFIT_COST_FACTOR
        return KeepFractionSearch(
            row_indices=self.pool.row_indices[pool_indices],
            column_budget=self.budget.column_budget,
            move_count=int(cost_us / (move_cost_us + BLOCK_MOVE_OVERHEAD_US)),
            seed=draw_seed(iteration.rng),
            deadline=deadline,
            initial_mask=np.isin(pool_indices, subset, assume_unique=True),
            protected_mask=self.pool.protected_mask[pool_indices],
            row_costs=iteration.dual_values[pool_indices],
            proposal_weights=np.ones(len(pool_indices)),
            partition=partition,
        )

    def _refine_best_subset(
        self, iteration: PricingIteration, new_columns: list[Column]
    ) -> list[Column]:
        """Thin the best subset by the leaves of its own tree, and then move single rows."""
        subset = self._choose_best_subset(iteration, new_columns)
        if subset is None:
            return []
        fitted = self.pool.problem.fit(self.pool.row_indices[subset])
        sample = draw_stratified_sample(
            self.pool.y, MIN_TEACHING_ROWS, iteration.rng, MIN_TEACHING_ROWS_PER_CLASS
        )
        pool_indices = np.union1d(subset, sample)
        X, tree = self._take_pool_rows(pool_indices), fitted.model.tree_
        partition = partition_by_leaf(
            np.column_stack([tree.children_left, tree.children_right]),
            fitted.model.apply(X),
            fitted.predict(X) == self.pool.y[pool_indices],
        )
        cost_us = self._get_cost_us(THINNING_COST_FRACTION)
        deadline = self._compute_deadline(0, len(subset))
        (column,) = self.runner.run_searches(
            [
                self._create_thinning_search(
                    iteration, subset, pool_indices, partition, cost_us, deadline
                )
            ]
        )
        subset = self.pool.find_pool_indices(column.row_indices)
        if not self._can_refine(subset):
            return [column]
        deadline = self._compute_deadline(0, len(subset))
        search = self._create_search(iteration, subset, np.zeros(len(self.pool)), deadline)
        return [column, *self.runner.run_searches([search])]

    def _choose_best_subset(
        self, iteration: PricingIteration, new_columns: list[Column]
    ) -> np.ndarray | None:
        """Return the best of `new_columns` and the best earlier column; None if all fits fail."""
        pool = self.pool
        incumbent_mask = np.isin(pool.row_indices, iteration.ranked_columns[0].row_indices)
        subsets = [pool.find_pool_indices(column.row_indices) for column in new_columns]
        subsets.append(self._select_rows(iteration, incumbent_mask.astype(float)))
        pool_indices = np.unique(np.concatenate(subsets))
        evaluator = self.budget.evaluator_class(
            pool.problem, self.runner.surrogate_objective, pool.row_indices[pool_indices]
        )
        values = [evaluator.reset(np.isin(pool_indices, subset)) for subset in subsets]
        finite_indices = np.flatnonzero(np.isfinite(values)).tolist()
        if not finite_indices:
            return None
        return subsets[max(finite_indices, key=values.__getitem__)]

    def _compute_row_costs(
        self, iteration: PricingIteration, pool_indices: np.ndarray
    ) -> np.ndarray:
        if get_max_leaf_count(self.pool.problem.estimator) == np.inf:
            return super()._compute_row_costs(iteration, pool_indices)
        # A small tree's splits have enough support, and a reward for rows would undo the thinning.
        return iteration.dual_values[pool_indices]

    def _compute_move_count(self, subset: np.ndarray) -> int:
        move_count = self.runner.compute_move_count(len(subset), self.budget.max_iterations)
        return int(ANNEALING_COST_FRACTION * move_count)
