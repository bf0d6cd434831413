"""Fits the teacher, and cross-validates it against the baseline."""

from collections.abc import Callable
from typing import Any

import numpy as np

from isel_mlflow.parallel import Executor
from isel_mlflow.problem import Folds, Problem
from isel_mlflow.teacher.base import TeacherModel
from isel_mlflow.teacher.baseline_blend import fit_baseline_blend
from isel_mlflow.teacher.baseline_validation import cross_validate_baseline
from isel_mlflow.teacher.custom import fit_custom_teacher
from isel_mlflow.teacher.decision_weights import tune_class_decision_weights
from isel_mlflow.teacher.diagnostics import evaluate_teacher
from isel_mlflow.teacher.duplicates import compute_duplicate_statistics
from isel_mlflow.teacher.embedding import FeatureEmbedder
from isel_mlflow.teacher.ensemble import EnsembleTeacher, fit_ensemble_teacher
from isel_mlflow.teacher.fitted_teacher import CustomTeacherConfig, FittedTeacher
from isel_mlflow.teacher.sampling import (
    compute_importance_weights,
    draw_teacher_sample,
    estimate_fit_seconds,
    restrict_folds,
)
from isel_mlflow.utils.indexing import take_rows


def fit_teacher(
    problem: Problem,
    folds: Folds,
    rng: np.random.Generator,
    executor: Executor,
    *,
    seed: int,
    time_limit: float | None = None,
    custom_teacher: CustomTeacherConfig | None = None,
) -> FittedTeacher:
    """Fit a teacher on a sample of the training rows.

    Parameters
    ----------
    rng : Generator
        Draws the sample.
    seed : int
        Seeds the embedder and the base learners.
    time_limit : float, optional
        The seconds that remain for the whole selection; bounds the sample size.
    custom_teacher : CustomTeacherConfig, optional
        Replaces the default ensemble.
    """
    sample_indices = draw_teacher_sample(problem, rng, time_limit)
    X = take_rows(problem.X, sample_indices)
    y = problem.y[sample_indices]
    sample_folds = restrict_folds(folds, sample_indices)
    model = fit_teacher_model(problem, sample_indices, folds, executor, seed, custom_teacher)
    embedder = model.embedder if isinstance(model, EnsembleTeacher) else FeatureEmbedder(X, y, seed)
    X_input, preprocess = get_teacher_input(problem, custom_teacher)

    sample_weight = compute_importance_weights(problem.y, sample_indices)
    if problem.sample_weight is not None:
        sample_weight = sample_weight * problem.sample_weight[sample_indices]
    class_decision_weights = tune_class_decision_weights(
        problem.metric, model.out_of_fold_proba, sample_weight[model.validation_indices]
    )
    baseline_validation = cross_validate_baseline(
        problem, sample_indices, folds, executor, fit_on_sample_only=time_limit is not None
    )
    diagnostics = evaluate_teacher(
        problem.metric,
        model,
        baseline_validation,
        y=y,
        sample_weight=sample_weight,
        class_decision_weights=class_decision_weights,
    )
    embeddings = embedder.transform(X)
    return FittedTeacher(
        model=model,
        X_input=X_input,
        preprocess=preprocess,
        embedder=embedder,
        sample_indices=sample_indices,
        sample_weight=sample_weight,
        class_decision_weights=class_decision_weights,
        baseline_validation=baseline_validation,
        diagnostics=diagnostics,
        duplicate_statistics=compute_duplicate_statistics(embeddings, y, sample_folds, model),
        baseline_blend=fit_baseline_blend(model, baseline_validation, y),
    )


def fit_teacher_model(
    problem: Problem,
    row_indices: np.ndarray,
    folds: Folds,
    executor: Executor,
    seed: int,
    custom_teacher: CustomTeacherConfig | None,
) -> TeacherModel:
    """Fit and cross-validate the default ensemble, or `custom_teacher`, on `row_indices`."""
    X_input, _ = get_teacher_input(problem, custom_teacher)
    X, y = take_rows(X_input, row_indices), problem.y[row_indices]
    sample_folds = restrict_folds(folds, row_indices)
    executor.start_pool_if_beneficial(estimate_fit_seconds(problem, len(row_indices)))
    if custom_teacher is None:
        return fit_ensemble_teacher(X, y, problem.n_classes, sample_folds, seed, executor)
    teacher_problem = Problem(custom_teacher.estimator, X, y, problem.metric)
    return fit_custom_teacher(teacher_problem, sample_folds, executor)


def get_teacher_input(
    problem: Problem, custom_teacher: CustomTeacherConfig | None
) -> tuple[Any, Callable[[Any], Any] | None]:
    """Return all rows in the teacher's format, and any conversion to the classifier's format."""
    if custom_teacher is None:
        return problem.X, None
    return custom_teacher.X_raw, custom_teacher.preprocess
