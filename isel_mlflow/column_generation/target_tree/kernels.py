"""The compiled inner loops of the target tree search.

A tree is an integer array `nodes` with one row for each node. `payoffs[leaf] @ weighted_labels[i]`
is the value of routing sample i to that leaf.
"""

import numpy as np

from isel_mlflow.column_generation.target_tree.samples import BinnedSamples, LeafCriterion
from isel_mlflow.utils.jit import kernel

# Columns of `nodes`. A sample goes left if its bin of FEATURE is at most BIN.
FEATURE, BIN, LEFT_CHILD, RIGHT_CHILD, NODE_FIELD_COUNT = range(5)
LEAF = -1  # the FEATURE of a leaf
MIN_IMPROVEMENT = 1e-12
MIN_WEIGHT = 1e-300


@kernel(inline="always")
def _find_leaf(nodes: np.ndarray, node: int, bins: np.ndarray, sample: int) -> int:
    while nodes[node, FEATURE] != LEAF:
        goes_right = bins[sample, np.uint64(nodes[node, FEATURE])] > nodes[node, BIN]
        node = nodes[node, LEFT_CHILD + goes_right]
    return node


@kernel()
def find_leaves(nodes: np.ndarray, root: int, bins: np.ndarray) -> np.ndarray:
    """Return the leaf under `root` that each row of `bins` reaches."""
    leaves = np.empty(len(bins), np.int64)
    for sample in range(len(bins)):
        leaves[sample] = _find_leaf(nodes, root, bins, sample)
    return leaves


@kernel()
def list_nodes(nodes: np.ndarray, root: int) -> np.ndarray:
    """Return the nodes under `root`, parents first."""
    listed = np.empty(len(nodes), np.int64)
    listed[0], index, node_count = root, 0, 1
    while index < node_count:
        node = listed[index]
        index += 1
        if nodes[node, FEATURE] != LEAF:
            listed[node_count] = nodes[node, LEFT_CHILD]
            listed[node_count + 1] = nodes[node, RIGHT_CHILD]
            node_count += 2
    return listed[:node_count]


@kernel(fastmath=True)
def find_leaf_split(
    samples: BinnedSamples,
    criterion: LeafCriterion,
    sample_indices: np.ndarray,
    feature_mask: np.ndarray,
) -> tuple[float, int, int]:
    """Return the gain, feature and bin of the best split of a leaf; the feature may be LEAF."""
    labels, cells, first_cells = samples.weighted_labels, samples.cells, samples.first_cells
    error_costs, brier_weights = criterion.error_costs, criterion.brier_weights
    n_classes = np.uint64(labels.shape[1])
    histogram = np.zeros((samples.feature_offsets[-1], labels.shape[1]))
    totals, left_totals = np.zeros(labels.shape[1]), np.zeros(labels.shape[1])
    for sample in sample_indices:
        for k in range(n_classes):
            weight = labels[sample, k]
            if weight == 0:
                continue
            totals[k] += weight
            for i in range(first_cells[sample], first_cells[sample + np.uint32(1)]):
                histogram[cells[i], k] += weight
    total_weight = parent_utility = parent_purity = 0.0
    for k in range(n_classes):
        total_weight += totals[k]
        parent_utility = max(parent_utility, error_costs[k] * totals[k])
        parent_purity += brier_weights[k] * totals[k] ** 2
    parent_value = parent_utility + parent_purity / max(total_weight, MIN_WEIGHT)
    best_gain, best_feature, best_bin = MIN_IMPROVEMENT, LEAF, 0
    for feature in range(len(feature_mask)):
        if not feature_mask[feature]:
            continue
        first_cell, end_cell = samples.feature_offsets[feature : feature + 2]
        for k in range(n_classes):
            remainder = totals[k]
            for cell in range(first_cell, end_cell):
                remainder -= histogram[cell, k]
            histogram[samples.omitted_cells[feature], k] = remainder
            left_totals[k] = 0
        for cell in range(first_cell, end_cell - 1):
            left_weight = left_utility = right_utility = left_purity = right_purity = 0.0
            for k in range(n_classes):
                left_totals[k] += histogram[cell, k]
                left, right = left_totals[k], totals[k] - left_totals[k]
                left_weight += left
                left_utility = max(left_utility, error_costs[k] * left)
                right_utility = max(right_utility, error_costs[k] * right)
                left_purity += brier_weights[k] * left * left
                right_purity += brier_weights[k] * right * right
            right_weight = total_weight - left_weight
            if min(left_weight, right_weight) < criterion.min_leaf_weight:
                continue
            purity = left_purity / left_weight + right_purity / right_weight
            gain = left_utility + right_utility + purity - parent_value
            if gain > best_gain:
                best_gain, best_feature, best_bin = gain, feature, cell - first_cell
    return best_gain, best_feature, best_bin


@kernel(fastmath=True)
def _fit_leaf(
    samples: BinnedSamples, criterion: LeafCriterion, sample_indices: np.ndarray, payoff: np.ndarray
) -> tuple[float, int]:
    """Set a leaf's `payoff` to the best one for its samples; return their value and its class."""
    n_classes = len(payoff)
    totals, total_weight = np.zeros(n_classes), 0.0
    for sample in sample_indices:
        for k in range(n_classes):
            totals[k] += samples.weighted_labels[sample, k]
    for k in range(n_classes):
        total_weight += totals[k]
    if total_weight <= 0:
        return 0.0, 0
    prediction, best_utility, purity = 0, 0.0, 0.0
    for candidate in range(n_classes):
        utility = 0.0
        for k in range(n_classes):
            utility += totals[k] * criterion.utility_matrix[k, candidate]
        if candidate == 0 or utility > best_utility:
            prediction, best_utility = candidate, utility
        purity += criterion.brier_weights[candidate] * (totals[candidate] / total_weight) ** 2
    for k in range(n_classes):
        brier_payoff = 2 * criterion.brier_weights[k] * totals[k] / total_weight - purity
        payoff[k] = criterion.utility_matrix[k, prediction] + brier_payoff
    return best_utility + purity * total_weight, prediction


@kernel(fastmath=True)
def _refit_split(
    samples: BinnedSamples,
    nodes: np.ndarray,
    payoffs: np.ndarray,
    node: int,
    sample_indices: np.ndarray,
) -> None:
    """Give `node` the split that best routes its samples to its two subtrees as they are."""
    bins, cells, first_cells = samples.bins, samples.cells, samples.first_cells
    labels, histogram = samples.weighted_labels, np.zeros(samples.feature_offsets[-1])
    split_feature, split_bin, left_child, right_child = nodes[node]
    total = best_value = 0.0  # of the advantage of the left subtree over the right one
    for sample in sample_indices:
        left_leaf = np.uint64(_find_leaf(nodes, left_child, bins, sample))
        right_leaf = np.uint64(_find_leaf(nodes, right_child, bins, sample))
        advantage = 0.0
        for k in range(np.uint64(labels.shape[1])):
            advantage += labels[sample, k] * (payoffs[left_leaf, k] - payoffs[right_leaf, k])
        total += advantage
        best_value += advantage * (bins[sample, split_feature] <= split_bin)
        for i in range(first_cells[sample], first_cells[sample + np.uint32(1)]):
            histogram[cells[i]] += advantage
    for feature in range(bins.shape[1]):
        first_cell, end_cell = samples.feature_offsets[feature : feature + 2]
        remainder = total
        for cell in range(first_cell, end_cell):
            remainder -= histogram[cell]
        histogram[samples.omitted_cells[feature]] = remainder
        value = 0.0
        for cell in range(first_cell, end_cell - 1):
            value += histogram[cell]
            exchanged_value = total - value
            if max(value, exchanged_value) > best_value + MIN_IMPROVEMENT:
                best_value = max(value, exchanged_value)
                is_exchanged = exchanged_value > value
                nodes[node, FEATURE], nodes[node, BIN] = feature, cell - first_cell
                nodes[node, LEFT_CHILD] = right_child if is_exchanged else left_child
                nodes[node, RIGHT_CHILD] = left_child if is_exchanged else right_child


@kernel()
def partition_samples(
    bins: np.ndarray, feature: int, split_bin: int, sample_indices: np.ndarray
) -> np.int64:
    """Stably partition `sample_indices` in place, and return the size of the left part."""
    right_indices = np.empty_like(sample_indices)
    left_size = right_size = np.uint64(0)
    for sample in sample_indices:
        is_left = np.uint64(bins[sample, feature] <= split_bin)
        sample_indices[left_size], right_indices[right_size] = sample, sample
        left_size += is_left
        right_size += np.uint64(1) - is_left
    for i in range(right_size):
        sample_indices[left_size + np.uint64(i)] = right_indices[i]
    return np.int64(left_size)


@kernel()
def refit_subtree(
    samples: BinnedSamples,
    criterion: LeafCriterion,
    nodes: np.ndarray,
    payoffs: np.ndarray,
    predictions: np.ndarray,
    root: int,
    root_samples: np.ndarray,
    refits_splits: bool,
) -> float:
    """Refit each leaf under `root`, and optionally each split, top down; return their value."""
    order, value = root_samples.copy(), 0.0
    stack = np.empty((len(nodes), 3), np.int64)  # each node, and its range of `order`
    stack[0, 0], stack[0, 1], stack[0, 2] = root, 0, len(order)
    stack_size = 1
    while stack_size:
        stack_size -= 1
        node, start, end = stack[stack_size]
        sample_indices = order[start:end]
        if nodes[node, FEATURE] == LEAF:
            leaf_value, predictions[node] = _fit_leaf(
                samples, criterion, sample_indices, payoffs[node]
            )
            value += leaf_value
            continue
        if refits_splits:
            _refit_split(samples, nodes, payoffs, node, sample_indices)
        feature, split_bin, left_child, right_child = nodes[node]
        middle = start + partition_samples(samples.bins, feature, split_bin, sample_indices)
        for frame in ((left_child, start, middle), (right_child, middle, end)):
            stack[stack_size, 0], stack[stack_size, 1], stack[stack_size, 2] = frame
            stack_size += 1
    return value
