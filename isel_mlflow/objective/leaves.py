"""Re-estimation of a decision tree's class probabilities from validation samples.

`leaf_indices` is the result of `tree.apply(X)`, and `weighted_labels` has the shape
(n_classes, n_samples). All returned arrays have the shape (n_nodes, n_classes).
"""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

EPSILON = np.finfo(float).tiny


def is_decision_tree(model: Any) -> bool:
    """Return True if `model` is a single decision tree."""
    return isinstance(model, DecisionTreeClassifier)


def sum_leaf_weights(
    leaf_indices: np.ndarray, weighted_labels: np.ndarray, min_node_count: int = 0
) -> np.ndarray:
    """Return the total weight of each class in each leaf."""
    return np.column_stack(
        [np.bincount(leaf_indices, weights, min_node_count) for weights in weighted_labels]
    )


def compute_leaf_probabilities(leaf_indices: np.ndarray, weighted_labels: np.ndarray) -> np.ndarray:
    """Return the weighted class proportions in each leaf."""
    leaf_weights = sum_leaf_weights(leaf_indices, weighted_labels)
    return leaf_weights / np.maximum(leaf_weights.sum(1, keepdims=True), EPSILON)


def compute_smoothed_node_probabilities(
    tree: Any, leaf_weights: np.ndarray, prior_weight: float
) -> np.ndarray:
    """Return the class probabilities of every node, each shrunk towards those of its parent.

    Parameters
    ----------
    tree : Tree
        The `tree_` attribute of a fitted decision tree.
    leaf_weights : ndarray
        The result of `sum_leaf_weights`.
    prior_weight : float
        The weight of the parent's probabilities, in the units of `leaf_weights`.
    """
    node_weights = leaf_weights.copy()
    depths = tree.compute_node_depths()
    child_arrays = (tree.children_left, tree.children_right)
    is_split = tree.children_left >= 0
    levels = [np.flatnonzero(is_split & (depths == depth)) for depth in range(1, depths.max())]
    for parents in reversed(levels):
        node_weights[parents] = sum(node_weights[children[parents]] for children in child_arrays)
    proba = np.empty_like(node_weights)
    proba[0] = node_weights[0] / node_weights[0].sum()
    for parents in levels:
        for children in child_arrays:
            smoothed = node_weights[children[parents]] + prior_weight * proba[parents]
            proba[children[parents]] = smoothed / smoothed.sum(1, keepdims=True)
    return proba
