"""The labelled samples on which a classifier is scored."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from isel_mlflow.utils.indexing import take_rows


@dataclass(frozen=True)
class ProbabilitySamples:
    """The validation samples on which probabilities are scored.

    Attributes
    ----------
    indices : ndarray
        Their indices in the validation set.
    weighted_labels : ndarray of shape (n_classes, n_samples)
        The soft labels multiplied by the sample weights.
    """

    indices: np.ndarray
    X: Any
    weighted_labels: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class ValidationSet:
    """Weighted samples with soft labels: observed samples first, then any synthetic samples.

    Attributes
    ----------
    X : array, sparse matrix or DataFrame
        The preprocessed samples.
    soft_labels : ndarray of shape (n_samples, n_classes)
        The class probabilities of each sample.
    uniform_draws : ndarray
        One number in [0, 1] per sample, which determines its entry in `sampled_labels`.
    class_proportions : ndarray
        The class proportions of the population, to which probabilities are calibrated.
    out_of_fold_proba : ndarray or None
        The teacher's out-of-fold probabilities for the observed samples. None if there are no
        synthetic samples.
    probability_labels : ndarray or None
        The soft labels for scoring probabilities, if they differ from `soft_labels`.
    """

    X: Any
    soft_labels: np.ndarray
    sample_weight: np.ndarray
    uniform_draws: np.ndarray
    class_proportions: np.ndarray
    out_of_fold_proba: np.ndarray | None = None
    probability_labels: np.ndarray | None = None

    @classmethod
    def from_labels(
        cls, X: Any, y: np.ndarray, n_classes: int, sample_weight: np.ndarray | None = None
    ) -> ValidationSet:
        """Build a validation set from observed samples and their class codes."""
        return cls(
            X=X,
            soft_labels=np.eye(n_classes, dtype=np.float32)[y],
            sample_weight=np.ones(len(y)) if sample_weight is None else sample_weight,
            uniform_draws=np.ones(len(y)),
            class_proportions=compute_class_proportions(y, n_classes, sample_weight),
        )

    @property
    def sample_count(self) -> int:
        """The number of validation samples."""
        return len(self.sample_weight)

    @property
    def has_synthetic_samples(self) -> bool:
        """Whether the set includes synthetic samples. Only such a set is subsampled."""
        return self.out_of_fold_proba is not None

    @cached_property
    def sampled_labels(self) -> np.ndarray:
        """One class code per sample, drawn from `soft_labels`, for scorers of hard labels."""
        cumulative_proba = self.soft_labels.cumsum(1)[:, :-1]
        return (cumulative_proba < self.uniform_draws[:, None]).sum(1)

    def draw_probability_samples(self, sample_count: int) -> ProbabilitySamples:
        """Draw about `sample_count` class-balanced samples, with importance weights."""
        normalized_weight = self.sample_weight / self.sample_weight.sum()
        weighted_labels = self._get_probability_labels() * normalized_weight[:, None]
        if self._can_subsample(sample_count):
            importance = _compute_balanced_importance(weighted_labels)
            indices, inclusion_proba = _draw_systematic_sample(importance, sample_count)
            weighted_labels = weighted_labels[indices] / inclusion_proba[:, None]
        else:
            indices = np.arange(self.sample_count)
        return ProbabilitySamples(indices, take_rows(self.X, indices), weighted_labels.T.copy())

    def subsample(self, sample_count: int, *, balance_classes: bool) -> ValidationSet:
        """Return about `sample_count` samples with importance weights, or `self` if not reduced."""
        if not self._can_subsample(sample_count):
            return self
        assert self.out_of_fold_proba is not None
        importance = self.sample_weight
        if balance_classes:
            weighted_labels = self.soft_labels * self.sample_weight[:, None]
            importance = _compute_balanced_importance(weighted_labels)
        indices, inclusion_proba = _draw_systematic_sample(importance, sample_count)
        observed_indices = indices[indices < len(self.out_of_fold_proba)]
        return replace(
            self,
            X=take_rows(self.X, indices),
            soft_labels=self.soft_labels[indices],
            sample_weight=self.sample_weight[indices] / inclusion_proba,
            uniform_draws=self.uniform_draws[indices],
            out_of_fold_proba=self.out_of_fold_proba[observed_indices],
            probability_labels=self._get_probability_labels()[indices],
        )

    def blend_targets(self, predicted: np.ndarray, prediction_weight: float) -> ValidationSet:
        """Mix predicted class codes into `soft_labels`. The probability labels do not change."""
        one_hot = np.eye(self.soft_labels.shape[1])[predicted]
        return replace(
            self,
            soft_labels=(1 - prediction_weight) * self.soft_labels + prediction_weight * one_hot,
            probability_labels=self._get_probability_labels(),
        )

    def restrict_to_observed_samples(self) -> ValidationSet:
        """Return the observed samples, labelled with the teacher's out-of-fold probabilities."""
        assert self.out_of_fold_proba is not None
        indices = np.arange(len(self.out_of_fold_proba))
        return ValidationSet(
            X=take_rows(self.X, indices),
            soft_labels=self.out_of_fold_proba,
            sample_weight=self.sample_weight[indices],
            uniform_draws=self.uniform_draws[indices],
            class_proportions=self.class_proportions,
        )

    def _can_subsample(self, sample_count: int) -> bool:
        return self.has_synthetic_samples and sample_count < self.sample_count

    def _get_probability_labels(self) -> np.ndarray:
        return self.soft_labels if self.probability_labels is None else self.probability_labels


def compute_class_proportions(
    y: np.ndarray, n_classes: int, sample_weight: np.ndarray | None = None
) -> np.ndarray:
    """Return the weighted fraction of the class codes `y` in each class."""
    class_weights = np.bincount(y, sample_weight, n_classes)
    return class_weights / class_weights.sum()


def _compute_balanced_importance(weighted_labels: np.ndarray) -> np.ndarray:
    """Return sample importances under which all classes have equal total importance."""
    class_weights = np.maximum(weighted_labels.sum(0), np.finfo(float).tiny)
    return weighted_labels @ (1 / class_weights)


def _draw_systematic_sample(
    importance: np.ndarray, sample_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return about `sample_count` indices and their inclusion probabilities."""
    inclusion_proba = np.minimum(1, sample_count * importance / importance.sum())
    # A sample is included where the cumulative probability crosses an integer.
    indices = np.flatnonzero(np.diff(np.floor(inclusion_proba.cumsum()), prepend=0))
    return indices, inclusion_proba[indices]
