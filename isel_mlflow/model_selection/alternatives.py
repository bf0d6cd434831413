"""Alternatives to instance selection: other regularisation, weights, thresholds or rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from isel_mlflow.classifiers.registry import get_classifier_spec
from isel_mlflow.metrics.predictions import Predictions
from isel_mlflow.model_selection.candidate_validation import (
    CandidateCrossValidator,
    CrossValidationResult,
)
from isel_mlflow.model_selection.candidates import (
    CandidateConfig,
    ClassWeighting,
    compute_class_weights,
)
from isel_mlflow.parallel import Executor, isolate_fit
from isel_mlflow.problem import Problem

VALIDATION_WEIGHT_FRACTIONS = (0.25, 0.5, 0.75)


@isolate_fit()
def find_alternatives(
    validator: CandidateCrossValidator,
    default_result: CrossValidationResult,
    fixed_params: Collection[str],
    executor: Executor,
) -> list[CrossValidationResult]:
    """Return the best result of each applicable kind of alternative, highest score first.

    `default_result` is that of the unchanged classifier, and `fixed_params` names the classifier
    parameters that the user set, which are not tuned.
    """
    problem = validator.problem
    regularised_configs = _make_regularised_configs(problem.estimator, fixed_params)
    grid_results = [default_result, *validator.evaluate(regularised_configs, executor)]
    best_regularised = _get_best_result(grid_results)
    alternatives = [best_regularised]

    best_params = best_regularised.config.params
    for configs in (
        _make_weighted_configs(problem, best_params),
        _make_upweighted_configs(problem, best_params),
        _make_validation_only_configs(problem, [result.config for result in grid_results]),
    ):
        if results := validator.evaluate(configs, executor):
            alternatives.append(_get_best_result(results))

    if _supports_threshold(problem, default_result.predictions):
        # A threshold needs accurate probabilities, which the best-scoring setting may lack.
        best_calibrated = min(grid_results, key=_compute_brier_score)
        threshold_results = [validator.tune_threshold(default_result)]
        if best_calibrated is not default_result:
            threshold_results.append(validator.tune_threshold(best_calibrated))
        alternatives.append(_get_best_result(threshold_results))
    return sorted(alternatives, key=lambda result: -result.score)


def _make_regularised_configs(
    classifier: Any, fixed_params: Collection[str]
) -> list[CandidateConfig]:
    grid = get_classifier_spec(classifier).get_regularisation_grid(classifier, fixed_params)
    return [CandidateConfig(params) for params in grid]


def _make_weighted_configs(problem: Problem, params: Mapping[str, Any]) -> list[CandidateConfig]:
    if not has_fit_parameter(problem.estimator, "sample_weight"):
        return []
    has_unequal_costs = np.ptp(compute_class_weights(problem, ClassWeighting.BY_COST)) != 0
    second_weighting = ClassWeighting.BY_COST if has_unequal_costs else ClassWeighting.HALF_BALANCED
    return [
        CandidateConfig(params, class_weighting=weighting)
        for weighting in (ClassWeighting.BALANCED, second_weighting)
    ]


def _make_upweighted_configs(problem: Problem, params: Mapping[str, Any]) -> list[CandidateConfig]:
    if not problem.has_validation_rows or not has_fit_parameter(problem.estimator, "sample_weight"):
        return []
    row_fraction = problem.validation_row_count / problem.n_rows
    return [
        CandidateConfig(params, validation_weight_fraction=fraction)
        for fraction in VALIDATION_WEIGHT_FRACTIONS
        if fraction > row_fraction
    ]


def _make_validation_only_configs(
    problem: Problem, grid_configs: list[CandidateConfig]
) -> list[CandidateConfig]:
    # The final model must know every class.
    if len(np.unique(problem.y[problem.validation_row_indices])) < problem.n_classes:
        return []
    return [replace(config, validation_weight_fraction=1.0) for config in grid_configs]


def _supports_threshold(problem: Problem, predictions: Predictions) -> bool:
    if problem.n_classes != 2 or not hasattr(problem.estimator, "predict_proba"):
        return False
    # A metric of probabilities alone, such as ROC AUC, does not depend on the threshold.
    all_correct = replace(predictions, predicted=predictions.y)
    all_incorrect = replace(predictions, predicted=1 - predictions.y)
    return all_correct.score(problem.metric) != all_incorrect.score(problem.metric)


def _compute_brier_score(result: CrossValidationResult) -> float:
    predictions = result.predictions
    squared_errors = (predictions.proba[:, 1] - predictions.y) ** 2
    return float(np.average(squared_errors, weights=predictions.sample_weight))


def _get_best_result(results: list[CrossValidationResult]) -> CrossValidationResult:
    return max(results, key=lambda result: result.score)
