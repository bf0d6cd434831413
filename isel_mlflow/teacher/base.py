"""The interface of a teacher model, and the calibration that all implementations share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from isel_mlflow.metrics.temperature_scaling import (
    TemperatureScaling,
    compute_logits,
    fit_temperature_scaling,
)
from isel_mlflow.utils.indexing import take_rows

PREDICTION_BATCH_SIZE = 4096  # bounds the memory of a kernel matrix
DEFAULT_OFFSET_PENALTY = 0.2  # weak, because a single classifier can be badly calibrated


@dataclass(frozen=True)
class TeacherModel(ABC):
    """A fitted black-box classifier with its cross-validated probabilities.

    Attributes
    ----------
    validation_indices : ndarray
        Sorted indices, within the model's training sample, of the rows in any validation fold.
    out_of_fold_proba : ndarray of shape (len(validation_indices), n_classes)
        Calibrated out-of-fold probabilities of those rows.
    """

    validation_indices: np.ndarray
    out_of_fold_proba: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities of the model fitted on its whole training sample."""
        row_count = X.shape[0]
        batch_probas = []
        for start in range(0, row_count, PREDICTION_BATCH_SIZE):
            stop = min(start + PREDICTION_BATCH_SIZE, row_count)
            batch = take_rows(X, np.arange(start, stop))
            batch_probas.append(self._predict_batch_proba(batch))
        return np.vstack(batch_probas)

    def get_out_of_fold_proba(self, indices: np.ndarray) -> np.ndarray:
        """Return the out-of-fold probabilities of `indices`, a subset of `validation_indices`."""
        return self.out_of_fold_proba[np.searchsorted(self.validation_indices, indices)]

    @abstractmethod
    def _predict_batch_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities of at most `PREDICTION_BATCH_SIZE` rows."""


def fit_calibration(
    out_of_fold_proba: np.ndarray, y: np.ndarray, offset_penalty: float = DEFAULT_OFFSET_PENALTY
) -> TemperatureScaling:
    """Fit a temperature scaling with class offsets to `out_of_fold_proba`.

    Without log loss and offsets, the probability of a rare class is overestimated on most rows,
    and the objective becomes insensitive to their ranking.
    """
    one_hot_labels = np.eye(out_of_fold_proba.shape[1])[y]
    logits = compute_logits(out_of_fold_proba)
    return fit_temperature_scaling(
        logits, one_hot_labels, use_log_loss=True, offset_penalty=offset_penalty
    )
