"""The labels that a noise model explains, and the outcome of any review."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

UNKNOWN_CLASS = -1


@dataclass(frozen=True)
class ObservedLabels:
    """The class codes of the audited rows.

    Rows are reviewed because their labels look wrong. That choice depends only on observed values,
    so a likelihood over all rows, with the original labels, is unbiased. One over the corrected
    labels, or over the unreviewed rows alone, would underestimate the noise.

    Attributes
    ----------
    original : ndarray of shape (n_rows,)
        The labels before any review.
    reviewed : ndarray of shape (n_rows,)
        The true class of a reviewed row, and `UNKNOWN_CLASS` for any other row.
    """

    original: np.ndarray
    reviewed: np.ndarray

    @classmethod
    def from_unreviewed(cls, y: np.ndarray) -> ObservedLabels:
        """Return the labels `y`, none of which is reviewed."""
        return cls(y, np.full(len(y), UNKNOWN_CLASS))

    @classmethod
    def from_reviews(
        cls, labels: np.ndarray, reviews: pd.DataFrame | None, classes: np.ndarray, seed: int
    ) -> ObservedLabels:
        """Encode the corrected `labels`, with the review columns of `Dataset.row_metadata`.

        An original label that is lost, or is not one of `classes`, is drawn from the other classes.
        """
        class_index = pd.Index(classes)
        y = class_index.get_indexer(labels)
        if reviews is None or "is_reviewed" not in reviews:
            return cls.from_unreviewed(y)
        original = class_index.get_indexer(reviews["original_label"])
        is_lost = reviews["is_overwritten"].to_numpy() | (original == UNKNOWN_CLASS)
        offsets = np.random.default_rng(seed).integers(1, len(classes), len(y))
        return cls(
            original=np.where(is_lost, (y + offsets) % len(classes), original),
            reviewed=np.where(reviews["is_reviewed"], y, UNKNOWN_CLASS),
        )

    @property
    def is_reviewed(self) -> np.ndarray:
        """Whether the true class of each row is known."""
        return self.reviewed != UNKNOWN_CLASS

    @property
    def current(self) -> np.ndarray:
        """The labels after the review."""
        return np.where(self.is_reviewed, self.reviewed, self.original)

    @property
    def is_corrected(self) -> np.ndarray:
        """Whether the review changed the label of each row."""
        return self.current != self.original

    def take(self, indices: np.ndarray | slice) -> ObservedLabels:
        """Return the labels of the rows at `indices`."""
        return ObservedLabels(self.original[indices], self.reviewed[indices])

    def mask_excluded_classes(self, weights: np.ndarray) -> np.ndarray:
        """Return `weights`, of shape (n_rows, n_classes), with 0 for a refuted class."""
        is_true_class = self.reviewed[:, None] == np.arange(weights.shape[1])
        return weights * (is_true_class | ~self.is_reviewed[:, None])
