"""Incremental decision trees: a move regrows only the subtree whose best split changes."""

from typing import ClassVar

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.classifiers.decision_tree import kernels
from isel_mlflow.classifiers.decision_tree.splitter import make_splitter
from isel_mlflow.classifiers.decision_tree.tree import (
    END_SAMPLE,
    FEATURE,
    FIRST_FREE_NODE,
    FIRST_SAMPLE,
    LEAF,
    NO_NODE,
    REPLACED_NODE,
    SIGNATURE,
    allocate_tree,
)
from isel_mlflow.classifiers.incremental.caching import cache_per_objective
from isel_mlflow.classifiers.incremental.evaluator import IncrementalEvaluator
from isel_mlflow.classifiers.incremental.parameter_checks import (
    allow_any,
    allow_integer,
    allow_values,
)
from isel_mlflow.classifiers.incremental.probability_scoring import make_probability_targets
from isel_mlflow.classifiers.incremental.state import CURRENT, PROPOSED
from isel_mlflow.classifiers.incremental.utility_matrix import compute_utility_matrix
from isel_mlflow.classifiers.move_evaluator import EMPTY_MOVE
from isel_mlflow.objective.objective import Objective
from isel_mlflow.problem import Problem

TIE_PENALTY = 0.05  # in misclassifications, per sample that tied splits route differently
INVALID_SIGNATURE = -(2**62)

MOVE_OVERHEAD_US = 10
CELL_COST_US = 0.004  # per selected row and feature
SAMPLE_COST_US = 1e-3
GLOBAL_MOVE_COST_FACTOR = 2
WEIGHTED_COST_FACTOR = 2


class DecisionTreeEvaluator(IncrementalEvaluator):
    """Incremental evaluation for `DecisionTreeClassifier`.

    scikit-learn chooses among tied splits at random. This evaluator chooses the worst one, and
    adds a penalty for each unresolved tie to the leaf cost, so that the search prefers trees
    that do not depend on the choice.
    """

    estimator_class = DecisionTreeClassifier
    supports_sample_weight = True
    parameter_checks: ClassVar = {
        "categorical_features": allow_values(None),
        "ccp_alpha": allow_values(0),
        "class_weight": allow_any,
        "criterion": allow_values("gini", "entropy", "log_loss"),
        "max_depth": allow_any,
        "max_features": allow_values(None),
        "max_leaf_nodes": allow_any,
        "min_impurity_decrease": allow_values(0),
        "min_samples_leaf": allow_integer,
        "min_samples_split": allow_integer,
        "min_weight_fraction_leaf": allow_values(0),
        "monotonic_cst": allow_values(None),
        "random_state": allow_any,
        "splitter": allow_values("best"),
    }

    def __init__(self, problem: Problem, objective: Objective, pool_indices: np.ndarray) -> None:
        super().__init__(problem, objective, pool_indices)
        sample_count = objective.validation_set.sample_count
        uses_leaf_counts = self._uses_probabilities and not objective.recalibrates_leaves
        self.splitter = make_splitter(problem, pool_indices, uses_leaf_counts)
        self.tree = allocate_tree(
            samples=_transpose_samples(objective),
            row_count=len(pool_indices),
            n_classes=problem.n_classes,
            leaf_penalty=float(objective.leaf_penalty),
            tie_penalty=TIE_PENALTY * objective.metric.scale / sample_count,
        )
        self.utilities = compute_utility_matrix(objective)
        if self._uses_probabilities:
            self.probability_targets = make_probability_targets(objective)
            self._weighted_labels = _scatter_weighted_labels(objective)
            self._leaf_weights = np.zeros((len(self.tree.nodes), problem.n_classes))
        self._score_move = kernels.score_move
        if _has_global_moves(problem.estimator):
            self._score_move = kernels.score_best_first_move
        self._probability_score = 0.0
        self._proposed_probability_score = 0.0

    @staticmethod
    def estimate_move_cost_us(problem: Problem, row_count: int, sample_count: int) -> float:
        fit_cost = row_count * problem.X.shape[1] * CELL_COST_US
        if _has_global_moves(problem.estimator):
            fit_cost *= GLOBAL_MOVE_COST_FACTOR
        if problem.sample_weight is not None or problem.estimator.class_weight is not None:
            fit_cost *= WEIGHTED_COST_FACTOR
        return MOVE_OVERHEAD_US + fit_cost + sample_count * SAMPLE_COST_US

    def _reset_state(self) -> None:
        # The root becomes a leaf that matches no real node, so the next move regrows the tree.
        tree = self.tree
        tree.nodes[0] = 0
        tree.nodes[0, FEATURE] = LEAF
        tree.nodes[0, END_SAMPLE] = self.objective.validation_set.sample_count
        tree.nodes[0, SIGNATURE] = INVALID_SIGNATURE
        tree.node_values[0] = 0
        tree.totals[CURRENT] = 0
        tree.pointers[FIRST_FREE_NODE] = 1

    def _score_decisions(self, flipped_indices: np.ndarray, min_score: float) -> float:
        score, self._proposed_leaf_cost = self._score_move(
            self.splitter, self.tree, self.utilities, self.selected_mask, flipped_indices
        )
        return score

    def _score_probabilities(self) -> float:
        if self.tree.pointers[REPLACED_NODE] == NO_NODE:
            return self._probability_score
        self._proposed_probability_score = kernels.score_leaves(
            self.tree,
            self.probability_targets,
            self._weighted_labels,
            self._leaf_weights,
            self.objective.recalibrates_leaves,
        )
        return self._proposed_probability_score

    def _commit_state(self) -> None:
        tree = self.tree
        new_node, first_free_node, old_node = tree.pointers.tolist()
        if old_node == NO_NODE:
            return
        tree.nodes[old_node] = tree.nodes[new_node]
        tree.node_values[old_node] = tree.node_values[new_node]
        tree.totals[CURRENT] = tree.totals[PROPOSED]
        sample_range = slice(tree.nodes[old_node, FIRST_SAMPLE], tree.nodes[old_node, END_SAMPLE])
        tree.sample_order[CURRENT, sample_range] = tree.sample_order[PROPOSED, sample_range]
        if self._uses_probabilities:
            self._leaf_weights[old_node] = self._leaf_weights[new_node]
            self._probability_score = self._proposed_probability_score
        tree.pointers[FIRST_FREE_NODE] = first_free_node
        max_subtree_size = 2 * len(self.pool_indices) + 2
        if first_free_node + max_subtree_size > len(tree.nodes):
            self._compact_nodes()

    def _compact_nodes(self) -> None:
        """Regrow the current tree at the start of the node arrays, to reclaim replaced nodes."""
        self._reset_state()
        self.evaluate_move(EMPTY_MOVE)
        self._commit_state()


def _has_global_moves(estimator: DecisionTreeClassifier) -> bool:
    """Return True if a row can change nodes that it does not reach."""
    return estimator.max_leaf_nodes is not None or estimator.class_weight == "balanced"


@cache_per_objective
def _transpose_samples(objective: Objective) -> np.ndarray:
    """Return the validation samples as float32, with the axes (feature, sample)."""
    return np.ascontiguousarray(np.asarray(objective.validation_set.X).T, dtype=np.float32)


@cache_per_objective
def _scatter_weighted_labels(objective: Objective) -> np.ndarray:
    """Return (sample, class) weighted labels that are zero except at the probability samples."""
    probability_samples = objective.probability_samples
    weighted_labels = np.zeros(objective.validation_set.soft_labels.shape)
    weighted_labels[probability_samples.indices] = probability_samples.weighted_labels.T
    return weighted_labels
