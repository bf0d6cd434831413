"""Estimates true class probabilities from training labels with errors and a few validation rows.

Two Gaussian processes are fitted to the validation rows: one to their labels, and one to the
residuals of a model of the training labels. A conditional logit combines both with that model,
with weights fitted to leave-one-out predictions.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.utils import gen_batches

from isel_mlflow.problem import Folds
from isel_mlflow.teacher.correction.gaussian_process import GaussianProcess, fit_gaussian_process
from isel_mlflow.teacher.correction.kernels import (
    FEATURE_KERNEL_COUNT,
    Representations,
    compute_kernels,
)
from isel_mlflow.teacher.correction.noisy_label_model import NoisyLabelModel, fit_noisy_label_model
from isel_mlflow.utils.indexing import draw_stratified_sample

MAX_ANCHOR_COUNT = 800
MIN_ANCHORS_PER_CLASS = 10
KERNEL_BATCH_CELLS = 50_000
PROBABILITY_SMOOTHING = 0.02
# A class with this probability among the training labels is plausible, even if it is not the mode.
PLAUSIBLE_PROBABILITY = 0.2
# For the scores of `_compute_scores`, in order.
PRIOR_SCORE_WEIGHTS = np.array([0.3, 0.3, 2.5, 1.5])
PRIOR_PRECISION = 0.5
EPSILON = 1e-9


@dataclass(frozen=True)
class LabelCorrectionModel:
    """Predicts the true class of embedded rows.

    Attributes
    ----------
    anchors : Representations
        The validation rows to which the Gaussian processes were fitted.
    is_validated_class : ndarray of bool
        Whether a validation row has the class. Other classes keep their uncorrected probability.
    """

    noisy_label_model: NoisyLabelModel
    embedding_weights: np.ndarray
    anchors: Representations
    residual_process: GaussianProcess
    label_process: GaussianProcess
    is_validated_class: np.ndarray
    score_weights: np.ndarray

    def predict_proba(self, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities of the true classes, and of the labels that training gives."""
        noisy_proba = self.noisy_label_model.predict_proba(embeddings)
        scores = self._predict_scores(embeddings, noisy_proba)
        return self._combine_scores(scores, noisy_proba), noisy_proba

    def _predict_scores(self, embeddings: np.ndarray, noisy_proba: np.ndarray) -> np.ndarray:
        logits = self.noisy_label_model.compute_logits(embeddings)
        weighted = embeddings * self.embedding_weights
        residuals, labels = np.empty((2, *noisy_proba.shape))
        batch_size = 1 + KERNEL_BATCH_CELLS // len(self.anchors.embeddings)
        for batch in gen_batches(len(embeddings), batch_size):
            queries = Representations(
                embeddings[batch], weighted[batch], logits[batch], noisy_proba[batch]
            )
            kernels = compute_kernels(queries, self.anchors)
            residuals[batch] = self.residual_process.predict(kernels)
            labels[batch] = self.label_process.predict(kernels[:FEATURE_KERNEL_COUNT])
        return _compute_scores(noisy_proba, residuals, labels)

    def _combine_scores(self, scores: np.ndarray, noisy_proba: np.ndarray) -> np.ndarray:
        is_validated = self.is_validated_class
        validated_total = noisy_proba[:, is_validated].sum(1, keepdims=True)
        logits = scores[:, is_validated] @ self.score_weights
        proba = noisy_proba.copy()
        proba[:, is_validated] = validated_total * softmax(logits, axis=1)
        return proba


@dataclass(frozen=True)
class LabelCorrection:
    """A `LabelCorrectionModel` with its results on the rows that it was fitted to.

    Attributes
    ----------
    proba, noisy_proba : ndarray of shape (n_rows, n_classes)
        The probabilities of the true class and of the training label, from fits without the row.
    shift_z_score : float
        Tests whether the training rows are labelled as the validation rows are. It is about
        standard normal if so, and large under wrong labels or skewed class proportions.
    label_error_z_score : float
        The same test within each class, which skewed class proportions alone do not trigger.
    """

    model: LabelCorrectionModel
    proba: np.ndarray
    noisy_proba: np.ndarray
    shift_z_score: float
    label_error_z_score: float


def fit_label_correction(
    embeddings: np.ndarray,
    y: np.ndarray,
    is_validation: np.ndarray,
    n_classes: int,
    folds: Folds,
    seed: int,
) -> LabelCorrection:
    """Fit the correction. The rows in the mask `is_validation` are labelled correctly."""
    noisy_label_model, noisy_proba = fit_noisy_label_model(
        embeddings, y, is_validation, n_classes, folds, seed
    )
    validation_indices = np.flatnonzero(is_validation)
    rng = np.random.default_rng(seed)
    anchor_indices = validation_indices[
        draw_stratified_sample(y[validation_indices], MAX_ANCHOR_COUNT, rng, MIN_ANCHORS_PER_CLASS)
    ]
    model = _fit_processes(
        noisy_label_model,
        embeddings[anchor_indices].astype(float),
        y[anchor_indices],
        noisy_proba[anchor_indices],
    )
    scores = model._predict_scores(embeddings, noisy_proba)
    scores[anchor_indices] = _compute_scores(
        noisy_proba[anchor_indices],
        model.residual_process.leave_one_out_predictions,
        model.label_process.leave_one_out_predictions,
    )
    model = replace(
        model, score_weights=_fit_score_weights(scores[is_validation], y[is_validation])
    )
    proba = model._combine_scores(scores, noisy_proba)

    ratios = (proba + PROBABILITY_SMOOTHING) / (noisy_proba + PROBABILITY_SMOOTHING)
    log_ratios = np.log(ratios[np.arange(len(y)), y])
    class_means = np.bincount(y, log_ratios)[y] / np.bincount(y)[y]
    return LabelCorrection(
        model=model,
        proba=proba,
        noisy_proba=noisy_proba,
        shift_z_score=_compute_two_sample_z(log_ratios, is_validation),
        label_error_z_score=_compute_two_sample_z(log_ratios - class_means, is_validation),
    )


def compute_retention_ratios(
    proba: np.ndarray, noisy_proba: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """Return the true probability of each row's label over its probability among training labels.

    Keeping each row with this probability, up to 1, removes the excess of its label near it. So
    the ratio bounds the probability that the label is correct.
    """
    label_indices = np.arange(len(y)), y
    return (proba[label_indices] + EPSILON) / (noisy_proba[label_indices] + EPSILON)


def compute_true_class_posterior(
    proba: np.ndarray, noisy_proba: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """Return each row's class probabilities given its label, under the fewest possible errors.

    This is the maximal coupling of the two distributions: a wrong label belongs to a class that
    has less probability among the training labels than it should.
    """
    label_indices = np.arange(len(y)), y
    correct_proba = compute_retention_ratios(proba, noisy_proba, y).clip(max=1)
    deficits = np.maximum(proba - noisy_proba, EPSILON)
    deficits[label_indices] = 0
    posterior = (1 - correct_proba)[:, None] * deficits / deficits.sum(1, keepdims=True)
    posterior[label_indices] = correct_proba
    return posterior


def _fit_processes(
    noisy_label_model: NoisyLabelModel,
    embeddings: np.ndarray,
    y: np.ndarray,
    noisy_proba: np.ndarray,
) -> LabelCorrectionModel:
    n_classes = noisy_proba.shape[1]
    embedding_weights = np.sqrt(noisy_label_model.feature_importances)
    logits = noisy_label_model.compute_logits(embeddings)
    anchors = Representations(embeddings, embeddings * embedding_weights, logits, noisy_proba)
    kernels = compute_kernels(anchors, anchors)
    one_hot = np.eye(n_classes)[y]
    return LabelCorrectionModel(
        noisy_label_model=noisy_label_model,
        embedding_weights=embedding_weights,
        anchors=anchors,
        residual_process=fit_gaussian_process(kernels, one_hot - noisy_proba),
        label_process=fit_gaussian_process(kernels[:FEATURE_KERNEL_COUNT], one_hot - 1 / n_classes),
        is_validated_class=one_hot.any(0),
        score_weights=PRIOR_SCORE_WEIGHTS,
    )


def _compute_scores(
    noisy_proba: np.ndarray, predicted_residuals: np.ndarray, predicted_labels: np.ndarray
) -> np.ndarray:
    """Return the inputs of the conditional logit, of shape (n_rows, n_classes, n_scores)."""
    plausibility = np.minimum(noisy_proba, PLAUSIBLE_PROBABILITY)
    scores = [
        np.log(noisy_proba + PROBABILITY_SMOOTHING),
        np.log(plausibility + PROBABILITY_SMOOTHING),
        noisy_proba + predicted_residuals,
        predicted_labels,
    ]
    return np.stack(scores, axis=2)


def _fit_score_weights(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fit the conditional logit's non-negative weights under a Gaussian prior."""
    one_hot = np.eye(scores.shape[1])[y]

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_proba = log_softmax(scores @ weights, axis=1)
        deviation = weights - PRIOR_SCORE_WEIGHTS
        loss = -(one_hot * log_proba).sum() + PRIOR_PRECISION * deviation @ deviation / 2
        gradient = np.tensordot(np.exp(log_proba) - one_hot, scores, 2)
        return loss, gradient + PRIOR_PRECISION * deviation

    bounds = [(0, None)] * len(PRIOR_SCORE_WEIGHTS)
    return minimize(compute_loss, PRIOR_SCORE_WEIGHTS, jac=True, bounds=bounds).x


def _compute_two_sample_z(values: np.ndarray, is_validation: np.ndarray) -> float:
    """Return the z-score of the validation rows' mean over the other rows' mean."""
    validation_values, training_values = values[is_validation], values[~is_validation]
    standard_error = values.std() * np.sqrt(1 / len(validation_values) + 1 / len(training_values))
    return float((validation_values.mean() - training_values.mean()) / (standard_error + EPSILON))
