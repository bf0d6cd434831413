"""Double buffering: a state array's first axis holds the current and the proposed model."""

import numpy as np

from isel_mlflow.utils.jit import kernel

CURRENT, PROPOSED, STATE_COUNT = range(3)
# The rows of a `confusion_counts` array, which has one column per class.
TRUE_POSITIVE_WEIGHT, PREDICTED_WEIGHT, CONFUSION_ROW_COUNT = range(3)


@kernel(inline="always")
def compute_proposed_mask(selected_mask: np.ndarray, flipped_indices: np.ndarray) -> np.ndarray:
    """Return a copy of `selected_mask` with `flipped_indices` negated."""
    proposed_mask = selected_mask.copy()
    for row in flipped_indices:
        proposed_mask[row] = not proposed_mask[row]
    return proposed_mask
