"""Calibration of a decision tree by re-estimating the class probabilities of its nodes."""

from copy import deepcopy

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.objective.calibration import CalibrationSet
from isel_mlflow.objective.leaves import (
    EPSILON,
    compute_smoothed_node_probabilities,
    sum_leaf_weights,
)
from isel_mlflow.problem import Problem
from isel_mlflow.utils.indexing import take_rows

PARENT_PRIOR_ROWS = 0.25  # the weight of the parent's probabilities, in training rows
ARGMAX_MARGIN = 1e-6
EQUAL_WEIGHT_ROW_COUNT = 60  # a leaf's observed rates then weigh as much as the validation set


def calibrate_decision_tree(
    model: DecisionTreeClassifier, calibration_set: CalibrationSet
) -> DecisionTreeClassifier:
    """Return a copy of `model` whose node probabilities are estimated on `calibration_set`."""
    tree = model.tree_
    weighted_labels = calibration_set.soft_labels.T * calibration_set.sample_weight
    leaf_indices = model.apply(calibration_set.X)
    leaf_weights = sum_leaf_weights(leaf_indices, weighted_labels, tree.node_count)
    prior_weight = PARENT_PRIOR_ROWS / calibration_set.problem.n_rows
    proba = compute_smoothed_node_probabilities(tree, leaf_weights, prior_weight)
    proba = _blend_observed_rates(proba, model, calibration_set.problem)
    if calibration_set.preserves_argmax:
        is_leaf = tree.children_left < 0
        proba[is_leaf] = _enforce_argmax(proba[is_leaf], tree.value[is_leaf, 0].argmax(1))
    calibrated = deepcopy(model)
    calibrated.tree_.value[:, 0] = proba
    return calibrated


def _blend_observed_rates(
    proba: np.ndarray, model: DecisionTreeClassifier, problem: Problem
) -> np.ndarray:
    """Move each leaf's `proba` towards the class rates of the labelled rows that reach it.

    A teacher smooths across leaves, so many rows are the better estimate. Few rows are not, because
    the tree was fitted to them; their weight therefore grows with the square of their number.
    """
    X, y, weights = problem.X, problem.y, problem.sample_weight
    if problem.has_validation_rows:  # the other labels may be systematically wrong
        indices = problem.validation_row_indices
        X, y, weights = take_rows(X, indices), y[indices], problem.get_sample_weight(indices)
    weights = np.ones(len(y)) if weights is None else weights
    leaf_indices = model.apply(X)
    class_weights = np.zeros_like(proba)
    np.add.at(class_weights, (leaf_indices, y), weights)
    total_weights = class_weights.sum(1)
    squared_weights = np.bincount(leaf_indices, weights**2, len(proba))
    effective_row_counts = total_weights**2 / np.maximum(squared_weights, EPSILON)
    rates = class_weights / np.maximum(total_weights, EPSILON)[:, None]
    rate_weights = effective_row_counts**2 / (effective_row_counts**2 + EQUAL_WEIGHT_ROW_COUNT**2)
    return proba + rate_weights[:, None] * (rates - proba)


def _enforce_argmax(proba: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Shift each row of `proba` towards its prediction, just until that class is the argmax."""
    one_hot = np.eye(proba.shape[1])[predictions]
    deficit = (proba * (1 - one_hot)).max(1) - (proba * one_hot).sum(1) + ARGMAX_MARGIN
    deficit = np.maximum(deficit, 0)[:, None]
    return (proba + deficit * one_hot) / (1 + deficit)
