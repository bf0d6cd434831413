"""A model of label noise that depends on the features, for use with validation rows.

The true class follows probabilities that the validation rows have corrected. Each leaf of a few
shallow trees has its own transition matrix from the true class to the label.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.ensemble import RandomForestRegressor

from isel_mlflow.label_audit.noise_model import LabelNoiseModel, normalize_rows, sum_by_label
from isel_mlflow.label_audit.observed_labels import ObservedLabels
from isel_mlflow.teacher.correction.label_correction import (
    LabelCorrection,
    compute_true_class_posterior,
)
from isel_mlflow.utils.indexing import get_evenly_spaced_indices

# Low, because a false alarm flags a few percent of the rows and a miss leaves most errors.
MIN_LABEL_ERROR_Z_SCORE = 1.5
PROBABILITY_SMOOTHING = 1e-3
TREE_COUNT = 12
MAX_LEAF_COUNT = 8
MIN_SAMPLES_LEAF = 30
MAX_FEATURE_FRACTION = 0.3
MAX_TREE_ROWS = 20_000
EM_STEP_COUNT = 3
LEAF_PRIOR_ROW_COUNT = 5  # shrinks a leaf's transition matrix towards the global one
GLOBAL_PRIOR_ROW_COUNT = 0.5  # for each true class, spread over all labels


@dataclass(frozen=True)
class SystematicErrorEvidence:
    """What the validation rows show. Each array has the audited rows, then the validation rows.

    Attributes
    ----------
    corrected_proba, noisy_proba : ndarray of shape (n_rows, n_classes)
        The out-of-fold probabilities of the true class, and of the label.
    validation_teacher_proba : ndarray of shape (n_validation_rows, n_classes)
        The uncorrected teacher's out-of-fold probabilities.
    y_val : ndarray of shape (n_validation_rows,)
    """

    embeddings: np.ndarray
    corrected_proba: np.ndarray
    noisy_proba: np.ndarray
    validation_teacher_proba: np.ndarray
    y_val: np.ndarray


def has_label_errors(correction: LabelCorrection) -> bool:
    """Return True if the validation rows are labelled unlike the others, within the classes."""
    return correction.label_error_z_score > MIN_LABEL_ERROR_Z_SCORE


def compute_posterior(
    evidence: SystematicErrorEvidence,
    noise_model: LabelNoiseModel,
    teacher_proba: np.ndarray,
    labels: ObservedLabels,
    seed: int,
) -> np.ndarray:
    """Return the probability of each true class of the audited rows, given `labels`."""
    y, row_count = labels.original, len(teacher_proba)
    prior = _compute_prior(evidence, noise_model, teacher_proba)
    posterior = compute_true_class_posterior(prior, evidence.noisy_proba[:row_count], y)
    one_hot_classes = np.eye(prior.shape[1])
    posterior[labels.is_reviewed] = one_hot_classes[labels.reviewed[labels.is_reviewed]]
    leaves = _partition_rows(evidence.embeddings[:row_count], one_hot_classes[y] - posterior, seed)
    for _ in range(EM_STEP_COUNT):
        likelihood = _estimate_label_likelihood(posterior, y, leaves)
        posterior = normalize_rows(labels.mask_excluded_classes(prior * likelihood))
    return posterior


def _compute_prior(
    evidence: SystematicErrorEvidence, noise_model: LabelNoiseModel, teacher_proba: np.ndarray
) -> np.ndarray:
    """Return the geometric mean of two priors, weighted to fit the validation rows.

    The prior of `noise_model` is the better one under random errors, or after a long review.
    """
    proba = np.vstack([teacher_proba, evidence.validation_teacher_proba])
    uncorrected_prior = noise_model.compute_prior(noise_model.compute_logits(proba))
    log_priors = np.log(
        np.stack([evidence.corrected_proba, uncorrected_prior], axis=2) + PROBABILITY_SMOOTHING
    )
    audited_log_priors, validation_log_priors = np.split(log_priors, [len(teacher_proba)])

    def compute_loss(weight: float) -> float:
        log_prior = log_softmax(validation_log_priors @ [1 - weight, weight], axis=1)
        return -log_prior[np.arange(len(log_prior)), evidence.y_val].sum()

    weight = minimize_scalar(compute_loss, bounds=(0, 1)).x
    return np.exp(log_softmax(audited_log_priors @ [1 - weight, weight], axis=1))


def _partition_rows(embeddings: np.ndarray, residuals: np.ndarray, seed: int) -> np.ndarray:
    """Return each row's leaf in trees that predict `residuals`, of shape (n_trees, n_rows)."""
    forest = RandomForestRegressor(
        TREE_COUNT,
        max_leaf_nodes=MAX_LEAF_COUNT,
        min_samples_leaf=MIN_SAMPLES_LEAF,
        max_features=MAX_FEATURE_FRACTION,
        random_state=seed,
    )
    sample_indices = get_evenly_spaced_indices(len(embeddings), MAX_TREE_ROWS)
    return forest.fit(embeddings[sample_indices], residuals[sample_indices]).apply(embeddings).T


def _estimate_label_likelihood(
    posterior: np.ndarray, y: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
    """Return the probability of each row's label under each true class, averaged over the trees."""
    n_classes = posterior.shape[1]
    pseudo_counts = np.eye(n_classes) + GLOBAL_PRIOR_ROW_COUNT / n_classes
    global_transitions = normalize_rows(sum_by_label(posterior, y).T + pseudo_counts)
    prior_counts = LEAF_PRIOR_ROW_COUNT * global_transitions.T[y]
    likelihood = np.zeros(posterior.shape)
    for leaf_ids in leaves:
        label_counts = _sum_other_rows(posterior, leaf_ids * n_classes + y) + prior_counts
        class_counts = _sum_other_rows(posterior, leaf_ids) + LEAF_PRIOR_ROW_COUNT
        likelihood += label_counts / class_counts
    return likelihood / len(leaves)


def _sum_other_rows(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return, for each row, the sum of `values` over the other rows with the same key."""
    membership = sparse.csr_array((np.ones(len(keys)), (keys, np.arange(len(keys)))))
    return (membership @ values)[keys] - values
