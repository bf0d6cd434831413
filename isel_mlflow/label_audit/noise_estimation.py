"""Maximum a posteriori estimation of a `LabelNoiseModel`."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from isel_mlflow.label_audit.noise_model import (
    LabelNoiseModel,
    mask_given_labels,
    normalize_rows,
    sum_by_label,
)
from isel_mlflow.label_audit.observed_labels import ObservedLabels

ALTERNATION_COUNT = 4  # between fitting the flip probabilities and the noise rates
EM_STEP_COUNT = 4  # for the flip probabilities, in each alternation
MAX_LBFGS_ITERATIONS = 40
MIN_CONFIDENT_LABEL_COUNT = 8  # smaller counts among a class's confident rows are set to 0
MIXING_ENTRY_PENALTY = 1.5  # in log-likelihood, for each non-zero off-diagonal mixing entry

MAX_INVERSE_TEMPERATURE = 8.0
INITIAL_NOISE_RATE = 0.1
MIN_NOISE_RATE = 1e-5
MAX_NOISE_RATE = 0.45

# The priors matter only on small or difficult datasets.
# Normal prior on the inverse temperature.
INVERSE_TEMPERATURE_PRIOR_MEAN = 1.8
INVERSE_TEMPERATURE_PRIOR_STD = 0.5
# Gamma prior on the odds of a label error. A shape below 1 keeps noise-free labels plausible.
ERROR_ODDS_PRIOR_MEAN = 0.2
ERROR_ODDS_PRIOR_SHAPE = 0.5
# Student's t prior on the per-class parameters, whose heavy tails let a single class deviate.
CLASS_PRIOR_SCALE = 0.2
CLASS_PRIOR_DEGREES_OF_FREEDOM = 5


@dataclass(frozen=True)
class _Candidate:
    model: LabelNoiseModel
    penalized_log_likelihood: float


def fit_noise_model(proba: np.ndarray, labels: ObservedLabels, smoothing: float) -> LabelNoiseModel:
    """Return the candidate model with the highest penalized likelihood of `labels`."""
    n_classes = proba.shape[1]
    initial_model = LabelNoiseModel(
        unmixing_matrix=np.eye(n_classes),
        smoothing=smoothing,
        inverse_temperature=INVERSE_TEMPERATURE_PRIOR_MEAN,
        class_bias=np.zeros(n_classes),
        noise_rates=np.full(n_classes, INITIAL_NOISE_RATE),
        flip_probabilities=_make_uniform_flip_probabilities(n_classes),
    )
    candidates = [
        _fit_uniform_candidate(initial_model, proba, labels),
        _fit_unmixed_candidate(initial_model, proba, labels),
    ]
    if n_classes > 2:
        candidates.append(_fit_pairwise_candidate(initial_model, proba, labels))
    return max(candidates, key=lambda candidate: candidate.penalized_log_likelihood).model


def _fit_uniform_candidate(
    initial_model: LabelNoiseModel, proba: np.ndarray, labels: ObservedLabels
) -> _Candidate:
    """Fit a model in which label errors are uniform over the other classes."""
    model = _fit_noise_rates(initial_model, initial_model.compute_logits(proba), labels)
    return _Candidate(model, model.compute_log_likelihood(proba, labels))


def _fit_unmixed_candidate(
    initial_model: LabelNoiseModel, proba: np.ndarray, labels: ObservedLabels
) -> _Candidate:
    """Fit a model in which the teacher has learned the noise, estimated from confident rows."""
    n_classes = proba.shape[1]
    predictions = proba.argmax(1)
    mixing_matrix = np.eye(n_classes)
    flip_counts = _make_uniform_flip_probabilities(n_classes)
    for class_code in np.unique(predictions):
        row_indices = np.flatnonzero(predictions == class_code)
        confidences = proba[row_indices, class_code]
        confident_indices = row_indices[confidences >= np.median(confidences)]
        label_counts = np.bincount(labels.original[confident_indices], minlength=n_classes)
        label_counts[label_counts < MIN_CONFIDENT_LABEL_COUNT] = 0
        if label_counts[class_code] > (1 - MAX_NOISE_RATE) * len(confident_indices):
            mixing_matrix[class_code] = label_counts / label_counts.sum()
            label_counts[class_code] = 0
            flip_counts[class_code] += label_counts
    model = replace(
        initial_model,
        unmixing_matrix=np.linalg.inv(mixing_matrix),
        noise_rates=np.maximum(1 - mixing_matrix.diagonal(), initial_model.smoothing),
        flip_probabilities=normalize_rows(flip_counts),
    )
    model = _fit_noise_rates(model, model.compute_logits(proba), labels)
    penalty = MIXING_ENTRY_PENALTY * (np.count_nonzero(mixing_matrix) - n_classes)
    return _Candidate(model, model.compute_log_likelihood(proba, labels) - penalty)


def _fit_pairwise_candidate(
    initial_model: LabelNoiseModel, proba: np.ndarray, labels: ObservedLabels
) -> _Candidate:
    """Fit a model with a free transition matrix, by expectation-maximisation."""
    n_classes = proba.shape[1]
    y = labels.original
    pseudo_counts = _make_uniform_flip_probabilities(n_classes)
    logits = initial_model.compute_logits(proba)
    model = initial_model
    for _ in range(ALTERNATION_COUNT):
        for _ in range(EM_STEP_COUNT):
            error_posterior = model.compute_error_posterior(logits, labels)
            flip_counts = sum_by_label(error_posterior, y).T + pseudo_counts
            model = replace(model, flip_probabilities=normalize_rows(flip_counts))
        model = _fit_noise_rates(model, logits, labels)

    # Leave-one-out flip probabilities, so that a row does not raise its own likelihood.
    flip_proba = (flip_counts.T[y] - error_posterior) / (flip_counts.sum(1) - error_posterior)
    error_proba = model.compute_prior(logits) * model.noise_rates * flip_proba
    error_likelihood = labels.mask_excluded_classes(error_proba).sum(1)
    correct_likelihood = model.compute_joint_proba(logits, labels)[np.arange(len(y)), y]
    log_likelihood = np.log(error_likelihood + correct_likelihood).sum()
    # The description length of one flip target for each class.
    penalty = n_classes * np.log(n_classes - 1)
    return _Candidate(model, log_likelihood - penalty)


def _make_uniform_flip_probabilities(n_classes: int) -> np.ndarray:
    return (1 - np.eye(n_classes)) / (n_classes - 1)


def _fit_noise_rates(
    initial_model: LabelNoiseModel, logits: np.ndarray, labels: ObservedLabels
) -> LabelNoiseModel:
    """Fit `noise_rates`, `inverse_temperature` and `class_bias`, with the other fields fixed.

    The parameter vector holds the inverse temperature, the shared log-odds of a label error, the
    bias of each class, and each class's offset from the shared log-odds.
    """
    n_classes = len(initial_model.class_bias)

    def build_model(parameters: np.ndarray) -> LabelNoiseModel:
        inverse_temperature, shared_log_odds = parameters[:2]
        class_bias, log_odds_offsets = parameters[2:].reshape(2, n_classes)
        return replace(
            initial_model,
            inverse_temperature=inverse_temperature,
            class_bias=class_bias,
            noise_rates=expit(shared_log_odds + log_odds_offsets),
        )

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        model = build_model(parameters)
        joint_proba = model.compute_joint_proba(logits, labels)
        posterior = normalize_rows(joint_proba)
        residuals = posterior - model.compute_prior(logits)
        error_counts = mask_given_labels(posterior, labels.original).sum(0)
        offset_gradient = error_counts - posterior.sum(0) * model.noise_rates
        gradient = np.r_[
            (residuals * logits).sum(), offset_gradient.sum(), residuals.sum(0), offset_gradient
        ]
        log_likelihood = np.log(joint_proba.sum(1)).sum()
        log_prior, prior_gradient = _compute_log_prior_and_gradient(parameters)
        return -log_likelihood - log_prior, -gradient - prior_gradient

    log_odds = logit(initial_model.noise_rates)
    median_log_odds = np.median(log_odds)
    initial_parameters = np.r_[
        initial_model.inverse_temperature,
        median_log_odds,
        initial_model.class_bias,
        log_odds - median_log_odds,
    ]
    shared_bounds = [(0, MAX_INVERSE_TEMPERATURE), (logit(MIN_NOISE_RATE), logit(MAX_NOISE_RATE))]
    class_bounds = [(None, None)] * (2 * n_classes)
    result = minimize(
        compute_loss_and_gradient,
        initial_parameters,
        jac=True,
        method="L-BFGS-B",
        bounds=shared_bounds + class_bounds,
        options={"maxiter": MAX_LBFGS_ITERATIONS},
    )
    return build_model(result.x)


def _compute_log_prior_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the unnormalised log prior of the parameter vector of `_fit_noise_rates`."""
    inverse_temperature, shared_log_odds = parameters[:2]
    class_parameters = parameters[2:]

    deviation = inverse_temperature - INVERSE_TEMPERATURE_PRIOR_MEAN
    z_score = deviation / INVERSE_TEMPERATURE_PRIOR_STD
    normal_term = -(z_score**2) / 2
    normal_gradient = -z_score / INVERSE_TEMPERATURE_PRIOR_STD

    relative_odds = np.exp(shared_log_odds) / ERROR_ODDS_PRIOR_MEAN
    gamma_term = ERROR_ODDS_PRIOR_SHAPE * (shared_log_odds - relative_odds)
    gamma_gradient = ERROR_ODDS_PRIOR_SHAPE * (1 - relative_odds)

    degrees_of_freedom = CLASS_PRIOR_DEGREES_OF_FREEDOM
    denominators = degrees_of_freedom * CLASS_PRIOR_SCALE**2 + class_parameters**2
    student_term = -(degrees_of_freedom + 1) / 2 * np.log(denominators).sum()
    student_gradient = -(degrees_of_freedom + 1) * class_parameters / denominators

    log_prior = normal_term + gamma_term + student_term
    return log_prior, np.r_[normal_gradient, gamma_gradient, student_gradient]
