"""A class-conditional model of label noise.

The true class of a row follows the teacher's probabilities, sharpened because a teacher fitted on
noisy labels is underconfident. A transition matrix then maps the true class to the given label.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from isel_mlflow.label_audit.observed_labels import ObservedLabels

# Unmixing clips probabilities to 0; this weight on the original ones preserves their ranking.
ORIGINAL_PROBA_WEIGHT = 0.25


@dataclass(frozen=True)
class LabelNoiseModel:
    """The joint distribution of a row's true class and label, given the teacher's probabilities.

    Attributes
    ----------
    unmixing_matrix : ndarray of shape (n_classes, n_classes)
        Removes the label noise that the teacher has learned from its probabilities.
    smoothing : float
        Added to the unmixed probabilities.
    inverse_temperature : float
        Multiplies their logarithms.
    class_bias : ndarray of shape (n_classes,)
        Added to the scaled logarithms.
    noise_rates : ndarray of shape (n_classes,)
        The probability of a label error in each true class.
    flip_probabilities : ndarray of shape (n_classes, n_classes)
        The distribution of the incorrect labels of each true class. The diagonal is 0.
    """

    unmixing_matrix: np.ndarray
    smoothing: float
    inverse_temperature: float
    class_bias: np.ndarray
    noise_rates: np.ndarray
    flip_probabilities: np.ndarray

    @property
    def transition_matrix(self) -> np.ndarray:
        """The probability of each label (column) given each true class (row)."""
        return np.diag(1 - self.noise_rates) + self.noise_rates[:, None] * self.flip_probabilities

    def compute_logits(self, proba: np.ndarray) -> np.ndarray:
        """Return the logarithm of the teacher's `proba`, unmixed and smoothed."""
        unmixed_proba = (proba @ self.unmixing_matrix).clip(min=0)
        blended_proba = (1 - ORIGINAL_PROBA_WEIGHT) * unmixed_proba + ORIGINAL_PROBA_WEIGHT * proba
        return np.log(blended_proba + self.smoothing)

    def compute_prior(self, logits: np.ndarray) -> np.ndarray:
        """Return the probability of each true class before the label is observed."""
        return softmax(self.inverse_temperature * logits + self.class_bias, axis=1)

    def compute_joint_proba(self, logits: np.ndarray, labels: ObservedLabels) -> np.ndarray:
        """Return the joint probability of each true class and the observed `labels`."""
        joint_proba = self.compute_prior(logits) * self.transition_matrix.T[labels.original]
        return labels.mask_excluded_classes(joint_proba)

    def compute_error_posterior(self, logits: np.ndarray, labels: ObservedLabels) -> np.ndarray:
        """Return the posterior of each true class, with 0 for the original label."""
        posterior = normalize_rows(self.compute_joint_proba(logits, labels))
        return mask_given_labels(posterior, labels.original)

    def compute_log_likelihood(self, proba: np.ndarray, labels: ObservedLabels) -> float:
        """Return the log-likelihood of `labels` given the teacher's `proba`."""
        joint_proba = self.compute_joint_proba(self.compute_logits(proba), labels)
        return np.log(joint_proba.sum(1)).sum()


def normalize_rows(weights: np.ndarray) -> np.ndarray:
    """Scale each row of `weights` to sum to 1."""
    return weights / weights.sum(1, keepdims=True)


def mask_given_labels(proba: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return a copy of `proba` with 0 in the column of each row's label."""
    return proba * (np.arange(proba.shape[1]) != y[:, None])


def sum_by_label(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Sum `values`, of shape (n_rows, n_classes), over the rows of each label."""
    n_classes = values.shape[1]
    return np.column_stack([np.bincount(y, column, n_classes) for column in values.T])
