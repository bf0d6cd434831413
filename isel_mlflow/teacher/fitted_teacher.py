"""A teacher model together with its training rows and cross-validated statistics."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from isel_mlflow.teacher.base import TeacherModel
from isel_mlflow.teacher.baseline_blend import BaselineBlend
from isel_mlflow.teacher.baseline_validation import BaselineValidation
from isel_mlflow.teacher.diagnostics import TeacherDiagnostics
from isel_mlflow.teacher.duplicates import DuplicateStatistics
from isel_mlflow.teacher.embedding import FeatureEmbedder
from isel_mlflow.utils.indexing import take_rows

EPSILON = 1e-9


@dataclass(frozen=True)
class CustomTeacherConfig:
    """A user-supplied teacher and its input.

    Attributes
    ----------
    estimator : classifier or Pipeline
        The unfitted teacher.
    X_raw : array, sparse matrix or DataFrame
        All training rows, before any preprocessing.
    preprocess : callable
        Converts raw rows to the input of the classifier under selection.
    """

    estimator: Any
    X_raw: Any
    preprocess: Callable[[Any], Any]


@dataclass(frozen=True)
class FittedTeacher:
    """The result of `fit_teacher`.

    Attributes
    ----------
    X_input : array, sparse matrix or DataFrame
        All training rows, in the input format of `model`.
    preprocess : callable or None
        Converts that format to the classifier's input format. None if they are the same.
    embedder : FeatureEmbedder
        Embeds rows in the classifier's input format.
    sample_indices : ndarray
        The sorted indices of the training rows that `model` was fitted on.
    sample_weight : ndarray
        Their importance weights, multiplied by the user's weights.
    class_decision_weights : ndarray of shape (n_classes,)
        `argmax(proba * class_decision_weights)` is the teacher's decision rule for the metric.
    """

    model: TeacherModel
    X_input: Any
    preprocess: Callable[[Any], Any] | None
    embedder: FeatureEmbedder
    sample_indices: np.ndarray
    sample_weight: np.ndarray
    class_decision_weights: np.ndarray
    baseline_validation: BaselineValidation
    diagnostics: TeacherDiagnostics
    duplicate_statistics: DuplicateStatistics
    baseline_blend: BaselineBlend | None

    @property
    def validation_row_indices(self) -> np.ndarray:
        """The sorted indices of the training rows in `model.out_of_fold_proba`."""
        return self.sample_indices[self.model.validation_indices]

    def predict(self, X_input: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the predicted class codes and the probabilities of new rows."""
        proba = self.model.predict_proba(X_input)
        return (proba * self.class_decision_weights).argmax(1), proba

    def predict_training_proba(self, row_indices: np.ndarray) -> np.ndarray:
        """Return the in-sample probabilities of training rows."""
        return self.model.predict_proba(take_rows(self.X_input, row_indices))

    def predict_out_of_fold_proba(self, row_indices: np.ndarray) -> np.ndarray:
        """Return probabilities of training rows, out of fold for those in a validation fold."""
        proba, is_missing = self._look_up_out_of_fold_proba(row_indices)
        if is_missing.any():
            proba[is_missing] = self.predict_training_proba(row_indices[is_missing])
        return proba

    def compute_label_odds(self, row_indices: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the odds of each row's label `y` against the most probable other class.

        The in-sample and out-of-fold probabilities have equal weight, because the latter alone
        give low odds to isolated rows whose labels are correct.
        """
        in_sample_proba = self.predict_training_proba(row_indices)
        out_of_fold_proba, is_missing = self._look_up_out_of_fold_proba(row_indices)
        out_of_fold_proba[is_missing] = in_sample_proba[is_missing]
        class_scores = (out_of_fold_proba + in_sample_proba) * self.class_decision_weights
        label_entries = (np.arange(len(row_indices)), y)
        label_scores = class_scores[label_entries]
        class_scores[label_entries] = 0
        return label_scores / (class_scores.max(1) + EPSILON)

    def _look_up_out_of_fold_proba(self, row_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a copy of the stored probabilities, and a mask of the rows that have none."""
        stored_indices = self.validation_row_indices
        offsets = np.searchsorted(stored_indices, row_indices).clip(max=len(stored_indices) - 1)
        return self.model.out_of_fold_proba[offsets], stored_indices[offsets] != row_indices
