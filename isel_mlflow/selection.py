"""The entry point to a selection: build a context, run the search, and refit the classifier."""

import copy
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning

from isel_mlflow.classifiers.leaf_limit import limit_leaf_count
from isel_mlflow.classifiers.parameter_checks import adapt_to_labels, reject_precomputed_input
from isel_mlflow.classifiers.registry import get_classifier_spec
from isel_mlflow.column_generation.budget import SearchBudget, compute_search_budget
from isel_mlflow.column_generation.history import Iteration, IterationCallback
from isel_mlflow.column_generation.results import SearchResult, SelectionResult
from isel_mlflow.column_generation.row_effects import compute_row_effects
from isel_mlflow.column_generation.row_limits import is_small_budget, resolve_max_rows
from isel_mlflow.column_generation.solver import ESTIMATED_COLUMN_FIT_COUNT, ColumnGenerationSolver
from isel_mlflow.config import DEFAULT_SEARCH_CONFIG, SearchConfig
from isel_mlflow.datasets.validation_rows import check_validation_labels
from isel_mlflow.exceptions import InputError
from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.objective import calibration
from isel_mlflow.objective.acceptance import (
    ACCEPTED,
    NO_IMPROVEMENT_REASON,
    AcceptanceDecision,
    AcceptanceTest,
    AlwaysAccept,
)
from isel_mlflow.objective.factory import SOURCE_FACTORIES, build_objective
from isel_mlflow.objective.objective import Objective
from isel_mlflow.objective.sources.base import (
    SourceInputs,
    ValidationSource,
    ValidationSourceFactory,
)
from isel_mlflow.parallel import Executor, isolate_fit
from isel_mlflow.preprocessing import (
    FittedPreprocessor,
    clone_deterministic,
    fit_preprocessor,
    to_indexable,
)
from isel_mlflow.problem import FittedClassifier, Folds, Problem, get_final_estimator
from isel_mlflow.schema.limits import check_size
from isel_mlflow.teacher.fitted_teacher import CustomTeacherConfig

ROW_LIMIT_COST_SEED = 0
POST_SEARCH_FIT_COUNT = 2  # the acceptance test and the final refit each fit the selected rows


@dataclass(frozen=True)
class SelectionConfig:
    """All inputs of a selection except the training data.

    Attributes
    ----------
    estimator : classifier or Pipeline
    scoring : str, array-like or callable
        A metric name, a cost matrix or a scorer.
    teacher : classifier, Pipeline or None
        None selects the default ensemble.
    protected_labels : sequence
        The classes of which no row may be dropped.
    calibrate : bool
        Whether the user receives calibrated probabilities. If False, the objective scores the
        classifier's uncalibrated ones.
    source_factory : callable or None
        Creates the validation source, in place of the one that `search_config.judge` names.
    pos_label : label or None
        The class that a two-class metric scores.
    max_leaves : int or None
        The maximum number of leaves of a decision tree.
    """

    estimator: Any
    scoring: Any = "accuracy"
    search_config: SearchConfig = DEFAULT_SEARCH_CONFIG
    seed: int = 0
    teacher: Any = None
    protected_labels: Sequence[Any] = ()
    calibrate: bool = True
    source_factory: ValidationSourceFactory | None = None
    pos_label: Any = None
    max_leaves: int | None = None


@dataclass(frozen=True)
class TrainingData:
    """The rows to select from.

    Attributes
    ----------
    X : DataFrame, array or sparse matrix
        The input of the estimator's first step.
    y : ndarray
        Labels, not class codes.
    folds : list of (train, validation) indices
        The validation source's cross-validation folds.
    fit_params : mapping
        Further arguments of the classifier's `fit`.
    raw_X : DataFrame, array, sparse matrix or None
        The user's original input, if it differs from `X`. A custom teacher is fitted on it.
    parse_raw : callable or None
        Converts rows in the format of `raw_X` to the format of `X`.
    validation_row_count : int
        How many of the last rows are validation rows. `folds` includes them.
    """

    X: Any
    y: np.ndarray
    folds: Folds
    sample_weight: np.ndarray | None = None
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    raw_X: Any = None
    parse_raw: Callable[[Any], Any] | None = None
    validation_row_count: int = 0


@dataclass(frozen=True)
class SelectionContext:
    """The fitted state that all searches over the same training data share.

    Attributes
    ----------
    setup_seconds : float
        The time spent building the context, which counts towards `time_limit`.
    warm_start_columns : sequence of ndarray
        Row subsets that are added to the initial columns.
    """

    config: SelectionConfig
    preprocessing: FittedPreprocessor
    problem: Problem
    source: ValidationSource
    objective: Objective
    setup_seconds: float
    warm_start_columns: Sequence[np.ndarray] = ()


def build_selection_context(
    config: SelectionConfig, data: TrainingData, executor: Executor
) -> SelectionContext:
    """Fit the preprocessing steps, the baseline and the validation source."""
    start_time = time.time()
    with isolate_fit():
        preprocessing, problem = _build_problem(config, data)
        # Reject an infeasible max_rows before the expensive fits.
        resolve_max_rows(problem, config.search_config)
        # An estimator that cannot fit the data raises its own error here.
        executor.start_pool_if_beneficial(ESTIMATED_COLUMN_FIT_COUNT * problem.baseline.fit_seconds)

        rng = np.random.default_rng(config.seed)
        time_limit = config.search_config.time_limit
        source_inputs = SourceInputs(
            problem=problem,
            folds=data.folds,
            rng=rng,
            executor=executor,
            seed=config.seed,
            time_limit=time_limit and time_limit - (time.time() - start_time),
            custom_teacher=_configure_custom_teacher(config, data, preprocessing),
        )
        source_factory = config.source_factory or SOURCE_FACTORIES[config.search_config.judge]
        source = source_factory(source_inputs)
        objective = _build_objective(config, problem, source, rng)
    setup_seconds = time.time() - start_time
    return SelectionContext(config, preprocessing, problem, source, objective, setup_seconds)


def run_selection(
    context: SelectionContext,
    executor: Executor,
    listeners: Sequence[IterationCallback] = (),
    completed_iterations: Sequence[Iteration] = (),
) -> SelectionResult:
    """Search for the best subset, and keep all rows if it fails the acceptance test.

    Parameters
    ----------
    listeners : sequence of callable
        Called with each new iteration.
    completed_iterations : sequence of Iteration
        The checkpoints of an interrupted run of the same search.
    """
    problem = context.problem
    solver = _create_solver(context, executor, listeners)
    with isolate_fit():
        has_row_limit = resolve_max_rows(problem, context.config.search_config) < problem.n_rows
        if has_row_limit:  # the full dataset is infeasible, so there is nothing to fall back to
            search_result, decision = solver.solve(completed_iterations), ACCEPTED
        else:
            search_result, decision = _search_with_fallback(context, solver, completed_iterations)
    return _build_result(context, search_result, decision, has_row_limit)


def refit_classifier(context: SelectionContext, row_indices: np.ndarray) -> FittedClassifier:
    """Fit the classifier on `row_indices`, showing its warnings, and calibrate it."""
    with isolate_fit("default"):
        fitted = context.problem.fit(row_indices)
    return calibrate_classifier(context, fitted)


def calibrate_classifier(context: SelectionContext, fitted: FittedClassifier) -> FittedClassifier:
    """Calibrate the probabilities of `fitted` on the validation set, keeping its predictions."""
    problem = context.problem
    if fitted is problem.baseline and not context.source.improves_baseline_probabilities:
        return fitted
    validation_set = context.objective.validation_set
    calibrator = get_classifier_spec(fitted.model).calibrator
    with isolate_fit():
        return calibration.calibrate_classifier(problem, validation_set, fitted, calibrator)


def estimate_row_effects(context: SelectionContext, row_indices: np.ndarray) -> np.ndarray:
    """Return the score change from adding or removing each training row alone.

    The effect is NaN for the last selected row of a class, and where refitting is too expensive.
    """
    seed = context.config.seed
    with isolate_fit():
        return compute_row_effects(context.problem, context.objective, row_indices, seed)


def resample_objective(context: SelectionContext, seed: int) -> Objective:
    """Return an objective on new validation samples, if the source can generate any."""
    if not context.source.can_resample:
        return context.objective
    rng = np.random.default_rng(np.random.SeedSequence(context.config.seed, spawn_key=[seed]))
    with isolate_fit():
        return _build_objective(context.config, context.problem, context.source, rng)


def get_search_budget(context: SelectionContext) -> SearchBudget:
    """Return the budget of the context's search."""
    return compute_search_budget(context.problem, context.config.search_config, context.source)


def resolve_search_config(context: SelectionContext) -> SearchConfig:
    """Return the search config with its data-dependent defaults filled in."""
    budget = get_search_budget(context)
    resolved_context = replace_search_config(
        context,
        approximation=budget.approximation,
        column_budget=budget.column_budget,
        candidates=budget.candidate_count,
        max_iterations=budget.max_iterations,
    )
    return resolved_context.config.search_config


def replace_classifier_params(
    context: SelectionContext, params: Mapping[str, Any]
) -> SelectionContext:
    """Return a context with other classifier parameters and the same source and objective."""
    classifier = clone(context.problem.estimator).set_params(**params)
    problem = replace(context.problem, estimator=classifier)
    with isolate_fit():
        _ = problem.baseline  # the cached property is fitted here, with warnings suppressed
    estimator = clone(context.config.estimator)
    get_final_estimator(estimator).set_params(**params)
    return replace(context, config=replace(context.config, estimator=estimator), problem=problem)


def replace_search_config(context: SelectionContext, **changes: Any) -> SelectionContext:
    """Return a context with other `SearchConfig` fields and the same source and objective."""
    search_config = copy.replace(context.config.search_config, **changes)
    return replace(context, config=replace(context.config, search_config=search_config))


def _build_problem(
    config: SelectionConfig, data: TrainingData
) -> tuple[FittedPreprocessor, Problem]:
    estimator = clone_deterministic("estimator", config.estimator, config.seed)
    if config.max_leaves is not None:
        limit_leaf_count(get_final_estimator(estimator), config.max_leaves)
    if data.validation_row_count:
        check_validation_labels(*np.split(data.y, [-data.validation_row_count]))
    classes, class_codes = np.unique(data.y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"The labels have only one class, {classes.tolist()}; at least 2 are required."
        )
    check_size(rows=len(class_codes), classes=len(classes))
    reject_precomputed_input("estimator", estimator)
    adapt_to_labels(estimator, classes)
    # Validation rows show the population's class proportions, which the training rows may not.
    population_labels = data.y[-(data.validation_row_count or len(data.y)) :]
    metric = make_metric(config.scoring, classes, config.pos_label, population_labels)
    preprocessing, classifier, X = fit_preprocessor(estimator, data.X, data.y)
    if not sparse.issparse(X):
        check_size(features=X.shape[1], cells=X.shape[0] * X.shape[1])
    problem = Problem(
        estimator=classifier,
        X=X,
        y=class_codes,
        metric=metric,
        sample_weight=data.sample_weight,
        fit_params=data.fit_params,
        protected_classes=_encode_protected_labels(config.protected_labels, classes.tolist()),
        validation_row_count=data.validation_row_count,
    )
    return preprocessing, problem


def _encode_protected_labels(labels: Sequence[Any], classes: list[Any]) -> tuple[int, ...]:
    for label in labels:
        if label not in classes:
            raise InputError(
                f"protect contains {label!r}, which is not a training class; "
                f"the classes are {classes}."
            )
    return tuple(sorted({classes.index(label) for label in labels}))


def _configure_custom_teacher(
    config: SelectionConfig, data: TrainingData, preprocessing: FittedPreprocessor
) -> CustomTeacherConfig | None:
    if config.teacher is None:
        return None
    teacher = clone_deterministic("teacher", config.teacher, config.seed)
    reject_precomputed_input("teacher", teacher)
    return CustomTeacherConfig(
        estimator=teacher,
        X_raw=to_indexable(data.X if data.raw_X is None else data.raw_X),
        preprocess=partial(_preprocess_raw_rows, data.parse_raw, preprocessing),
    )


def _preprocess_raw_rows(
    parse_raw: Callable[[Any], Any] | None, preprocessing: FittedPreprocessor, raw_X: Any
) -> Any:
    return preprocessing.transform(raw_X if parse_raw is None else parse_raw(raw_X))


def _build_objective(
    config: SelectionConfig, problem: Problem, source: ValidationSource, rng: np.random.Generator
) -> Objective:
    build = partial(build_objective, source, problem, rng, recalibrates_leaves=config.calibrate)
    if is_small_budget(problem, resolve_max_rows(problem, config.search_config)):
        # A tiny subset rarely meets the secondary metric's bound, and rarely contains the rows
        # that a synthetic sample was derived from.
        return build(penalty_coefficient=0.0)
    defaults = get_classifier_spec(problem.estimator).search_defaults
    return build(
        far_sample_fraction=defaults.far_sample_fraction,
        margin_reward=defaults.margin_reward,
        change_risk=defaults.change_risk,
    )


def _create_solver(
    context: SelectionContext, executor: Executor, callbacks: Sequence[IterationCallback]
) -> ColumnGenerationSolver:
    search_config = context.config.search_config
    post_search_seconds = POST_SEARCH_FIT_COUNT * context.problem.baseline.fit_seconds
    time_limit = search_config.time_limit or np.inf
    return ColumnGenerationSolver(
        problem=context.problem,
        objective=context.objective,
        validation_source=context.source,
        search_config=search_config,
        seed=context.config.seed,
        executor=executor,
        deadline=time.time() + time_limit - context.setup_seconds - post_search_seconds,
        callbacks=callbacks,
        warm_start_columns=context.warm_start_columns,
    )


def _create_acceptance_test(context: SelectionContext) -> AcceptanceTest:
    if context.config.search_config.simplicity:
        return AlwaysAccept()  # a simpler model needs no evidence of a better score
    return context.source.create_acceptance_test(context.problem, context.objective)


def _search_with_fallback(
    context: SelectionContext,
    solver: ColumnGenerationSolver,
    completed_iterations: Sequence[Iteration],
) -> tuple[SearchResult, AcceptanceDecision]:
    """Run the search between the two checks of the acceptance test."""
    acceptance_test = _create_acceptance_test(context)
    decision = acceptance_test.check_before_search()
    if decision.use_full_dataset:
        return solver.evaluate_full_dataset(), decision
    search_result = solver.solve(completed_iterations)
    row_indices = search_result.best_column.row_indices
    if search_result.objective_gain <= 0 or len(row_indices) == context.problem.n_rows:
        decision = AcceptanceDecision(use_full_dataset=True, reason=NO_IMPROVEMENT_REASON)
        return search_result, decision
    return search_result, acceptance_test.check_after_search(row_indices)


def _build_result(
    context: SelectionContext,
    search_result: SearchResult,
    decision: AcceptanceDecision,
    has_row_limit: bool,
) -> SelectionResult:
    best_column, chosen_columns = search_result.best_column, search_result.chosen_columns
    if decision.use_full_dataset:
        best_column, chosen_columns = search_result.full_column, [search_result.full_column]
    reason = decision.reason
    if reason == NO_IMPROVEMENT_REASON and search_result.timed_out:
        reason = f"{reason} within the time limit"
    fit_failures = search_result.fit_failures + context.source.fit_failures
    if fit_failures:
        message = f"{len(fit_failures)} fits on subsets failed and were not scored."
        warnings.warn(f"{message} First: {fit_failures[0]}", FitFailedWarning, stacklevel=3)
    row_indices = best_column.row_indices.astype(np.intp)
    return SelectionResult(
        row_indices=row_indices,
        history=search_result.history,
        chosen_columns=chosen_columns,
        full_dataset_reason=reason,
        fit_failures=fit_failures,
        row_limit_cost=_estimate_row_limit_cost(context, row_indices) if has_row_limit else None,
    )


def _estimate_row_limit_cost(context: SelectionContext, row_indices: np.ndarray) -> float:
    """Return the baseline's score minus the subset's, on samples that the search has not seen."""
    problem = context.problem
    objective = resample_objective(context, ROW_LIMIT_COST_SEED)
    with isolate_fit():
        baseline_score = objective.compute_metric_score(problem, problem.baseline)
        return baseline_score - objective.compute_metric_score(problem, problem.fit(row_indices))
