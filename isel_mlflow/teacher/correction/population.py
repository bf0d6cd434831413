"""Estimates how the population of the validation rows differs from the training rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit
from scipy.stats import dirichlet_multinomial
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from isel_mlflow.teacher.base_learners import get_l2_penalty_params
from isel_mlflow.teacher.correction.label_correction import (
    LabelCorrection,
    compute_true_class_posterior,
)
from isel_mlflow.utils.indexing import get_evenly_spaced_indices

# The number of validation rows that the training proportions may be worth.
CONCENTRATIONS = np.geomspace(1, 10_000, 13)
MIN_PROPORTION = 1e-6
MAX_DISCRIMINATOR_ROWS = 2000  # of each kind
DISCRIMINATOR_FOLD_COUNT = 3
DISCRIMINATOR_L2_STRENGTH = 10.0
MIN_COVARIATE_SHIFT_Z = 2.0
MAX_DENSITY_RATIO = 10.0
MIN_CLASS_SHIFT = 0.05  # in total variation distance
RAKING_ITERATIONS = 10
EPSILON = 1e-12


@dataclass(frozen=True)
class Population:
    """The population that the model will serve.

    Attributes
    ----------
    row_weights : ndarray
        The weights under which the given rows represent it.
    is_shifted : bool
        Whether it differs from the training rows in its class proportions or its features.
    """

    class_proportions: np.ndarray
    row_weights: np.ndarray
    is_shifted: bool


def estimate_population(
    embeddings: np.ndarray,
    y: np.ndarray,
    is_validation: np.ndarray,
    correction: LabelCorrection,
    *,
    validation_counts: np.ndarray,
    importance_weights: np.ndarray,
    seed: int,
) -> Population:
    """Estimate the population from a sample that has `importance_weights` among all rows."""
    posterior = compute_true_class_posterior(correction.proba, correction.noisy_proba, y)
    posterior[is_validation] = np.eye(posterior.shape[1])[y[is_validation]]
    training_proportions = np.average(posterior, axis=0, weights=importance_weights)
    class_proportions = estimate_class_proportions(validation_counts, training_proportions)
    class_ratios = class_proportions / np.maximum(training_proportions, MIN_PROPORTION)
    row_weights = importance_weights * (posterior @ class_ratios)
    density_ratios = estimate_density_ratios(embeddings, is_validation, row_weights, seed)
    if density_ratios is not None:
        return Population(class_proportions, row_weights * density_ratios, is_shifted=True)
    class_shift = np.abs(class_proportions - training_proportions).sum() / 2
    return Population(class_proportions, row_weights, bool(class_shift > MIN_CLASS_SHIFT))


def estimate_class_proportions(
    validation_counts: np.ndarray, training_proportions: np.ndarray
) -> np.ndarray:
    """Shrink the validation rows' class proportions towards `training_proportions`.

    The prior is a Dirichlet distribution, whose concentration maximizes the marginal likelihood.
    """
    prior_mean = np.maximum(training_proportions, MIN_PROPORTION)
    validation_count = validation_counts.sum()
    priors = CONCENTRATIONS[:, None] * prior_mean
    likelihoods = dirichlet_multinomial.logpmf(validation_counts, priors, validation_count)
    posterior = validation_counts + priors[likelihoods.argmax()]
    proportions = posterior / posterior.sum()
    # The absence of a class shows only that its proportion is below about one validation row's.
    lower_bounds = np.minimum(prior_mean, 1 / validation_count)
    proportions = np.maximum(proportions, lower_bounds)
    return proportions / proportions.sum()


def match_class_proportions(
    proba: np.ndarray, sample_weight: np.ndarray, class_proportions: np.ndarray
) -> np.ndarray:
    """Adjust `sample_weight` by raking, until the weighted mean of `proba` is near the target."""
    for _ in range(RAKING_ITERATIONS):
        mean_proba = np.average(proba, axis=0, weights=sample_weight)
        class_ratios = class_proportions / np.maximum(mean_proba, MIN_PROPORTION)
        sample_weight = sample_weight * (proba @ class_ratios)
    return sample_weight


def estimate_density_ratios(
    embeddings: np.ndarray, is_validation: np.ndarray, row_weights: np.ndarray, seed: int
) -> np.ndarray | None:
    """Return each row's density in the population over its density in the weighted training rows.

    Return None unless a logistic regression tells the two kinds of rows apart in cross-validation.
    """
    groups = (np.flatnonzero(is_validation), np.flatnonzero(~is_validation))
    indices = np.concatenate(
        [group[get_evenly_spaced_indices(len(group), MAX_DISCRIMINATOR_ROWS)] for group in groups]
    )
    X, labels = embeddings[indices], is_validation[indices]
    if np.bincount(labels).min() < DISCRIMINATOR_FOLD_COUNT:
        return None
    weights = np.where(labels, 1.0, row_weights[indices])
    # With equal total weights, the logit is the log density ratio.
    weights[~labels] *= labels.sum() / weights[~labels].sum()
    discriminator = LogisticRegression(**get_l2_penalty_params(DISCRIMINATOR_L2_STRENGTH))
    logits = np.empty(len(labels))
    splitter = StratifiedKFold(DISCRIMINATOR_FOLD_COUNT, shuffle=True, random_state=seed)
    for train, holdout in splitter.split(X, labels):
        discriminator.fit(X[train], labels[train], sample_weight=weights[train])
        logits[holdout] = discriminator.decision_function(X[holdout])
    gains = weights * (log_expit(np.where(labels, logits, -logits)) + np.log(2))
    if gains.sum() / (np.linalg.norm(gains) + EPSILON) < MIN_COVARIATE_SHIFT_Z:
        return None
    log_ratios = discriminator.fit(X, labels, sample_weight=weights).decision_function(embeddings)
    max_log_ratio = np.log(MAX_DENSITY_RATIO)
    return np.exp(log_ratios.clip(-max_log_ratio, max_log_ratio))
