"""Flags label errors, given out-of-fold probabilities."""

import numpy as np
from sklearn.utils import gen_batches

from isel_mlflow.label_audit.noise_estimation import fit_noise_model
from isel_mlflow.label_audit.noise_model import LabelNoiseModel, mask_given_labels, sum_by_label
from isel_mlflow.label_audit.observed_labels import ObservedLabels
from isel_mlflow.label_audit.results import LabelIssues
from isel_mlflow.label_audit.systematic_noise import SystematicErrorEvidence, compute_posterior

# The noise model is fitted on one random batch, and applied batch by batch.
CELLS_PER_BATCH = 200_000  # rows times classes
MIN_BATCH_SIZE = 5000

# Thresholds on the probability of a label error.
MIN_FLAG_THRESHOLD = 0.2
OVERLAP_FLAG_THRESHOLD = 0.42  # for a rare class that overlaps a common one
MAX_OVERLAPPING_CLASS_RECALL = 0.5
MIN_COMMON_TO_RARE_RATIO = 2
# The teacher recognises a row if its label has this fraction of the highest probability.
MIN_RECOGNITION_RATIO = 0.7


def find_label_issues(
    proba: np.ndarray,
    labels: ObservedLabels,
    seed: int,
    evidence: SystematicErrorEvidence | None = None,
) -> LabelIssues:
    """Estimate the correctness of `labels` from a teacher's out-of-fold probabilities `proba`."""
    row_count, n_classes = proba.shape
    batch_size = max(CELLS_PER_BATCH // n_classes, MIN_BATCH_SIZE)
    sample_indices = np.random.default_rng(seed).permutation(row_count)[:batch_size]
    smoothing = 1 / len(sample_indices)  # the smallest frequency that the sample can resolve
    noise_model = fit_noise_model(proba[sample_indices], labels.take(sample_indices), smoothing)

    y = labels.current
    if evidence is None:
        error_posterior = _compute_error_posterior(noise_model, proba, labels, batch_size)
        sample_prior = noise_model.compute_prior(noise_model.compute_logits(proba[sample_indices]))
        min_thresholds = _compute_min_flag_thresholds(sample_prior)[y, error_posterior.argmax(1)]
    else:
        posterior = compute_posterior(evidence, noise_model, proba, labels, seed)
        error_posterior = mask_given_labels(posterior, y)
        min_thresholds = np.full(row_count, MIN_FLAG_THRESHOLD)

    error_probability = error_posterior.sum(1, dtype=float).clip(0, 1)
    thresholds = np.maximum(min_thresholds, _choose_flag_threshold(error_probability))
    is_flagged = error_probability >= thresholds
    return LabelIssues(
        label_quality=1 - error_probability,
        is_flagged=is_flagged,
        suggested_classes=np.where(is_flagged, error_posterior.argmax(1), y),
        expected_error_counts=sum_by_label(error_posterior, y),
        has_systematic_errors=evidence is not None,
    )


def _compute_error_posterior(
    noise_model: LabelNoiseModel, proba: np.ndarray, labels: ObservedLabels, batch_size: int
) -> np.ndarray:
    """Return the posterior of each class other than the label; 0 throughout a reviewed row."""
    error_posterior = np.empty(proba.shape, np.float32)
    for batch in gen_batches(len(proba), batch_size):
        logits = noise_model.compute_logits(proba[batch])
        error_posterior[batch] = noise_model.compute_error_posterior(logits, labels.take(batch))
    error_posterior[labels.is_reviewed] = 0
    shrinkage = _compute_unrecognised_class_shrinkage(proba, labels, error_posterior.sum(1))
    error_posterior *= shrinkage[labels.current, None]
    return error_posterior


def _compute_unrecognised_class_shrinkage(
    proba: np.ndarray, labels: ObservedLabels, error_probability: np.ndarray
) -> np.ndarray:
    """Return a factor on the error probabilities of each label.

    A class that the teacher never recognises is indistinguishable from noise, but may only be
    difficult to learn. Unless a review has found errors with that label, its expected error count
    is limited to the median of the other classes.
    """
    y, n_classes = labels.current, proba.shape[1]
    is_recognised_row = proba[np.arange(len(y)), y] >= MIN_RECOGNITION_RATIO * proba.max(1)
    is_unlimited = np.bincount(y[is_recognised_row], minlength=n_classes) > 0
    is_unlimited[labels.original[labels.is_corrected]] = True
    if not is_unlimited.any():
        return np.zeros(n_classes)
    error_counts = np.bincount(y, error_probability, n_classes)
    max_error_count = np.median(error_counts[is_unlimited])
    exceeds_limit = ~is_unlimited & (error_counts > max_error_count)
    return np.divide(max_error_count, error_counts, out=np.ones(n_classes), where=exceeds_limit)


def _compute_min_flag_thresholds(prior: np.ndarray) -> np.ndarray:
    """Return the lowest flag threshold for each pair of a label and a suggested class.

    If a rare class overlaps a common one, many of its correct rows look somewhat wrong, and
    dropping them would remove much of the class.
    """
    class_totals = prior.sum(0)
    expected_recall = (prior**2).sum(0) / class_totals
    is_overlapping = expected_recall < MAX_OVERLAPPING_CLASS_RECALL
    is_rarer = MIN_COMMON_TO_RARE_RATIO * class_totals[:, None] < class_totals
    return np.where(is_overlapping[:, None] & is_rarer, OVERLAP_FLAG_THRESHOLD, MIN_FLAG_THRESHOLD)


def _choose_flag_threshold(error_probability: np.ndarray) -> float:
    """Return the threshold on `error_probability` that maximises the expected F1 of the flags."""
    thresholds = np.sort(error_probability)[::-1]
    flagged_counts = np.arange(1, len(thresholds) + 1)
    expected_f1 = 2 * thresholds.cumsum() / (flagged_counts + thresholds.sum())
    return thresholds[expected_f1.argmax()]
