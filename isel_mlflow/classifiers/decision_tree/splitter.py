"""Compiled search for a node's best splits, over rows that are presorted by every feature.

The inner loops use unsigned indices, which avoids numba's check for negative ones.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from isel_mlflow.classifiers.incremental.state import compute_proposed_mask
from isel_mlflow.problem import Problem
from isel_mlflow.utils.indexing import take_rows
from isel_mlflow.utils.jit import kernel

# An entry is one integer that packs a row's rank in one feature, its class and its index, so that
# a scan reads a single array.
RANK_SHIFT, CLASS_SHIFT = 40, 24
CLASS_MASK = (1 << (RANK_SHIFT - CLASS_SHIFT)) - 1
ROW_MASK = (1 << CLASS_SHIFT) - 1
FEATURE_THRESHOLD = 1e-7  # scikit-learn does not split between values that are closer than this
TIE_TOLERANCE = 1e-9
HASH_MULTIPLIER = 1_000_003
HASH_MASK = (1 << 40) - 1
WEIGHT_RESOLUTION = 1_000_001  # a weight is hashed to about six decimals
# Rows of `Splitter.class_counts` and `Splitter.class_weights`.
PARENT_COUNTS, LEFT_COUNTS, RIGHT_COUNTS, COUNTS_ROW_COUNT = range(4)
SPLIT_FEATURE, SPLIT_INDEX = 0, 1  # columns of `Splitter.best_splits`


class Splitter(NamedTuple):
    """The presorted pool, the estimator's parameters and the buffers for splitting nodes."""

    X: np.ndarray  # (feature, row)
    pool_entries: np.ndarray  # (feature, entry): every row of the pool, sorted by rank
    node_entries: np.ndarray  # (feature, entry): the proposed subset, partitioned by node
    right_entries: np.ndarray  # a partitioning buffer
    goes_left: np.ndarray  # (row,)
    class_counts: np.ndarray  # (parent or child, class)
    class_weights: np.ndarray  # like `class_counts`, but sums of `row_weights`
    y: np.ndarray
    fixed_weights: np.ndarray  # (row,): the sample weights times any constant class weights
    row_weights: np.ndarray  # (row,): `fixed_weights` times any balanced class weights
    best_splits: np.ndarray  # (split, feature or the right child's first index in `node_entries`)
    purity_table: np.ndarray  # n² for Gini impurity, and n log n for entropy
    is_gini: bool
    is_weighted: bool
    balances_classes: bool
    min_samples_leaf: int
    min_samples_split: int
    max_depth: int
    max_leaf_count: int
    uses_leaf_counts: bool  # whether a leaf's signature covers its class counts


def make_splitter(problem: Problem, pool_indices: np.ndarray, uses_leaf_counts: bool) -> Splitter:
    """Presort the pool by every feature, and allocate the buffers."""
    estimator, row_count = problem.estimator, len(pool_indices)
    X = np.ascontiguousarray(np.asarray(take_rows(problem.X, pool_indices)).T, dtype=np.float32)
    order = np.argsort(X, axis=1, kind="stable")
    X_sorted = np.take_along_axis(X, order, axis=1)
    is_new_value = np.diff(X_sorted, axis=1, prepend=X_sorted[:, :1]) > FEATURE_THRESHOLD
    ranks = np.cumsum(is_new_value, axis=1)
    counts = np.arange(row_count + 2.0)
    is_gini = estimator.criterion == "gini"
    fixed_weights = _compute_fixed_weights(problem, pool_indices)
    return Splitter(
        X=X,
        pool_entries=ranks << RANK_SHIFT | problem.y[pool_indices][order] << CLASS_SHIFT | order,
        node_entries=np.empty((len(X), row_count + 1), np.int64),
        right_entries=np.empty(row_count + 1, np.int64),
        goes_left=np.empty(row_count, np.uint8),
        class_counts=np.empty((COUNTS_ROW_COUNT, problem.n_classes), np.int64),
        class_weights=np.empty((COUNTS_ROW_COUNT, problem.n_classes)),
        y=problem.y[pool_indices].astype(np.int64),
        fixed_weights=fixed_weights,
        row_weights=fixed_weights.copy(),
        best_splits=np.empty((len(X), 2), np.int64),
        purity_table=counts**2 if is_gini else xlogy(counts, counts),
        is_gini=is_gini,
        is_weighted=problem.sample_weight is not None or estimator.class_weight is not None,
        balances_classes=estimator.class_weight == "balanced",
        min_samples_leaf=int(estimator.min_samples_leaf),
        min_samples_split=int(estimator.min_samples_split),
        max_depth=int(estimator.max_depth or row_count),
        max_leaf_count=int(min(estimator.max_leaf_nodes or row_count, row_count)),
        uses_leaf_counts=uses_leaf_counts,
    )


def _compute_fixed_weights(problem: Problem, pool_indices: np.ndarray) -> np.ndarray:
    """Return the part of each row's weight that does not depend on the subset, with mean 1."""
    weights = np.ones(len(pool_indices))
    if problem.sample_weight is not None:
        weights *= problem.sample_weight[pool_indices]
    if isinstance(class_weight := problem.estimator.class_weight, Mapping):
        class_factors = np.array([class_weight.get(label, 1.0) for label in problem.class_labels])
        weights *= class_factors[problem.y[pool_indices]]
    return weights / (weights.mean() or 1.0)


@kernel(inline="always")
def _balance_row_weights(splitter: Splitter, proposed_mask: np.ndarray) -> None:
    """Divide each row's weight by its class's fraction of the subset, as "balanced" does."""
    counts, row_count = splitter.class_counts[PARENT_COUNTS], 0
    counts[:] = 0
    for row in range(len(proposed_mask)):
        counts[splitter.y[row]] += proposed_mask[row]
        row_count += proposed_mask[row]
    for row in range(len(proposed_mask)):
        class_factor = row_count / (len(counts) * max(counts[splitter.y[row]], 1))
        splitter.row_weights[row] = splitter.fixed_weights[row] * class_factor


@kernel()
def load_subset(splitter: Splitter, selected_mask: np.ndarray, flipped_indices: np.ndarray) -> int:
    """Fill `node_entries` with the proposed subset, and return its number of rows."""
    proposed_mask = compute_proposed_mask(selected_mask, flipped_indices)
    if splitter.balances_classes:
        _balance_row_weights(splitter, proposed_mask)
    if splitter.is_weighted:  # scikit-learn ignores the rows of weight 0
        for row in range(len(proposed_mask)):
            proposed_mask[row] &= splitter.row_weights[row] > 0
    for feature in range(len(splitter.node_entries)):
        entries, row_count = splitter.node_entries[feature], np.uint64(0)
        for entry in splitter.pool_entries[feature]:
            entries[row_count] = entry
            row_count += np.uint64(proposed_mask[np.uint64(entry & ROW_MASK)])
    return int(proposed_mask.sum())


@kernel(inline="always")
def _skip_lowest_value(splitter: Splitter, entries: np.ndarray) -> int:
    """Return the index at which a scan can start, and count the classes before it.

    If most rows have the lowest value, as in one-hot features, they are counted by subtraction.
    """
    parent_counts = splitter.class_counts[PARENT_COUNTS]
    left_counts = splitter.class_counts[LEFT_COUNTS]
    first_rank = entries[0] >> RANK_SHIFT
    is_skipping = entries[len(entries) // 2] >> RANK_SHIFT == first_rank
    for k in range(len(left_counts)):
        left_counts[k] = parent_counts[k] * is_skipping
    if not is_skipping:
        return 0
    for i in range(len(entries) - 1, -1, -1):
        entry = entries[np.uint64(i)]
        left_counts[np.uint64((entry >> CLASS_SHIFT) & CLASS_MASK)] -= 1
        if entry >> RANK_SHIFT == first_rank:
            break
    return i


@kernel(inline="always")
def _find_feature_split(splitter: Splitter, entries: np.ndarray) -> tuple[float, int]:
    """Return the score of one feature's best split, and the size of its left child."""
    parent_counts = splitter.class_counts[PARENT_COUNTS]
    left_counts = splitter.class_counts[LEFT_COUNTS]
    purity, is_gini = splitter.purity_table, splitter.is_gini
    row_count, min_samples_leaf = len(entries), splitter.min_samples_leaf
    last_rank = entries[row_count - min_samples_leaf] >> RANK_SHIFT
    best_score, best_left_size = -np.inf, 0
    first_index = _skip_lowest_value(splitter, entries)
    left_purity = right_purity = 0.0
    for k in range(len(left_counts)):
        left_purity += purity[np.uint64(left_counts[k])]
        right_purity += purity[np.uint64(parent_counts[k] - left_counts[k])]
    for i in range(first_index, row_count - min_samples_leaf):
        entry = entries[np.uint64(i)]
        class_code = np.uint64((entry >> CLASS_SHIFT) & CLASS_MASK)
        left_count = left_counts[class_code]
        right_count = parent_counts[class_code] - left_count
        left_counts[class_code] = left_count + 1
        left_purity += purity[np.uint64(left_count + 1)] - purity[np.uint64(left_count)]
        right_purity += purity[np.uint64(right_count - 1)] - purity[np.uint64(right_count)]
        left_size, next_rank = i + 1, entries[np.uint64(i + 1)] >> RANK_SHIFT
        if entry >> RANK_SHIFT == next_rank or left_size < min_samples_leaf:
            continue
        if is_gini:
            score = left_purity / left_size + right_purity / (row_count - left_size)
        else:
            size_terms = purity[np.uint64(left_size)] + purity[np.uint64(row_count - left_size)]
            score = left_purity + right_purity - size_terms
        if score > best_score + TIE_TOLERANCE:
            best_score, best_left_size = score, left_size
        if next_rank == last_rank:
            break
    return best_score, best_left_size


@kernel(inline="always")
def _compute_purity(weight: float, is_gini: bool) -> float:
    """Return the value of `purity_table` for a weight that need not be an integer."""
    if is_gini:
        return weight * weight
    return weight * np.log(weight) if weight > 0 else 0.0


@kernel(inline="always")
def _score_node(class_weights: np.ndarray, is_gini: bool) -> float:
    """Return one node's term of a split's score, which falls with its weighted impurity."""
    purity = total_weight = 0.0
    for weight in class_weights:
        purity += _compute_purity(weight, is_gini)
        total_weight += weight
    if is_gini:
        return purity / max(total_weight, TIE_TOLERANCE)
    return purity - _compute_purity(total_weight, is_gini)


@kernel(inline="always")
def _find_weighted_feature_split(splitter: Splitter, entries: np.ndarray) -> tuple[float, int]:
    """Like `_find_feature_split`, for weighted rows, whose purity has no lookup table."""
    parent_weights = splitter.class_weights[PARENT_COUNTS]
    left_weights = splitter.class_weights[LEFT_COUNTS]
    right_weights = splitter.class_weights[RIGHT_COUNTS]
    for k in range(len(parent_weights)):
        left_weights[k], right_weights[k] = 0.0, parent_weights[k]
    best_score, best_left_size = -np.inf, 0
    for i in range(len(entries) - splitter.min_samples_leaf):
        entry = entries[i]
        class_code = np.uint64((entry >> CLASS_SHIFT) & CLASS_MASK)
        weight = splitter.row_weights[np.uint64(entry & ROW_MASK)]
        left_weights[class_code] += weight
        right_weights[class_code] -= weight
        is_same_value = entry >> RANK_SHIFT == entries[i + 1] >> RANK_SHIFT
        if is_same_value or i + 1 < splitter.min_samples_leaf:
            continue
        score = _score_node(left_weights, splitter.is_gini)
        score += _score_node(right_weights, splitter.is_gini)
        if score > best_score + TIE_TOLERANCE:
            best_score, best_left_size = score, i + 1
    return best_score, best_left_size


@kernel(inline="always")
def _count_classes(splitter: Splitter, entries: np.ndarray, node: int) -> None:
    """Fill the row `node` of `class_counts` and `class_weights` from `entries`."""
    counts, weights = splitter.class_counts[node], splitter.class_weights[node]
    for k in range(len(counts)):
        counts[k], weights[k] = 0, 0.0
    for entry in entries:
        class_code = np.uint64((entry >> CLASS_SHIFT) & CLASS_MASK)
        counts[class_code] += 1
        weights[class_code] += splitter.row_weights[np.uint64(entry & ROW_MASK)]


@kernel()
def find_best_splits(
    splitter: Splitter, start: int, end: int, depth: int
) -> tuple[int, int, float]:
    """Fill `best_splits` and the class totals for the node that has the entries `start:end`.

    Returns
    -------
    split_count : int
        The number of splits that tie for the best score; 0 for a leaf.
    majority_class : int
        The class with the largest weight in the node.
    improvement : float
        The decrease in weighted impurity from the best split; -inf for a leaf.
    """
    _count_classes(splitter, splitter.node_entries[0, start:end], PARENT_COUNTS)
    counts, row_count = splitter.class_counts[PARENT_COUNTS], end - start
    weights = splitter.class_weights[PARENT_COUNTS]
    majority_class = 0
    for k in range(len(counts)):
        if weights[k] > weights[majority_class]:
            majority_class = k
    is_too_small = row_count < max(splitter.min_samples_split, 2 * splitter.min_samples_leaf)
    if counts[majority_class] == row_count or is_too_small or depth >= splitter.max_depth:
        return 0, majority_class, -np.inf
    best_score, split_count = -np.inf, 0
    for feature in range(len(splitter.node_entries)):
        entries = splitter.node_entries[feature, start:end]
        lowest_entry = entries[splitter.min_samples_leaf - 1]
        if lowest_entry >> RANK_SHIFT == entries[-splitter.min_samples_leaf] >> RANK_SHIFT:
            continue
        if splitter.is_weighted:
            score, left_size = _find_weighted_feature_split(splitter, entries)
        else:
            score, left_size = _find_feature_split(splitter, entries)
        if score > best_score + TIE_TOLERANCE:
            best_score, split_count = score, 0
        if score > best_score - TIE_TOLERANCE:
            splitter.best_splits[split_count, SPLIT_FEATURE] = feature
            splitter.best_splits[split_count, SPLIT_INDEX] = start + left_size
            split_count += 1
    return split_count, majority_class, best_score - _score_node(weights, splitter.is_gini)


@kernel(inline="always")
def compute_threshold(splitter: Splitter, split: int) -> float:
    """Return the midpoint between the two values that one of `best_splits` separates."""
    feature = splitter.best_splits[split, SPLIT_FEATURE]
    index = splitter.best_splits[split, SPLIT_INDEX]
    left_value = splitter.X[feature, splitter.node_entries[feature, index - 1] & ROW_MASK]
    right_value = splitter.X[feature, splitter.node_entries[feature, index] & ROW_MASK]
    return np.float64(left_value) / 2 + np.float64(right_value) / 2


@kernel()
def compute_signature(splitter: Splitter, split_count: int, majority_class: int) -> int:
    """Hash the result of `find_best_splits` to detect a changed node. Leaves hash below 0."""
    digest = 0
    if not split_count:
        counts = splitter.class_counts[PARENT_COUNTS]
        if splitter.uses_leaf_counts and counts[majority_class] < counts.sum():
            for weight in splitter.class_weights[PARENT_COUNTS]:
                digest = (digest * HASH_MULTIPLIER + int(weight * WEIGHT_RESOLUTION)) & HASH_MASK
        return -1 - majority_class - digest * len(counts)
    for split in range(split_count):
        feature = splitter.best_splits[split, SPLIT_FEATURE]
        index = splitter.best_splits[split, SPLIT_INDEX]
        left_rank = splitter.node_entries[feature, index - 1] >> RANK_SHIFT
        right_rank = splitter.node_entries[feature, index] >> RANK_SHIFT
        for value in (feature + 1, left_rank, right_rank):
            digest = (digest * HASH_MULTIPLIER + value) & HASH_MASK
    return digest


@kernel()
def summarise_children(splitter: Splitter, split: int, start: int) -> tuple[int, int, bool]:
    """Return the majority classes of a split's two children, and whether both are leaves."""
    feature = splitter.best_splits[split, SPLIT_FEATURE]
    index = splitter.best_splits[split, SPLIT_INDEX]
    parent_counts = splitter.class_counts[PARENT_COUNTS]
    left_counts = splitter.class_counts[LEFT_COUNTS]
    parent_weights = splitter.class_weights[PARENT_COUNTS]
    left_weights = splitter.class_weights[LEFT_COUNTS]
    _count_classes(splitter, splitter.node_entries[feature, start:index], LEFT_COUNTS)
    left_class = right_class = 0
    for k in range(len(left_counts)):
        if left_weights[k] > left_weights[left_class]:
            left_class = k
        right_weight = parent_weights[k] - left_weights[k]
        if right_weight > parent_weights[right_class] - left_weights[right_class]:
            right_class = k
    left_size = index - start
    right_size = parent_counts.sum() - left_size
    right_majority_count = parent_counts[right_class] - left_counts[right_class]
    min_split_size = 2 * splitter.min_samples_leaf
    is_left_leaf = left_counts[left_class] == left_size or left_size < min_split_size
    is_right_leaf = right_majority_count == right_size or right_size < min_split_size
    return left_class, right_class, is_left_leaf and is_right_leaf


@kernel()
def partition_rows(
    splitter: Splitter, start: int, end: int, split_feature: int, threshold: float
) -> int:
    """Stably partition the entries `start:end` of every feature; return the right child's start."""
    goes_left, right_entries, middle = splitter.goes_left, splitter.right_entries, start
    for entry in splitter.node_entries[split_feature, start:end]:
        goes_left[entry & ROW_MASK] = splitter.X[split_feature, entry & ROW_MASK] <= threshold
        middle += goes_left[entry & ROW_MASK]
    for feature in range(len(splitter.node_entries)):
        entries = splitter.node_entries[feature, start:end]
        # Of a constant feature only the ranks are read, except for the first, which lists the rows.
        if feature and entries[0] >> RANK_SHIFT == entries[-1] >> RANK_SHIFT:
            continue
        left_size = right_size = np.uint64(0)
        for i in range(end - start):
            # Branchless: the entry is written to both sides, and only one of them advances.
            entry = entries[i]
            is_left = np.uint64(goes_left[np.uint64(entry & ROW_MASK)])
            entries[left_size], right_entries[right_size] = entry, entry
            left_size += is_left
            right_size += np.uint64(1) - is_left
        for i in range(right_size):
            entries[left_size + np.uint64(i)] = right_entries[i]
    return middle
