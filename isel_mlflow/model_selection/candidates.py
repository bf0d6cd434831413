"""Configurations for fitting the classifier without a selection."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier

from isel_mlflow.model_selection.row_subsets import take_row_subset
from isel_mlflow.model_selection.thresholds import format_threshold
from isel_mlflow.parallel import isolate_fit
from isel_mlflow.problem import FittedClassifier, Problem
from isel_mlflow.selection import SelectionContext, calibrate_classifier


class ClassWeighting(StrEnum):
    """Class weights: inverse frequency, its square root, or total misclassification cost."""

    BALANCED = "balanced"
    HALF_BALANCED = "half balanced"
    BY_COST = "by cost"


@dataclass(frozen=True)
class CandidateConfig:
    """Changes to the user's classifier. The default instance changes nothing.

    Attributes
    ----------
    threshold : float or None
        The uncalibrated probability from which the second of two classes is predicted.
    validation_weight_fraction : float or None
        The validation rows' fraction of the total weight. At 1 the other rows are left out.
    """

    params: Mapping[str, Any] = field(default_factory=dict)
    class_weighting: ClassWeighting | None = None
    threshold: float | None = None
    validation_weight_fraction: float | None = None

    @property
    def uses_validation_rows_only(self) -> bool:
        """Whether the classifier is fitted on the validation rows alone."""
        return self.validation_weight_fraction == 1

    @property
    def name(self) -> str:
        """The kind of alternative."""
        if self.uses_validation_rows_only:
            return "the validation rows alone"
        if self.validation_weight_fraction is not None:
            return "upweighted validation rows"
        if self.threshold is not None:
            return "a tuned threshold"
        if self.class_weighting is not None:
            return "class weights"
        return "tuned regularisation"

    def format_settings(self, problem: Problem, fitted: FittedClassifier) -> str:
        """List the changed values of `fitted`, such as "balanced, C=0.1"."""
        settings = []
        if self.threshold is not None:
            settings.append(format_threshold(problem, fitted, self.threshold))
        if self.class_weighting is not None:
            settings.append(self.class_weighting.value)
        if self.uses_validation_rows_only:
            settings.append(f"{problem.validation_row_count:,} rows")
        elif self.validation_weight_fraction is not None:
            settings.append(f"{self.validation_weight_fraction:.0%} of the weight")
        settings += [f"{name}={value}" for name, value in self.params.items()]
        return ", ".join(settings) or "unchanged"

    def configure_problem(self, problem: Problem) -> Problem:
        """Return `problem` with these classifier parameters, rows and weights."""
        if self.params:
            problem = replace(problem, estimator=clone(problem.estimator).set_params(**self.params))
        if self.uses_validation_rows_only:
            validation_problem = take_row_subset(problem, problem.validation_row_indices)
            problem = replace(validation_problem, validation_row_count=0)
        elif self.validation_weight_fraction is not None:
            problem = _upweight_validation_rows(problem, self.validation_weight_fraction)
        if self.class_weighting is not None:
            class_weights = compute_class_weights(problem, self.class_weighting)
            problem = _multiply_weights(problem, class_weights[problem.y])
        return problem


def describe_candidate(config: CandidateConfig, problem: Problem, fitted: FittedClassifier) -> str:
    """Return a noun phrase for `fitted`, such as "all rows with class weights (balanced)"."""
    if config == CandidateConfig():
        return "the baseline"
    description = f"{config.name} ({config.format_settings(problem, fitted)})"
    return description if config.uses_validation_rows_only else f"all rows with {description}"


def _upweight_validation_rows(problem: Problem, weight_fraction: float) -> Problem:
    is_validation = np.isin(np.arange(problem.n_rows), problem.validation_row_indices)
    current_fraction = np.average(is_validation, weights=problem.sample_weight)
    if not 0 < current_fraction < 1:
        raise ValueError("The validation rows and the other rows must both have a positive weight.")
    validation_factor = weight_fraction / current_fraction
    other_factor = (1 - weight_fraction) / (1 - current_fraction)
    return _multiply_weights(problem, np.where(is_validation, validation_factor, other_factor))


def _multiply_weights(problem: Problem, factors: np.ndarray) -> Problem:
    """Keep the total weight, to which the strength of regularisation is relative."""
    factors = factors / np.average(factors, weights=problem.sample_weight)
    if problem.sample_weight is None:
        return replace(problem, sample_weight=factors)
    return replace(problem, sample_weight=factors * problem.sample_weight)


def compute_class_weights(problem: Problem, weighting: ClassWeighting) -> np.ndarray:
    """Return an unnormalised weight for each class."""
    if weighting is ClassWeighting.BY_COST:
        utility_matrix = problem.metric.utility_matrix
        regret_matrix = utility_matrix.diagonal()[:, None] - utility_matrix
        return regret_matrix.clip(0).sum(axis=1)
    class_totals = np.bincount(problem.y, problem.sample_weight, problem.n_classes)
    inverse_counts = 1 / np.where(class_totals > 0, class_totals, 1)
    if weighting is ClassWeighting.HALF_BALANCED:
        return np.sqrt(inverse_counts)
    return inverse_counts


def fit_candidate(context: SelectionContext, candidate_config: CandidateConfig) -> FittedClassifier:
    """Fit the configured classifier, and calibrate it like a selection."""
    problem = context.problem
    with isolate_fit():
        fitted = calibrate_classifier(context, candidate_config.configure_problem(problem).baseline)
    if candidate_config.threshold is None:
        return fitted
    threshold_classifier = FixedThresholdClassifier(
        FrozenEstimator(fitted.model),
        threshold=candidate_config.threshold,
        response_method="predict_proba",
    )
    threshold_classifier.fit(problem.X, problem.class_labels[problem.y])
    return replace(fitted, model=threshold_classifier)
