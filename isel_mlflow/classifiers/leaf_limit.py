"""The limit on a decision tree's number of leaves."""

import math
from numbers import Integral
from typing import Any

from isel_mlflow.exceptions import InputError
from isel_mlflow.objective.leaves import is_decision_tree

MIN_LEAF_COUNT = 2
MAX_EFFECTIVE_DEPTH = 64  # a deeper limit allows more leaves than any table has rows


def get_max_leaf_count(tree: Any) -> float:
    """Return the most leaves that `max_leaf_nodes` and `max_depth` allow; infinite without both."""
    depth_limit = 2 ** min(tree.max_depth, MAX_EFFECTIVE_DEPTH) if tree.max_depth else math.inf
    return min(tree.max_leaf_nodes or math.inf, depth_limit)


def limit_leaf_count(classifier: Any, max_leaves: Any) -> None:
    """Lower the `max_leaf_nodes` of a decision tree to `max_leaves`, in place."""
    if not isinstance(max_leaves, Integral) or int(max_leaves) < MIN_LEAF_COUNT:
        raise InputError(
            f"max_leaves must be an integer of at least {MIN_LEAF_COUNT}; got {max_leaves!r}."
        )
    if not is_decision_tree(classifier):
        raise InputError(f"max_leaves requires a decision tree; got {type(classifier).__name__}.")
    limit = int(max_leaves)
    classifier.set_params(max_leaf_nodes=min(limit, classifier.max_leaf_nodes or limit))
