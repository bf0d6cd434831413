"""Attribution of a classifier's regret on the validation samples to nearby training rows."""

from dataclasses import dataclass

import numpy as np

from isel_mlflow.utils.neighbours import find_class_neighbours

NEIGHBOUR_COUNT = 4


@dataclass(frozen=True)
class RegretAttribution:
    """Links each validation sample to the nearest rows of its highest-utility class.

    Attributes
    ----------
    utilities : ndarray of shape (n_samples, n_classes)
        The utility of predicting each class for each validation sample.
    neighbour_indices : ndarray of shape (n_samples, n_neighbours)
        Indices of the rows, nearest first.
    """

    utilities: np.ndarray
    neighbour_indices: np.ndarray

    def attribute_regret(self, predictions: np.ndarray, selected_mask: np.ndarray) -> np.ndarray:
        """Sum, for each row, the regret of the samples whose nearest unselected row it is."""
        sample_indices = np.arange(len(predictions))
        regrets = self.utilities.max(1) - self.utilities[sample_indices, predictions]
        first_unselected = selected_mask[self.neighbour_indices].argmin(1)
        target_indices = self.neighbour_indices[sample_indices, first_unselected]
        return np.bincount(target_indices, regrets, len(selected_mask)) * ~selected_mask


def build_regret_attribution(
    utilities: np.ndarray, sample_embeddings: np.ndarray, row_embeddings: np.ndarray, y: np.ndarray
) -> RegretAttribution:
    """Find each validation sample's neighbours among the rows; `y` must contain every class."""
    best_classes = utilities.argmax(1)
    neighbour_indices = find_class_neighbours(
        row_embeddings, y, sample_embeddings, best_classes, NEIGHBOUR_COUNT
    )
    return RegretAttribution(utilities, neighbour_indices)
