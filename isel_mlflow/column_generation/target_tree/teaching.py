"""Compiled reweighting of rows, so that a greedy tree learner chooses the splits of a target.

A split's score is homogeneous in the row weights, so it is the sum of each row's derivative. Where
another split outscores the target's, the rows that contribute most to the difference lose weight.
"""

from typing import NamedTuple

import numpy as np

from isel_mlflow.classifiers.decision_tree.splitter import (
    SPLIT_FEATURE,
    TIE_TOLERANCE,
    Splitter,
    compute_threshold,
    find_best_splits,
    load_subset,
    partition_rows,
)
from isel_mlflow.column_generation.target_tree.kernels import LEAF
from isel_mlflow.utils.jit import kernel

STEP_SIZE = 1.5  # above 1, so that the target's split ends ahead and not level
MIN_DEFICIT = 0.5  # about one row's contribution; a smaller step would seldom change the subset
MAX_LOG_STEP = 0.5
SMOOTHING_WEIGHT = 1e-3  # keeps the logarithm finite for a class that a child lacks


class TargetSplits(NamedTuple):
    """A tree on unbinned features. A row goes left if its value is at most the threshold."""

    features: np.ndarray  # (node,): LEAF for a leaf
    thresholds: np.ndarray  # (node,)
    children: np.ndarray  # (node, 2)


@kernel()
def _compute_score_derivatives(
    splitter: Splitter, rows: np.ndarray, selected_mask: np.ndarray, feature: int, threshold: float
) -> np.ndarray:
    """Return the derivative of a split's score by the selection of each of a node's `rows`."""
    values, y, row_weights = splitter.X[feature], splitter.y, splitter.row_weights
    table = np.full((2, splitter.class_weights.shape[1]), SMOOTHING_WEIGHT)
    for row in rows:
        table[int(values[row] > threshold), y[row]] += selected_mask[row] * row_weights[row]
    for child_table in table:
        total_weight, purity = child_table.sum(), 0.0
        for weight in child_table:
            purity += (weight / total_weight) ** 2
        for k in range(len(child_table)):
            proportion = child_table[k] / total_weight
            child_table[k] = 2 * proportion - purity if splitter.is_gini else np.log(proportion)
    derivatives = np.empty(len(rows))
    for i, row in enumerate(rows):
        derivatives[i] = row_weights[row] * table[int(values[row] > threshold), y[row]]
    return derivatives


@kernel()
def _update_node_rows(
    splitter: Splitter,
    rows: np.ndarray,
    selected_mask: np.ndarray,
    feature: int,
    threshold: float,
    log_weights: np.ndarray,
) -> bool:
    """Reweight `rows`, and return True, if the splitter's best split outscores the given one."""
    best_feature = splitter.best_splits[0, SPLIT_FEATURE]
    best_threshold = compute_threshold(splitter, np.int64(0))
    gradient = _compute_score_derivatives(
        splitter, rows, selected_mask, best_feature, best_threshold
    )
    target_derivatives = _compute_score_derivatives(
        splitter, rows, selected_mask, feature, threshold
    )
    deficit = squared_norm = 0.0
    for i, row in enumerate(rows):
        gradient[i] -= target_derivatives[i]
        deficit += selected_mask[row] * gradient[i]
        squared_norm += selected_mask[row] * gradient[i] ** 2
    if deficit < TIE_TOLERANCE:
        return False
    step = STEP_SIZE * max(deficit, MIN_DEFICIT) / squared_norm
    for i, row in enumerate(rows):
        log_step = min(max(step * gradient[i], -MAX_LOG_STEP), MAX_LOG_STEP)
        log_weights[row] = min(log_weights[row] - log_step, 0.0)
    return True


@kernel()
def update_log_weights(
    splitter: Splitter,
    target: TargetSplits,
    candidate_rows: np.ndarray,
    selected_mask: np.ndarray,
    log_weights: np.ndarray,
) -> int:
    """Take one step at each node of `target` that the learner splits otherwise; count the nodes."""
    mismatch_count, zero = 0, np.int64(0)  # for a literal 0, numba would compile each callee again
    row_count = load_subset(splitter, selected_mask, np.empty(0, np.int64))
    stack = [(zero, zero, np.int64(row_count), candidate_rows)]
    while stack:
        node, start, end, rows = stack.pop()
        feature, threshold = target.features[node], target.thresholds[node]
        if feature == LEAF:
            continue
        split_count, _, _ = find_best_splits(splitter, start, end, zero)
        if not split_count:
            continue
        mismatch_count += _update_node_rows(
            splitter, rows, selected_mask, feature, threshold, log_weights
        )
        middle = partition_rows(splitter, start, end, feature, threshold)
        goes_left = splitter.X[feature][rows] <= threshold
        stack.append((target.children[node, 0], start, middle, rows[goes_left]))
        stack.append((target.children[node, 1], middle, end, rows[~goes_left]))
    return mismatch_count
