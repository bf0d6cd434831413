"""Compiled CART construction of a subtree, with pessimistic tie-breaking."""

import numpy as np

from isel_mlflow.classifiers.decision_tree.splitter import (
    PARENT_COUNTS,
    SPLIT_FEATURE,
    Splitter,
    compute_signature,
    compute_threshold,
    find_best_splits,
    partition_rows,
    summarise_children,
)
from isel_mlflow.classifiers.decision_tree.tree import (
    DEPTH,
    END,
    END_SAMPLE,
    FEATURE,
    FIRST_FREE_NODE,
    FIRST_PROBABILITY,
    FIRST_SAMPLE,
    LEAF,
    LEFT_CHILD,
    NODE,
    PENALTY,
    PREDICTION,
    PROPOSED_FIRST_FREE_NODE,
    SAMPLE_WEIGHT,
    SCRATCH,
    SIGNATURE,
    START,
    THRESHOLD,
    UTILITY,
    Tree,
    get_node_samples,
)
from isel_mlflow.classifiers.incremental.state import CURRENT, PROPOSED
from isel_mlflow.classifiers.incremental.utility_matrix import UtilityMatrix
from isel_mlflow.utils.jit import kernel

MAX_TIE_BREAKING_SAMPLES = 64
MIN_NODE_WEIGHT = 1e-300  # every row of a subset may have the weight 0


@kernel()
def _choose_worst_split(
    splitter: Splitter,
    tree: Tree,
    utilities: UtilityMatrix,
    split_count: int,
    start: int,
    sample_indices: np.ndarray,
) -> tuple[int, float]:
    """Return the tied split with the lowest utility, and the penalty for the tie."""
    min_utility, worst_split = np.inf, 0
    has_only_leaves, max_disagreement = True, 0
    subsample = sample_indices[:: 1 + len(sample_indices) // MAX_TIE_BREAKING_SAMPLES]
    first_feature = splitter.best_splits[0, SPLIT_FEATURE]
    first_threshold = compute_threshold(splitter, 0)
    for split in range(split_count):
        feature = splitter.best_splits[split, SPLIT_FEATURE]
        left_class, right_class, children_are_leaves = summarise_children(splitter, split, start)
        has_only_leaves &= children_are_leaves
        threshold = compute_threshold(splitter, split)
        utility, disagreement = 0.0, 0
        for sample in subsample:
            goes_left = tree.samples[feature, sample] <= threshold
            utility += utilities.values[left_class if goes_left else right_class, sample]
            disagreement += goes_left != (tree.samples[first_feature, sample] <= first_threshold)
        # A split that only exchanges left and right gives the same partition.
        max_disagreement = max(max_disagreement, min(disagreement, len(subsample) - disagreement))
        if utility < min_utility:
            min_utility, worst_split = utility, split
    if has_only_leaves:  # no deeper split depends on the tie, so the worst case is known
        return worst_split, 0.0
    penalty = tree.tie_penalty * max_disagreement * len(sample_indices) / max(len(subsample), 1)
    return worst_split, penalty


@kernel()
def _partition_samples(
    feature_values: np.ndarray, threshold: float, sample_indices: np.ndarray, buffer: np.ndarray
) -> np.int64:
    """Stably partition `sample_indices` in place, and return the size of the left part."""
    left_size = right_size = np.uint64(0)
    for i in range(len(sample_indices)):
        sample = sample_indices[i]
        is_left = np.uint64(feature_values[sample] <= threshold)
        sample_indices[left_size], buffer[right_size] = sample, sample
        left_size += is_left
        right_size += np.uint64(1) - is_left
    for i in range(right_size):
        sample_indices[left_size + np.uint64(i)] = buffer[i]
    return np.int64(left_size)


@kernel(inline="always")
def store_prediction(splitter: Splitter, tree: Tree, node: int, prediction: int) -> None:
    """Store the class and the probabilities of the node that `find_best_splits` saw last."""
    tree.nodes[node, PREDICTION] = prediction
    class_weights = splitter.class_weights[PARENT_COUNTS]
    total_weight = max(class_weights.sum(), MIN_NODE_WEIGHT)
    for k in range(len(class_weights)):
        tree.node_values[node, FIRST_PROBABILITY + k] = class_weights[k] / total_weight


@kernel()
def make_leaf(tree: Tree, utilities: UtilityMatrix, node: int) -> None:
    """Make `node` a leaf, and store the utility, weight and penalty of its prediction."""
    utility = sample_weight = 0.0
    class_utilities = utilities.values[tree.nodes[node, PREDICTION]]
    for sample in get_node_samples(tree, node):
        utility += class_utilities[sample]
        sample_weight += utilities.sample_weight[sample]
    tree.nodes[node, FEATURE] = LEAF
    tree.node_values[node, UTILITY] = utility
    tree.node_values[node, SAMPLE_WEIGHT] = sample_weight
    tree.node_values[node, PENALTY] = tree.leaf_penalty


@kernel()
def store_split(
    splitter: Splitter,
    tree: Tree,
    utilities: UtilityMatrix,
    node: int,
    split_count: int,
    start: int,
) -> None:
    """Store one of the `split_count` splits that `find_best_splits` found last."""
    split, penalty = 0, 0.0
    if split_count > 1:
        split, penalty = _choose_worst_split(
            splitter, tree, utilities, split_count, start, get_node_samples(tree, node)
        )
    tree.nodes[node, FEATURE] = splitter.best_splits[split, SPLIT_FEATURE]
    tree.node_values[node, THRESHOLD] = compute_threshold(splitter, split)
    tree.node_values[node, PENALTY] = penalty


@kernel()
def route_samples(tree: Tree, node: int) -> int:
    """Partition the samples of `node` by its split; return the right child's first sample."""
    return tree.nodes[node, FIRST_SAMPLE] + _partition_samples(
        tree.samples[tree.nodes[node, FEATURE]],
        tree.node_values[node, THRESHOLD],
        get_node_samples(tree, node),
        tree.sample_order[SCRATCH],
    )


@kernel(inline="always")
def attach_children(tree: Tree, node: int, left_child: int, middle_sample: int) -> None:
    """Give `node` two children, which share its samples at `middle_sample`."""
    nodes = tree.nodes
    nodes[node, LEFT_CHILD] = left_child
    nodes[left_child, FIRST_SAMPLE] = nodes[node, FIRST_SAMPLE]
    nodes[left_child, END_SAMPLE] = nodes[left_child + 1, FIRST_SAMPLE] = middle_sample
    nodes[left_child + 1, END_SAMPLE] = nodes[node, END_SAMPLE]


@kernel(inline="always")
def start_replacement(tree: Tree, old_root: int) -> int:
    """Return the first free node, after giving it the samples of `old_root`."""
    nodes, root = tree.nodes, tree.pointers[FIRST_FREE_NODE]
    nodes[root, FIRST_SAMPLE] = nodes[old_root, FIRST_SAMPLE]
    nodes[root, END_SAMPLE] = nodes[old_root, END_SAMPLE]
    current_order, proposed_order = tree.sample_order[CURRENT], tree.sample_order[PROPOSED]
    for i in range(np.uint64(nodes[root, FIRST_SAMPLE]), np.uint64(nodes[root, END_SAMPLE])):
        proposed_order[i] = current_order[i]
    return root


@kernel()
def build_subtree(
    splitter: Splitter, tree: Tree, utilities: UtilityMatrix, split_count: int, majority_class: int
) -> None:
    """Build a replacement for the node in `tree.stack[0]`, in the free part of the node arrays.

    `split_count` and `majority_class` are the result of `find_best_splits` for that node, which
    must be the most recent call.
    """
    nodes, stack = tree.nodes, tree.stack
    root = start_replacement(tree, stack[0, NODE])
    stack[0, NODE] = root
    free_node, stack_size = root + 1, 1
    while stack_size:
        stack_size -= 1
        node, start, end, depth = stack[stack_size]
        if node != root:
            split_count, majority_class, _ = find_best_splits(splitter, start, end, depth)
        nodes[node, SIGNATURE] = compute_signature(splitter, split_count, majority_class)
        if not split_count:
            store_prediction(splitter, tree, node, majority_class)
            make_leaf(tree, utilities, node)
            continue
        store_split(splitter, tree, utilities, node, split_count, start)
        feature, threshold = nodes[node, FEATURE], tree.node_values[node, THRESHOLD]
        middle = partition_rows(splitter, start, end, feature, threshold)
        attach_children(tree, node, free_node, route_samples(tree, node))
        for row_range in ((start, middle), (middle, end)):
            stack[stack_size, NODE], stack[stack_size, DEPTH] = free_node, depth + 1
            stack[stack_size, START], stack[stack_size, END] = row_range
            free_node += 1
            stack_size += 1
    tree.pointers[PROPOSED_FIRST_FREE_NODE] = free_node
