"""The array representation of the compiled decision tree."""

from typing import NamedTuple

import numpy as np

from isel_mlflow.classifiers.incremental.state import PROPOSED, STATE_COUNT
from isel_mlflow.utils.jit import kernel

# Columns of `Tree.nodes`. The right child's index is the left child's plus 1.
FEATURE, LEFT_CHILD, FIRST_SAMPLE, END_SAMPLE, PREDICTION, SIGNATURE, NODE_FIELD_COUNT = range(7)
# Columns of `Tree.node_values`. One column per class starts at FIRST_PROBABILITY.
THRESHOLD, UTILITY, SAMPLE_WEIGHT, PENALTY, FIRST_PROBABILITY = range(5)
# Columns of `Tree.stack`. START and END delimit the node's rows in `Splitter.node_entries`.
NODE, START, END, DEPTH, STACK_FIELD_COUNT = range(5)
# Elements of `Tree.pointers`. The proposed subtree starts at FIRST_FREE_NODE.
FIRST_FREE_NODE, PROPOSED_FIRST_FREE_NODE, REPLACED_NODE, POINTER_COUNT = range(4)
# `Tree.totals` has the two rows of a `confusion_counts` array, then one for the penalty.
TOTAL_PENALTY, TOTALS_ROW_COUNT = 2, 3
SCRATCH = STATE_COUNT  # the row of `Tree.sample_order` that is a partitioning buffer
LEAF = -1  # the FEATURE of a leaf
NO_NODE = -1
NODES_PER_ROW = 10  # replaced nodes are not reused, so the arrays hold several full trees


class Tree(NamedTuple):
    """The current tree, followed in the same arrays by the subtree that a move proposes."""

    nodes: np.ndarray  # (node, integer field)
    node_values: np.ndarray  # (node, floating-point field)
    pointers: np.ndarray
    stack: np.ndarray  # (pending node, field), for depth-first traversal
    samples: np.ndarray  # (feature, sample)
    sample_order: np.ndarray  # (state or SCRATCH, sample): sample indices, grouped by leaf
    totals: np.ndarray  # (state, row, class): sums over all nodes
    leaf_penalty: float
    tie_penalty: float


def allocate_tree(
    samples: np.ndarray, row_count: int, n_classes: int, leaf_penalty: float, tie_penalty: float
) -> Tree:
    """Allocate an empty tree for subsets of up to `row_count` rows."""
    node_capacity = NODES_PER_ROW * (row_count + 1)
    return Tree(
        nodes=np.zeros((node_capacity, NODE_FIELD_COUNT), np.int64),
        node_values=np.zeros((node_capacity, FIRST_PROBABILITY + n_classes)),
        pointers=np.zeros(POINTER_COUNT, np.int64),
        stack=np.empty((row_count + 2, STACK_FIELD_COUNT), np.int64),
        samples=samples,
        sample_order=np.tile(np.arange(samples.shape[1], dtype=np.uint32), (STATE_COUNT + 1, 1)),
        totals=np.zeros((STATE_COUNT, TOTALS_ROW_COUNT, n_classes)),
        leaf_penalty=leaf_penalty,
        tie_penalty=tie_penalty,
    )


@kernel(inline="always")
def get_node_samples(tree: Tree, node: int) -> np.ndarray:
    """Return a view of the indices of the samples that reach a proposed `node`."""
    first_sample, end_sample = tree.nodes[node, FIRST_SAMPLE], tree.nodes[node, END_SAMPLE]
    return tree.sample_order[PROPOSED, first_sample:end_sample]
