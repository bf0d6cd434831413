"""Compiled scoring of decision tree moves."""

import numpy as np

from isel_mlflow.classifiers.decision_tree.best_first import build_best_first
from isel_mlflow.classifiers.decision_tree.builder import build_subtree
from isel_mlflow.classifiers.decision_tree.splitter import (
    Splitter,
    compute_signature,
    find_best_splits,
    load_subset,
    partition_rows,
)
from isel_mlflow.classifiers.decision_tree.tree import (
    DEPTH,
    END,
    FEATURE,
    FIRST_FREE_NODE,
    FIRST_PROBABILITY,
    LEAF,
    LEFT_CHILD,
    NO_NODE,
    NODE,
    PENALTY,
    PREDICTION,
    REPLACED_NODE,
    SAMPLE_WEIGHT,
    SIGNATURE,
    START,
    THRESHOLD,
    TOTAL_PENALTY,
    TOTALS_ROW_COUNT,
    UTILITY,
    Tree,
    get_node_samples,
)
from isel_mlflow.classifiers.incremental.probability_scoring import (
    ProbabilityTargets,
    score_probabilities,
)
from isel_mlflow.classifiers.incremental.state import (
    CURRENT,
    PREDICTED_WEIGHT,
    PROPOSED,
    TRUE_POSITIVE_WEIGHT,
)
from isel_mlflow.classifiers.incremental.utility_matrix import UtilityMatrix
from isel_mlflow.metrics.formulas import compute_confusion_score
from isel_mlflow.utils.jit import kernel


@kernel()
def _accumulate_subtree(tree: Tree, root: int, sign: float) -> None:
    """Add `sign` times the confusion counts and penalties under `root` to the proposed totals."""
    stack, stack_size, totals = tree.stack[:, NODE], 1, tree.totals[PROPOSED]
    stack[0] = root
    while stack_size:
        stack_size -= 1
        node = stack[stack_size]
        totals[TOTAL_PENALTY, 0] += sign * tree.node_values[node, PENALTY]
        if tree.nodes[node, FEATURE] == LEAF:
            prediction = tree.nodes[node, PREDICTION]
            totals[TRUE_POSITIVE_WEIGHT, prediction] += sign * tree.node_values[node, UTILITY]
            totals[PREDICTED_WEIGHT, prediction] += sign * tree.node_values[node, SAMPLE_WEIGHT]
        else:
            left_child = tree.nodes[node, LEFT_CHILD]
            stack[stack_size], stack[stack_size + 1] = left_child, left_child + 1
            stack_size += 2


@kernel()
def _score_replacement(tree: Tree, utilities: UtilityMatrix, node: int) -> tuple[float, float]:
    """Score the tree in which the proposed subtree replaces `node`, unless that is NO_NODE."""
    totals = tree.totals[PROPOSED]
    for row in range(TOTALS_ROW_COUNT):
        for k in range(len(utilities.class_proportions)):
            totals[row, k] = tree.totals[CURRENT, row, k]
    tree.pointers[REPLACED_NODE] = node
    if node != NO_NODE:
        _accumulate_subtree(tree, node, -1.0)
        _accumulate_subtree(tree, tree.pointers[FIRST_FREE_NODE], 1.0)
    decision_score = compute_confusion_score(
        utilities.metric_kind,
        totals[TRUE_POSITIVE_WEIGHT],
        totals[PREDICTED_WEIGHT],
        utilities.class_proportions,
    )
    return decision_score, totals[TOTAL_PENALTY, 0]


@kernel()
def score_move(
    splitter: Splitter,
    tree: Tree,
    utilities: UtilityMatrix,
    selected_mask: np.ndarray,
    flipped_indices: np.ndarray,
) -> tuple[float, float]:
    """Follow the flipped rows from the root, and rebuild the first node that changes.

    Returns
    -------
    decision_score : float
        The decision metric of the proposed tree.
    leaf_cost : float
        The sum of its leaf penalties and tie penalties.
    """
    replaced_node = NO_NODE
    # An array and not local variables: for a literal 0, numba would compile every callee twice.
    frame = tree.stack[0]
    frame[:] = 0
    frame[END] = load_subset(splitter, selected_mask, flipped_indices)
    while True:
        node, start, end, depth = frame
        split_count, majority_class, _ = find_best_splits(splitter, start, end, depth)
        signature = compute_signature(splitter, split_count, majority_class)
        is_unchanged = signature == tree.nodes[node, SIGNATURE]
        if is_unchanged and not split_count:
            break
        feature, threshold = tree.nodes[node, FEATURE], tree.node_values[node, THRESHOLD]
        left_count = 0
        for row in flipped_indices:
            left_count += splitter.X[feature, row] <= threshold
        affects_both_children = 0 < left_count < len(flipped_indices)
        if not is_unchanged or affects_both_children:
            build_subtree(splitter, tree, utilities, split_count, majority_class)
            replaced_node = node
            break
        middle = partition_rows(splitter, start, end, feature, threshold)
        if left_count:
            frame[NODE], frame[END] = tree.nodes[node, LEFT_CHILD], middle
        else:
            frame[NODE], frame[START] = tree.nodes[node, LEFT_CHILD] + 1, middle
        frame[DEPTH] = depth + 1
    return _score_replacement(tree, utilities, np.int64(replaced_node))


@kernel()
def score_best_first_move(
    splitter: Splitter,
    tree: Tree,
    utilities: UtilityMatrix,
    selected_mask: np.ndarray,
    flipped_indices: np.ndarray,
) -> tuple[float, float]:
    """Like `score_move`, for a tree in which a move can change any node."""
    row_count = load_subset(splitter, selected_mask, flipped_indices)
    is_changed = build_best_first(splitter, tree, utilities, row_count)
    return _score_replacement(tree, utilities, np.int64(0 if is_changed else NO_NODE))


@kernel()
def _find_proposed_leaves(tree: Tree) -> np.ndarray:
    """Return the node indices of the proposed tree's leaves."""
    leaves, leaf_count = np.empty(len(tree.stack), np.int64), 0
    stack, stack_size = tree.stack[:, NODE], 1
    stack[0] = 0
    while stack_size:
        stack_size -= 1
        node = stack[stack_size]
        if node == tree.pointers[REPLACED_NODE]:
            node = tree.pointers[FIRST_FREE_NODE]
        if tree.nodes[node, FEATURE] == LEAF:
            leaves[leaf_count] = node
            leaf_count += 1
        else:
            left_child = tree.nodes[node, LEFT_CHILD]
            stack[stack_size], stack[stack_size + 1] = left_child, left_child + 1
            stack_size += 2
    return leaves[:leaf_count]


@kernel()
def score_leaves(
    tree: Tree,
    targets: ProbabilityTargets,
    weighted_labels: np.ndarray,
    leaf_weights: np.ndarray,
    recalibrates_leaves: bool,
) -> float:
    """Score the probabilities of a proposed tree in which a node was replaced.

    Parameters
    ----------
    tree, targets
        The tree and the probability metric.
    weighted_labels : ndarray of shape (n_samples, n_classes)
        Zero for samples whose probabilities are not scored.
    leaf_weights : ndarray of shape (n_nodes, n_classes)
        The sum of `weighted_labels` in each leaf. It is updated for the new leaves.
    recalibrates_leaves : bool
        Whether a leaf's probabilities come from its validation samples or its training rows.
    """
    leaves, n_classes = _find_proposed_leaves(tree), weighted_labels.shape[1]
    leaf_labels, leaf_totals = np.empty((n_classes, len(leaves))), np.empty(len(leaves))
    proba = np.zeros((n_classes, len(leaves)), np.float32)
    for i, node in enumerate(leaves):
        class_weights = leaf_weights[node]
        if node >= tree.pointers[FIRST_FREE_NODE]:
            class_weights[:] = 0
            for sample in get_node_samples(tree, node):
                for k in range(n_classes):
                    class_weights[k] += weighted_labels[sample, k]
        leaf_totals[i] = class_weights.sum()
        for k in range(n_classes):
            leaf_labels[k, i] = class_weights[k]
            if not recalibrates_leaves:
                proba[k, i] = tree.node_values[node, FIRST_PROBABILITY + k]
            elif leaf_totals[i] > 0:
                proba[k, i] = class_weights[k] / leaf_totals[i]
    leaf_targets = ProbabilityTargets(
        leaf_labels, leaf_totals, targets.ranked_classes, targets.metric_kind
    )
    return score_probabilities(leaf_targets, proba)
