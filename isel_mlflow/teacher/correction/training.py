"""Fits a teacher that the validation rows correct, if they differ from the training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from isel_mlflow.parallel import Executor
from isel_mlflow.problem import Folds, Problem
from isel_mlflow.teacher.baseline_validation import cross_validate_baseline
from isel_mlflow.teacher.correction.corrected_teacher import build_corrected_teacher
from isel_mlflow.teacher.correction.label_correction import (
    LabelCorrection,
    compute_retention_ratios,
    fit_label_correction,
)
from isel_mlflow.teacher.correction.population import Population, estimate_population
from isel_mlflow.teacher.decision_weights import tune_class_decision_weights
from isel_mlflow.teacher.diagnostics import evaluate_teacher
from isel_mlflow.teacher.duplicates import DuplicateStatistics
from isel_mlflow.teacher.embedding import FeatureEmbedder
from isel_mlflow.teacher.fitted_teacher import CustomTeacherConfig, FittedTeacher
from isel_mlflow.teacher.sampling import (
    MIN_ROWS_PER_CLASS,
    compute_importance_weights,
    draw_teacher_sample,
    restrict_folds,
)
from isel_mlflow.teacher.training import fit_teacher_model, get_teacher_input
from isel_mlflow.utils.indexing import draw_stratified_sample, take_rows

# Low, because correcting correct labels costs little and ignoring wrong ones costs much.
MIN_SHIFT_Z_SCORE = 1.0
MIN_TEACHER_RETENTION_RATIO = 0.6
MAX_VALIDATION_ROWS = 10_000


@dataclass(frozen=True)
class ShiftAnalysis:
    """A comparison of the validation rows with the training rows, on a sample of both."""

    sample_indices: np.ndarray
    embedder: FeatureEmbedder
    correction: LabelCorrection
    population: Population

    @property
    def has_shift(self) -> bool:
        """Whether the two kinds of rows differ in their labels or in their distribution."""
        return self.correction.shift_z_score > MIN_SHIFT_Z_SCORE or self.population.is_shifted


def analyze_shift(
    problem: Problem, folds: Folds, rng: np.random.Generator, seed: int, time_limit: float | None
) -> ShiftAnalysis:
    """Fit the label correction, and estimate the population of `problem.validation_row_indices`."""
    validation_indices = problem.validation_row_indices
    validation_sample = draw_stratified_sample(
        problem.y[validation_indices], MAX_VALIDATION_ROWS, rng, MIN_ROWS_PER_CLASS
    )
    sample_indices = np.union1d(
        draw_teacher_sample(problem, rng, time_limit), validation_indices[validation_sample]
    )
    X, y = take_rows(problem.X, sample_indices), problem.y[sample_indices]
    is_validation = np.isin(sample_indices, validation_indices)
    embedder = FeatureEmbedder(X, y, seed)
    embeddings = embedder.transform(X)
    sample_folds = restrict_folds(folds, sample_indices)
    correction = fit_label_correction(
        embeddings, y, is_validation, problem.n_classes, sample_folds, seed
    )
    population = estimate_population(
        embeddings,
        y,
        is_validation,
        correction,
        validation_counts=np.bincount(problem.y[validation_indices], minlength=problem.n_classes),
        importance_weights=compute_importance_weights(problem.y, sample_indices),
        seed=seed,
    )
    return ShiftAnalysis(sample_indices, embedder, correction, population)


def fit_corrected_teacher(
    problem: Problem,
    analysis: ShiftAnalysis,
    folds: Folds,
    executor: Executor,
    *,
    seed: int,
    fit_baseline_on_sample_only: bool,
    custom_teacher: CustomTeacherConfig | None,
) -> FittedTeacher:
    """Fit the teacher on the retained rows, and compare it with the baseline on validation rows."""
    sample_indices, correction = analysis.sample_indices, analysis.correction
    y = problem.y[sample_indices]
    is_validation = np.isin(sample_indices, problem.validation_row_indices)
    retained_indices = _find_retained_indices(correction, y, is_validation)
    retained_model = fit_teacher_model(
        problem, sample_indices[retained_indices], folds, executor, seed, custom_teacher
    )
    X_input, preprocess = get_teacher_input(problem, custom_teacher)
    model = build_corrected_teacher(
        take_rows(X_input, sample_indices),
        y,
        is_validation,
        correction=correction,
        retained_model=retained_model,
        retained_indices=retained_indices,
        class_proportions=analysis.population.class_proportions,
        embed=partial(_embed_rows, analysis.embedder, preprocess),
    )

    user_weights = problem.get_sample_weight(sample_indices)
    if user_weights is None:
        user_weights = np.ones(len(y))
    sample_weight = user_weights * analysis.population.row_weights
    class_decision_weights = tune_class_decision_weights(
        problem.metric, model.out_of_fold_proba, sample_weight
    )
    validation_indices = problem.validation_row_indices
    holdout_fold = np.delete(np.arange(problem.n_rows), validation_indices), validation_indices
    baseline_validation = cross_validate_baseline(
        problem,
        sample_indices,
        [holdout_fold],
        executor,
        fit_on_sample_only=fit_baseline_on_sample_only,
    )
    diagnostics = evaluate_teacher(
        problem.metric,
        model,
        baseline_validation,
        y=y,
        sample_weight=user_weights,
        class_decision_weights=class_decision_weights,
        trusted_indices=np.flatnonzero(is_validation),
    )
    return FittedTeacher(
        model=model,
        X_input=X_input,
        preprocess=preprocess,
        embedder=analysis.embedder,
        sample_indices=sample_indices,
        sample_weight=sample_weight,
        class_decision_weights=class_decision_weights,
        baseline_validation=baseline_validation,
        diagnostics=diagnostics,
        # The labels of duplicates and the baseline's ranking both reflect the training labels.
        duplicate_statistics=DuplicateStatistics(0.0, model.out_of_fold_proba),
        baseline_blend=None,
    )


def _find_retained_indices(
    correction: LabelCorrection, y: np.ndarray, is_validation: np.ndarray
) -> np.ndarray:
    ratios = compute_retention_ratios(correction.proba, correction.noisy_proba, y)
    is_validated_class = correction.model.is_validated_class[y]
    is_retained = (ratios > MIN_TEACHER_RETENTION_RATIO) | is_validation | ~is_validated_class
    return np.flatnonzero(is_retained)


def _embed_rows(
    embedder: FeatureEmbedder, preprocess: Callable[[Any], Any] | None, X: Any
) -> np.ndarray:
    return embedder.transform(X if preprocess is None else preprocess(X))
