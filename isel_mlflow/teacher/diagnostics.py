"""Out-of-fold comparison of the teacher with the class prior and with the baseline."""

from dataclasses import dataclass

import numpy as np

from isel_mlflow.metrics.bootstrap import generate_bootstrap_samples
from isel_mlflow.metrics.metric import Metric
from isel_mlflow.metrics.temperature_scaling import compute_logits
from isel_mlflow.teacher.base import TeacherModel
from isel_mlflow.teacher.baseline_validation import BaselineValidation

BOOTSTRAP_RESAMPLE_COUNT = 40
EPSILON = 1e-12


@dataclass(frozen=True)
class TeacherDiagnostics:
    """Cross-validated statistics. Those that involve the baseline are NaN if all its folds failed.

    Attributes
    ----------
    likelihood_ratio_z : float
        The z-score of the likelihood-ratio test of the teacher against the class prior.
    teacher_score, baseline_score : float
        The out-of-fold values of the metric.
    z_score : float
        `teacher_score - baseline_score`, in bootstrap standard errors.
    brier_z_score : float
        The teacher's reduction of the baseline's Brier loss, in standard errors.
    """

    likelihood_ratio_z: float
    teacher_score: float = np.nan
    baseline_score: float = np.nan
    z_score: float = np.nan
    brier_z_score: float = np.nan


def evaluate_teacher(
    metric: Metric,
    model: TeacherModel,
    baseline: BaselineValidation,
    *,
    y: np.ndarray,
    sample_weight: np.ndarray,
    class_decision_weights: np.ndarray,
    trusted_indices: np.ndarray | None = None,
) -> TeacherDiagnostics:
    """Return the diagnostics of `model`. `y` and `sample_weight` describe the teacher's sample.

    The likelihood ratio uses the labels of `trusted_indices` only, if they are given.
    """
    identity = np.eye(len(metric.classes))
    if trusted_indices is None:
        trusted_indices = model.validation_indices
    likelihood_ratio_z = _compute_likelihood_ratio_z(
        identity[y[trusted_indices]], model.get_out_of_fold_proba(trusted_indices)
    )
    if baseline.is_empty:
        return TeacherDiagnostics(likelihood_ratio_z)

    proba = model.get_out_of_fold_proba(baseline.validation_indices)
    predictions = (proba * class_decision_weights).argmax(1)
    y = y[baseline.validation_indices]
    sample_weight = sample_weight[baseline.validation_indices]
    is_weighted = np.ptp(sample_weight) > 0

    def compute_scores(indices: np.ndarray) -> tuple[float, float]:
        weight = sample_weight[indices] if is_weighted else None
        return (
            metric.score_predictions(y[indices], predictions[indices], proba[indices], weight),
            metric.score_predictions(
                y[indices], baseline.predictions[indices], baseline.proba[indices], weight
            ),
        )

    teacher_score, baseline_score = compute_scores(np.arange(len(y)))
    resamples = generate_bootstrap_samples(y, BOOTSTRAP_RESAMPLE_COUNT)
    standard_error = np.std([np.diff(compute_scores(indices)) for indices in resamples])
    return TeacherDiagnostics(
        likelihood_ratio_z=likelihood_ratio_z,
        teacher_score=teacher_score,
        baseline_score=baseline_score,
        z_score=float((teacher_score - baseline_score) / (standard_error + EPSILON)),
        brier_z_score=_compute_brier_z_score(identity[y], proba, baseline.proba),
    )


def _compute_likelihood_ratio_z(one_hot_labels: np.ndarray, proba: np.ndarray) -> float:
    class_prior = one_hot_labels.mean(0)
    log_ratios = compute_logits(proba) - compute_logits(class_prior)
    log_likelihood_ratio = (one_hot_labels * log_ratios).sum()
    return float(np.sqrt(2 * max(log_likelihood_ratio, 0)))


def _compute_brier_z_score(
    one_hot_labels: np.ndarray, teacher_proba: np.ndarray, baseline_proba: np.ndarray
) -> float:
    teacher_loss = (one_hot_labels - teacher_proba) ** 2
    baseline_loss = (one_hot_labels - baseline_proba) ** 2
    differences = (baseline_loss - teacher_loss).sum(1)
    return float(differences.mean() / (differences.std() + EPSILON) * np.sqrt(len(differences)))
