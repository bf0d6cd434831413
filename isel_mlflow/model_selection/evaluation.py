"""Evaluation of all candidates on the test rows, after the final model has been chosen."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import brier_score_loss, log_loss

from isel_mlflow.classifiers.registry import get_classifier_spec
from isel_mlflow.column_generation.history import flatten_history
from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.duplicates import count_duplicates
from isel_mlflow.datasets.leakage import find_label_leaks
from isel_mlflow.datasets.splitting import SplitConstraints
from isel_mlflow.metrics.predictions import Predictions
from isel_mlflow.model_selection.class_scores import score_rare_class
from isel_mlflow.model_selection.final_model import FittedCandidate, FittedCandidates
from isel_mlflow.model_selection.holdout import HoldoutEvaluator, predict_training_rows
from isel_mlflow.model_selection.row_subsets import get_trusted_indices, take_row_subset
from isel_mlflow.model_selection.summary import (
    AlternativeResult,
    ConfusionMatrices,
    RowCounts,
    SelectionSummary,
    SummaryMetrics,
)
from isel_mlflow.parallel import isolate_fit
from isel_mlflow.problem import Problem
from isel_mlflow.selection import SelectionContext, resolve_search_config
from isel_mlflow.utils.indexing import get_evenly_spaced_indices

MAX_SLOW_TRAINING_ROWS = 30_000


@isolate_fit()
def build_summary(
    dataset: Dataset,
    context: SelectionContext,
    result: SelectionResult,
    candidates: FittedCandidates,
    *,
    classifier_name: str,
    scoring: Any,
) -> SelectionSummary:
    """Score every candidate on the test rows. The caller fills in `model_uri`."""
    problem = context.problem
    evaluator = HoldoutEvaluator.from_split(dataset, "test", scoring, problem.metric.positive_class)
    metric = evaluator.metric
    baseline, selected = candidates.baseline, candidates.selected
    baseline_test, selected_test, final_test, *alternative_tests = evaluator.predict(
        context,
        baseline,
        selected,
        candidates.final_classifier,
        *(alternative.classifier for alternative in candidates.alternatives),
    )
    source_test = evaluator.predict_with_source(context)
    training_sample = _sample_training_rows(problem)
    trusted_indices = get_trusted_indices(training_sample)
    baseline_train = predict_training_rows(training_sample, baseline, metric.classes)
    selected_train = predict_training_rows(training_sample, selected, metric.classes)

    baseline_comparison = evaluator.compare(selected_test, baseline_test)
    dummy_comparison = evaluator.compare_with_dummy(selected_test)
    gain = baseline_comparison.score_difference
    alternatives = [
        _evaluate_alternative(evaluator, problem, alternative, predictions, selected_test)
        for alternative, predictions in zip(candidates.alternatives, alternative_tests, strict=True)
    ]
    metrics = SummaryMetrics(
        test_before=baseline_comparison.reference_score,
        test_after=baseline_comparison.challenger_score,
        test_gain=gain.estimate,
        test_gain_low=gain.lower,
        test_gain_high=gain.upper,
        train_before=baseline_train.score(metric, trusted_indices),
        train_after=selected_train.score(metric, trusted_indices),
        test_teacher=None if source_test is None else source_test.score(metric),
        test_alternative=alternatives[0].test_score if alternatives else None,
        test_shipped=final_test.score(metric),
        leaves_before=baseline.leaf_count,
        leaves_after=selected.leaf_count,
    )
    if hasattr(selected.model, "predict_proba"):
        metrics = replace(metrics, **_compute_losses(baseline_test, suffix="before"))
        metrics = replace(metrics, **_compute_losses(selected_test, suffix="after"))

    leaks = find_label_leaks(dataset)
    is_improvement = (
        result.full_dataset_reason is None
        and gain.is_significantly_positive
        and dummy_comparison.score_difference.is_significantly_positive
        and all(leak.is_declared for leak in leaks)
    )
    duplicate_ids = SplitConstraints.from_row_metadata(dataset.row_metadata).duplicate_ids
    predicted_classes = metric.classes[np.unique(baseline_train.predicted)]
    return SelectionSummary(
        classifier=classifier_name,
        metric=metric.name,
        search_config=resolve_search_config(context).model_dump(),
        classes=metric.classes.tolist(),
        metrics=metrics,
        confusion_matrices=ConfusionMatrices(
            before=_count_confusions(baseline_test),
            after=_count_confusions(selected_test),
        ),
        row_counts=RowCounts(
            train=problem.n_rows,
            test=len(evaluator.row_ids),
            selected=len(result.row_indices),
            duplicates=count_duplicates(duplicate_ids),
            validation=problem.validation_row_count,
        ),
        is_improvement=is_improvement,
        dummy_score=dummy_comparison.reference_score,
        is_recalibrated=selected.calibrated_model is not None,
        never_predicted_classes=np.setdiff1d(problem.metric.classes, predicted_classes).tolist(),
        fit_failures=result.fit_failures,
        model_uri="",
        full_dataset_reason=result.full_dataset_reason,
        is_baseline_recalibrated=baseline.calibrated_model is not None,
        tuned_params=candidates.tuned_params,
        has_row_limit=result.has_row_limit,
        alternatives=alternatives,
        final_model=candidates.choice,
        leaks=leaks,
        positive_class=metric.positive_class,
        has_searched=len(flatten_history(result.history)) > 1,
        is_weighted=final_test.sample_weight is not None,
        score_intervals={
            "baseline": evaluator.estimate_score(baseline_test),
            "selection": evaluator.estimate_score(selected_test),
            "final_model": evaluator.estimate_score(final_test),
        },
        rare_class=score_rare_class(
            metric, problem.metric.classes[problem.y], baseline_test, selected_test, final_test
        ),
    )


def _sample_training_rows(problem: Problem) -> Problem:
    """Return the rows to score: all, unless the classifier takes quadratic time to predict them."""
    if get_classifier_spec(problem.estimator).max_accuracy_rows is None:
        return problem
    row_indices = get_evenly_spaced_indices(problem.n_rows, MAX_SLOW_TRAINING_ROWS)
    return take_row_subset(problem, np.union1d(row_indices, problem.validation_row_indices))


def _count_confusions(predictions: Predictions) -> list[list[int]]:
    return replace(predictions, sample_weight=None).compute_confusion_matrix().tolist()


def _evaluate_alternative(
    evaluator: HoldoutEvaluator,
    problem: Problem,
    alternative: FittedCandidate,
    alternative_predictions: Predictions,
    selected_predictions: Predictions,
) -> AlternativeResult:
    comparison = evaluator.compare(selected_predictions, alternative_predictions)
    return AlternativeResult(
        name=alternative.config.name,
        settings=alternative.config.format_settings(problem, alternative.classifier),
        cv_score=alternative.cv_score,
        test_score=comparison.reference_score,
        score_difference=comparison.score_difference,
        score_interval=evaluator.estimate_score(alternative_predictions),
    )


def _compute_losses(predictions: Predictions, suffix: str) -> dict[str, Any]:
    """Return the log loss and Brier score by metric name; nothing if a probability is NaN."""
    proba = predictions.proba.clip(0, 1)  # float32 sums can exceed 1
    if not np.isfinite(proba).all():
        return {}
    options = {"labels": np.arange(proba.shape[1]), "sample_weight": predictions.sample_weight}
    return {
        f"log_loss_{suffix}": log_loss(predictions.y, proba, **options),
        f"brier_{suffix}": brier_score_loss(predictions.y, proba, **options),
    }
