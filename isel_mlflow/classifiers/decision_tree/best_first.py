"""Compiled best-first construction of a whole tree, as scikit-learn does for `max_leaf_nodes`.

A move can change which leaf is split next anywhere in the tree, so every node is searched again.
A new node that covers the same region as a node of the current tree, its *counterpart*, reuses
that node's partition of the validation samples and its sums over them.
"""

import numpy as np

from isel_mlflow.classifiers.decision_tree.builder import (
    attach_children,
    make_leaf,
    route_samples,
    start_replacement,
    store_prediction,
    store_split,
)
from isel_mlflow.classifiers.decision_tree.splitter import (
    Splitter,
    compute_signature,
    find_best_splits,
    partition_rows,
)
from isel_mlflow.classifiers.decision_tree.tree import (
    END_SAMPLE,
    FEATURE,
    LEAF,
    LEFT_CHILD,
    NO_NODE,
    PENALTY,
    PROPOSED_FIRST_FREE_NODE,
    SAMPLE_WEIGHT,
    SIGNATURE,
    THRESHOLD,
    UTILITY,
    Tree,
)
from isel_mlflow.classifiers.incremental.utility_matrix import UtilityMatrix
from isel_mlflow.utils.jit import kernel

# Columns of `frames`, which has one row for each new node. START and END delimit its entries.
COUNTERPART, START, END, DEPTH, LEAF_SIGNATURE, IS_SPLIT, FRAME_FIELD_COUNT = range(7)


@kernel(inline="always")
def _matches_counterpart(tree: Tree, node: int, counterpart: int) -> bool:
    """Return True if `counterpart` exists and has the same split, or is the same leaf."""
    return counterpart != NO_NODE and (
        tree.nodes[node, SIGNATURE] == tree.nodes[counterpart, SIGNATURE]
    )


@kernel()
def _search_node(
    splitter: Splitter, tree: Tree, utilities: UtilityMatrix, node: int, frame: np.ndarray
) -> float:
    """Store both the prediction and the best split of `node`; return that split's improvement."""
    counterpart = frame[COUNTERPART]
    split_count, majority_class, improvement = find_best_splits(
        splitter, frame[START], frame[END], frame[DEPTH]
    )
    store_prediction(splitter, tree, node, majority_class)
    frame[LEAF_SIGNATURE] = compute_signature(splitter, np.int64(0), majority_class)
    if not split_count:
        return improvement
    tree.nodes[node, SIGNATURE] = compute_signature(splitter, split_count, majority_class)
    if _matches_counterpart(tree, node, counterpart):
        tree.nodes[node, FEATURE] = tree.nodes[counterpart, FEATURE]
        for field in (THRESHOLD, PENALTY):
            tree.node_values[node, field] = tree.node_values[counterpart, field]
    else:
        store_split(splitter, tree, utilities, node, split_count, frame[START])
    return improvement


@kernel(inline="always")
def _finish_leaf(tree: Tree, utilities: UtilityMatrix, node: int, frame: np.ndarray) -> bool:
    """Make `node` a leaf, and return True if it differs from its counterpart."""
    tree.nodes[node, SIGNATURE] = frame[LEAF_SIGNATURE]
    if not _matches_counterpart(tree, node, frame[COUNTERPART]):
        make_leaf(tree, utilities, node)
        return True
    tree.nodes[node, FEATURE] = LEAF
    for field in (UTILITY, SAMPLE_WEIGHT, PENALTY):
        tree.node_values[node, field] = tree.node_values[frame[COUNTERPART], field]
    return False


@kernel()
def build_best_first(
    splitter: Splitter, tree: Tree, utilities: UtilityMatrix, row_count: int
) -> bool:
    """Build a tree on the loaded subset, in the free nodes; return True if it is a new tree."""
    nodes, root = tree.nodes, start_replacement(tree, 0)
    frames = np.zeros((2 * splitter.max_leaf_count - 1, FRAME_FIELD_COUNT), np.int64)
    improvements = np.empty(len(frames))
    frames[0, END] = row_count
    improvements[0] = _search_node(splitter, tree, utilities, root, frames[0])
    node_count = 1
    while node_count < len(frames):
        index = improvements[:node_count].argmax()
        if improvements[index] == -np.inf:
            break
        node, frame = root + index, frames[index]
        improvements[index], frame[IS_SPLIT] = -np.inf, True
        left_frame, right_frame = frames[node_count], frames[node_count + 1]
        if _matches_counterpart(tree, node, frame[COUNTERPART]):
            old_left_child = nodes[frame[COUNTERPART], LEFT_CHILD]
            left_frame[COUNTERPART], right_frame[COUNTERPART] = old_left_child, old_left_child + 1
            middle_sample = nodes[old_left_child, END_SAMPLE]
        else:
            left_frame[COUNTERPART] = right_frame[COUNTERPART] = NO_NODE
            middle_sample = route_samples(tree, node)
        attach_children(tree, node, root + node_count, middle_sample)
        feature, threshold = nodes[node, FEATURE], tree.node_values[node, THRESHOLD]
        middle = partition_rows(splitter, frame[START], frame[END], feature, threshold)
        left_frame[START], left_frame[END] = frame[START], middle
        right_frame[START], right_frame[END] = middle, frame[END]
        is_last_split = node_count + 2 == len(frames)  # its children then need no search
        for child in (node_count, node_count + 1):
            frames[child, DEPTH] = splitter.max_depth if is_last_split else frame[DEPTH] + 1
            improvements[child] = _search_node(
                splitter, tree, utilities, root + child, frames[child]
            )
        node_count += 2
    is_changed = False
    for offset in range(node_count):
        if not frames[offset, IS_SPLIT]:
            is_changed |= _finish_leaf(tree, utilities, root + offset, frames[offset])
    tree.pointers[PROPOSED_FIRST_FREE_NODE] = root + node_count
    return is_changed
