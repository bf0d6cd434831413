"""A teacher that is fitted without the rows that the validation rows contradict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from isel_mlflow.teacher.base import TeacherModel
from isel_mlflow.teacher.correction.label_correction import LabelCorrection, LabelCorrectionModel
from isel_mlflow.utils.indexing import take_rows

PRIOR_CORRECTION_WEIGHT = 0.5
PRIOR_WEIGHT_STRENGTH = 5.0  # in squared differences of probabilities


@dataclass(frozen=True)
class CorrectedTeacher(TeacherModel):
    """The weighted mean of a label correction and a teacher fitted on the rows that it retains.

    Attributes
    ----------
    class_ratios : ndarray of shape (n_classes,)
        The population's class proportions over those of the retained rows.
    embed : callable
        Converts the input of `retained_model` to the input of `correction_model`.
    """

    retained_model: TeacherModel
    class_ratios: np.ndarray
    correction_model: LabelCorrectionModel
    correction_weight: float
    embed: Callable[[Any], np.ndarray]

    def _predict_batch_proba(self, X: Any) -> np.ndarray:
        retained_proba = _rescale_classes(self.retained_model.predict_proba(X), self.class_ratios)
        corrected_proba, _ = self.correction_model.predict_proba(self.embed(X))
        return _blend(retained_proba, corrected_proba, self.correction_weight)


def build_corrected_teacher(
    X_input: Any,
    y: np.ndarray,
    is_validation: np.ndarray,
    *,
    correction: LabelCorrection,
    retained_model: TeacherModel,
    retained_indices: np.ndarray,
    class_proportions: np.ndarray,
    embed: Callable[[Any], np.ndarray],
) -> CorrectedTeacher:
    """Combine `correction` with `retained_model`, which was fitted on `retained_indices`."""
    n_classes = len(class_proportions)
    retained_counts = np.bincount(y[retained_indices], minlength=n_classes)
    class_ratios = class_proportions / retained_counts.clip(min=1)

    retained_proba = np.zeros((len(y), n_classes))
    out_of_fold_indices = retained_indices[retained_model.validation_indices]
    retained_proba[out_of_fold_indices] = retained_model.out_of_fold_proba
    other_indices = np.delete(np.arange(len(y)), out_of_fold_indices)
    if len(other_indices):
        X_other = take_rows(X_input, other_indices)
        retained_proba[other_indices] = retained_model.predict_proba(X_other)
    retained_proba = _rescale_classes(retained_proba, class_ratios)

    correction_weight = _fit_correction_weight(
        retained_proba[is_validation], correction.proba[is_validation], y[is_validation]
    )
    return CorrectedTeacher(
        validation_indices=np.arange(len(y)),
        out_of_fold_proba=_blend(retained_proba, correction.proba, correction_weight),
        retained_model=retained_model,
        class_ratios=class_ratios,
        correction_model=correction.model,
        correction_weight=correction_weight,
        embed=embed,
    )


def _rescale_classes(proba: np.ndarray, class_ratios: np.ndarray) -> np.ndarray:
    rescaled = proba * class_ratios
    return rescaled / rescaled.sum(1, keepdims=True)


def _blend(retained_proba: np.ndarray, corrected_proba: np.ndarray, weight: float) -> np.ndarray:
    return (1 - weight) * retained_proba + weight * corrected_proba


def _fit_correction_weight(
    retained_proba: np.ndarray, corrected_proba: np.ndarray, y: np.ndarray
) -> float:
    """Return the least-squares weight of `corrected_proba`, shrunk towards its prior."""
    residuals = np.eye(retained_proba.shape[1])[y] - retained_proba
    differences = corrected_proba - retained_proba
    numerator = (residuals * differences).sum() + PRIOR_WEIGHT_STRENGTH * PRIOR_CORRECTION_WEIGHT
    return float(np.clip(numerator / ((differences**2).sum() + PRIOR_WEIGHT_STRENGTH), 0, 1))
