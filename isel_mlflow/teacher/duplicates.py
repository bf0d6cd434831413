"""The rate and labels of duplicate rows, on which memorising the training labels generalises."""

from dataclasses import dataclass

import numpy as np

from isel_mlflow.problem import Folds
from isel_mlflow.teacher.base import TeacherModel

PRIOR_STRENGTH_GRID = (0.1, 0.3, 1, 3, 10, 30)  # pseudo-counts of the teacher's probabilities


@dataclass(frozen=True)
class DuplicateStatistics:
    """How often a new row duplicates a training row, and its label distribution if it does.

    Attributes
    ----------
    duplicate_fraction : float
        The fraction of validation rows that have a duplicate in their training fold.
    soft_labels : ndarray of shape (len(model.validation_indices), n_classes)
        The class probabilities of a new duplicate of each validation row.
    """

    duplicate_fraction: float
    soft_labels: np.ndarray


def compute_duplicate_statistics(
    embeddings: np.ndarray, y: np.ndarray, folds: Folds, model: TeacherModel
) -> DuplicateStatistics:
    """Count duplicates across `folds`, and combine their labels with the teacher as a prior.

    Folds that keep duplicates together give a fraction of 0: they declare new rows to be distinct.
    """
    record_ids = _factorize_rows(embeddings)
    n_classes = model.out_of_fold_proba.shape[1]

    def count_duplicate_labels(train_indices: np.ndarray, query_indices: np.ndarray) -> np.ndarray:
        counts = np.zeros((record_ids.max() + 1, n_classes))
        np.add.at(counts, (record_ids[train_indices], y[train_indices]), 1)
        return counts[record_ids[query_indices]]

    pooled_indices = np.concatenate([indices for _, indices in folds])
    out_of_fold_counts = np.vstack([count_duplicate_labels(*fold) for fold in folds])
    prior_proba = model.get_out_of_fold_proba(pooled_indices)
    one_hot_labels = np.eye(n_classes)[y[pooled_indices]]

    def compute_brier_loss(prior_strength: float) -> float:
        posterior = _compute_posterior(out_of_fold_counts, prior_proba, prior_strength)
        return float(((posterior - one_hot_labels) ** 2).sum())

    best_prior_strength = min(PRIOR_STRENGTH_GRID, key=compute_brier_loss)
    label_counts = count_duplicate_labels(np.arange(len(y)), model.validation_indices)
    return DuplicateStatistics(
        duplicate_fraction=float(out_of_fold_counts.any(1).mean()),
        soft_labels=_compute_posterior(label_counts, model.out_of_fold_proba, best_prior_strength),
    )


def _factorize_rows(embeddings: np.ndarray) -> np.ndarray:
    """Return an integer for each row, equal for rows with identical bytes."""
    embeddings = np.ascontiguousarray(embeddings)
    row_bytes = embeddings.view(f"V{embeddings[0].nbytes}").ravel()
    return np.unique_inverse(row_bytes).inverse_indices


def _compute_posterior(
    label_counts: np.ndarray, prior_proba: np.ndarray, prior_strength: float
) -> np.ndarray:
    """Return the posterior mean under a Dirichlet prior."""
    total_counts = label_counts.sum(1, keepdims=True)
    return (label_counts + prior_strength * prior_proba) / (total_counts + prior_strength)
