"""Choice of the final model, on training rows only: the selection, baseline or an alternative."""

import copy
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.datasets.splitting import SplitConstraints
from isel_mlflow.exceptions import InputError
from isel_mlflow.metrics.confidence_intervals import estimate_score_difference
from isel_mlflow.metrics.metric import resolve_scoring
from isel_mlflow.metrics.predictions import fit_dummy_baseline
from isel_mlflow.model_selection.alternatives import find_alternatives
from isel_mlflow.model_selection.candidate_validation import (
    CandidateCrossValidator,
    CrossValidationResult,
)
from isel_mlflow.model_selection.candidates import (
    CandidateConfig,
    describe_candidate,
    fit_candidate,
)
from isel_mlflow.model_selection.cross_validation import cross_validate_config
from isel_mlflow.model_selection.estimate import RESAMPLING_SEED_OFFSET, describe_validation_samples
from isel_mlflow.model_selection.holdout import predict_training_rows
from isel_mlflow.model_selection.row_subsets import get_trusted_indices
from isel_mlflow.model_selection.summary import CandidateKind, FinalModelChoice
from isel_mlflow.parallel import Executor, isolate_fit
from isel_mlflow.problem import FittedClassifier, Problem
from isel_mlflow.selection import (
    SelectionContext,
    TrainingData,
    calibrate_classifier,
    resample_objective,
)

# If the source cannot resample, the search itself is cross-validated, which is expensive.
SEARCH_VALIDATION_FOLD_COUNT = 3
STANDARD_ERRORS_PER_INTERVAL = 4  # the approximate width of a 95% confidence interval


@dataclass(frozen=True)
class FittedCandidate:
    """A configuration, its calibrated fit, and its cross-validation score."""

    config: CandidateConfig
    classifier: FittedClassifier
    cv_score: float


@dataclass(frozen=True)
class FittedCandidates:
    """All candidates for the final model, calibrated in the same way, and the choice among them.

    Attributes
    ----------
    baseline, selected : FittedClassifier
        The user's classifier on all training rows, and the tuned one on the selected rows.
    alternatives : list of FittedCandidate
        In descending order of cross-validation score.
    tuned_params : dict
        The parameters of `selected` that tuning changed from `baseline`.
    final_classifier : FittedClassifier
        The candidate that `choice` describes.
    final_config : CandidateConfig or None
        Refits `final_classifier` on other rows; None if that requires a new selection.
    """

    baseline: FittedClassifier
    selected: FittedClassifier
    alternatives: list[FittedCandidate]
    tuned_params: dict[str, Any]
    choice: FinalModelChoice
    final_classifier: FittedClassifier
    final_config: CandidateConfig | None = None


@isolate_fit()
def choose_final_model(
    context: SelectionContext,
    tuned_context: SelectionContext,
    result: SelectionResult,
    selected: FittedClassifier,
    *,
    constraints: SplitConstraints,
    fixed_params: Collection[str],
    executor: Executor,
) -> FittedCandidates:
    """Fit the alternatives, and choose the final model among all candidates.

    Parameters
    ----------
    context, tuned_context : SelectionContext
        Before and after tuning.
    result : SelectionResult
        The result of the search on `tuned_context`.
    selected : FittedClassifier
        The classifier fitted on `result.row_indices`.
    fixed_params : collection of str
        The classifier parameters that the user set.
    """
    fold_count = None if context.source.can_resample else SEARCH_VALIDATION_FOLD_COUNT
    validator = CandidateCrossValidator.from_problem(
        context.problem, constraints, context.config.seed, fold_count
    )
    candidates = _build_initial_candidates(context, tuned_context, result, selected)
    default_results = validator.evaluate([CandidateConfig()], executor)
    if not default_results:  # the classifier cannot be cross-validated on these rows
        return candidates

    (default_result,) = default_results
    alternative_results = find_alternatives(validator, default_result, fixed_params, executor)
    alternatives = [
        FittedCandidate(cv_result.config, fit_candidate(context, cv_result.config), cv_result.score)
        for cv_result in alternative_results
    ]
    candidates = replace(candidates, alternatives=alternatives)
    if reason := _get_required_selection_reason(tuned_context, result, selected):
        return replace(candidates, choice=FinalModelChoice(reason=reason))

    uses_full_dataset = result.full_dataset_reason is not None
    method = _describe_cross_validation(context.problem)
    if _exceeds_default_score(validator, default_result, alternative_results[0]):
        reference, kind = alternatives[0], CandidateKind.ALTERNATIVE
    elif uses_full_dataset:
        return _set_reason(candidates, f"no alternative is clearly better {method}")
    else:
        reference = FittedCandidate(CandidateConfig(), candidates.baseline, default_result.score)
        kind = CandidateKind.ALL_ROWS

    if uses_full_dataset and not candidates.tuned_params:  # `selected` equals the baseline
        scores = _format_scores(reference.cv_score, default_result.score)
        reason = f"it outscores the baseline {method} ({scores})"
    else:
        is_selected_best, reason = _compare_candidates(
            tuned_context, selected, reference, validator
        )
        if is_selected_best:
            return _set_reason(candidates, reason)
    description = describe_candidate(reference.config, context.problem, reference.classifier)
    return replace(
        candidates,
        choice=FinalModelChoice(kind, description, reason),
        final_classifier=reference.classifier,
        final_config=reference.config,
    )


def _build_initial_candidates(
    context: SelectionContext,
    tuned_context: SelectionContext,
    result: SelectionResult,
    selected: FittedClassifier,
) -> FittedCandidates:
    """Return the candidates without alternatives, with `selected` as the final model."""
    baseline = calibrate_classifier(context, context.problem.baseline)
    tuned_params = _get_changed_params(context.problem.estimator, tuned_context.problem.estimator)
    choice, final_config = FinalModelChoice(), None
    if result.full_dataset_reason is not None:
        final_config = CandidateConfig(tuned_params)
        description = describe_candidate(final_config, context.problem, selected)
        choice = FinalModelChoice(CandidateKind.ALL_ROWS, description)
    return FittedCandidates(
        baseline=baseline,
        selected=selected,
        alternatives=[],
        tuned_params=tuned_params,
        choice=choice,
        final_classifier=selected,
        final_config=final_config,
    )


def _set_reason(candidates: FittedCandidates, reason: str) -> FittedCandidates:
    return replace(candidates, choice=replace(candidates.choice, reason=reason))


def _get_changed_params(original: Any, tuned: Any) -> dict[str, Any]:
    original_params = original.get_params()
    return {
        name: value
        for name, value in tuned.get_params().items()
        if repr(value) != repr(original_params[name])
    }


def _describe_cross_validation(problem: Problem) -> str:
    kind = "validation" if problem.has_validation_rows else "training"
    return f"in cross-validation on the {kind} rows"


def _format_scores(best_score: float, other_score: float) -> str:
    return f"{best_score:.4f} against {other_score:.4f}"


def _get_required_selection_reason(
    context: SelectionContext, result: SelectionResult, selected: FittedClassifier
) -> str | None:
    """Return why the options require the selection regardless of scores, or None."""
    if result.has_row_limit:
        return "no other candidate satisfies max_rows"
    if result.full_dataset_reason is not None or not context.config.search_config.simplicity:
        return None
    problem, metric = context.problem, context.problem.metric
    predictions = predict_training_rows(problem, selected, metric.classes)
    predictions = predictions.take(get_trusted_indices(problem))
    dummy = fit_dummy_baseline(metric, predictions.y, predictions.sample_weight)
    if predictions.score(metric) > dummy.score(metric):
        return "simplicity requests the smaller model"
    return None


def _exceeds_default_score(
    validator: CandidateCrossValidator,
    default_result: CrossValidationResult,
    candidate_result: CrossValidationResult,
) -> bool:
    """Return True if `candidate_result` is better by more than one standard error.

    The margin offsets the optimistic bias of taking the best of several candidates.
    """
    difference = estimate_score_difference(
        validator.problem.metric,
        default_result.predictions,
        candidate_result.predictions,
        validator.out_of_fold_constraints,
    )
    if difference.lower is None or difference.upper is None:
        return False
    standard_error = (difference.upper - difference.lower) / STANDARD_ERRORS_PER_INTERVAL
    return difference.estimate > standard_error


def _compare_candidates(
    context: SelectionContext,
    selected: FittedClassifier,
    reference: FittedCandidate,
    validator: CandidateCrossValidator,
) -> tuple[bool, str]:
    """Return whether `selected` scores at least as well as `reference`, and the evidence."""
    if context.source.can_resample:
        # The search has overfitted its own validation samples, so new ones are drawn.
        objective = resample_objective(context, context.config.seed + RESAMPLING_SEED_OFFSET)
        selected_score = objective.compute_unpenalized_score(context.problem, selected)
        reference_score = objective.compute_unpenalized_score(context.problem, reference.classifier)
        method = f"on {describe_validation_samples(context)}"
    else:
        try:
            selected_score = _cross_validate_search(context, validator)
        except InputError as error:  # for example, a fold has too few validation rows
            cause = str(error).removesuffix(".")
            return False, f"the selection cannot be cross-validated (in one fold: {cause})"
        reference_score = reference.cv_score
        method = _describe_cross_validation(context.problem)
    if selected_score >= reference_score:
        is_baseline = reference.config == CandidateConfig()
        reference_name = "the baseline" if is_baseline else reference.config.name
        scores = _format_scores(selected_score, reference_score)
        return True, f"it scores at least as well as {reference_name} {method} ({scores})"
    scores = _format_scores(reference_score, selected_score)
    return False, f"it outscores the selection {method} ({scores})"


def _cross_validate_search(context: SelectionContext, validator: CandidateCrossValidator) -> float:
    """Return the selection's score on the validator's folds, which share `time_limit`."""
    sample, search_config = validator.problem, context.config.search_config
    if search_config.time_limit:
        fold_time_limit = search_config.time_limit / len(validator.folds)
        search_config = copy.replace(search_config, time_limit=fold_time_limit)
    classes = sample.metric.classes
    scoring, pos_label = resolve_scoring(
        context.config.scoring, context.config.pos_label, classes[context.problem.y]
    )
    config = replace(
        context.config,
        # The sample is already preprocessed, so the bare classifier replaces the pipeline.
        estimator=context.problem.estimator,
        search_config=search_config,
        scoring=scoring,
        pos_label=pos_label,
    )
    data = TrainingData(
        sample.X,
        classes[sample.y],
        validator.folds,
        sample.sample_weight,
        sample.fit_params,
        validation_row_count=sample.validation_row_count,
    )
    return cross_validate_config(config, data, validator.constraints).selected.score(sample.metric)
