"""The size of a search. It depends on shapes and options, never on timing, so results repeat."""

from dataclasses import dataclass

import numpy as np

from isel_mlflow.classifiers.leaf_limit import get_max_leaf_count
from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.classifiers.registry import get_classifier_spec, get_move_evaluator_class
from isel_mlflow.classifiers.spec import ClassifierSpec, SearchDefaults
from isel_mlflow.column_generation.approximation_choice import (
    TARGET_TREE,
    get_applicable_approximations,
    resolve_approximation,
)
from isel_mlflow.column_generation.row_limits import (
    is_small_budget,
    resolve_column_budget,
    resolve_max_rows,
)
from isel_mlflow.config import SearchConfig
from isel_mlflow.objective.sources.base import ValidationSource
from isel_mlflow.objective.sources.distillation import MAX_SYNTHETIC_SAMPLES
from isel_mlflow.problem import Problem

# The cost of local search grows with the square root of the row count, between these bounds.
BASE_ROW_COUNT = 1000
BASE_COST_US = 2.5e6
MAX_ROW_COUNT_RATIO = 16
MIN_EFFECTIVE_ROW_COUNT = 200  # a smaller dataset gets as many moves as one of this size

# With a small `max_rows`, additional moves still improve the result.
ROW_LIMIT_INCREMENTAL_COST_US = 2e6
ROW_LIMIT_REFIT_COST_US = 14e6
ROW_LIMIT_MOVE_MULTIPLIER = 3
REDUCED_EFFORT_FRACTION = 0.5

MIN_SURROGATE_SAMPLES = 5000
SURROGATE_SAMPLES_PER_ROW = 15
INITIAL_ROWS_PER_CLASS = 30
INITIAL_ROWS_PER_FEATURE = 2

INCREMENTAL_MOVES_PER_REFIT = 200
TYPICAL_REFINEMENT_COUNT = 16
EXPENSIVE_FIT_MAX_CANDIDATES = 2
EXPENSIVE_FIT_MAX_ITERATIONS = 2
ROWS_PER_UNIT_HAMMING_DISTANCE = 200
GUIDED_SWAP_CANDIDATES = 1
GUIDED_SWAP_ITERATIONS = 2
TARGET_TREE_CANDIDATES = 4
TARGET_TREE_ITERATIONS = 1
TARGET_TREE_COST_FRACTION = 0.4  # it reaches a better objective in fewer moves
SMALL_TREE_COST_FRACTION = 0.14  # a small target tree is found and taught sooner
MAX_SMALL_TREE_LEAVES = 16
MIN_LARGE_TABLE_ROWS = 4000
LARGE_TABLE_TARGET_TREES = 8
PUBLISHED_CANDIDATES = 10
PUBLISHED_ITERATIONS = 20


@dataclass(frozen=True, kw_only=True)
class SearchBudget:
    """The limits of one search, with every default resolved.

    Attributes
    ----------
    approximations : tuple of str
        The values of `approximation` that apply to the problem.
    max_rows : int
        The maximum size of the final selection.
    min_rows, column_budget : int
        The minimum size that the classifier can be fitted on, and the maximum size G of a column.
    is_small_budget : bool
        Whether `column_budget` excludes most rows, so that each selected row matters.
    max_initial_rows : int
        The maximum size of a subset that is derived from initial columns and then refined.
    candidate_count : int
        The number of columns that are proposed in each iteration.
    estimated_cost_us : float
        The total cost of all local search moves, in nominal microseconds.
    surrogate_sample_count : int or None
        The number of validation samples that local search uses, or None for all.
    min_hamming_distance : int
        A priced column is evaluated only at this distance or more from every existing column.
    min_iteration_gain : float or None
        The gain in the best objective value below which the search has stalled.
    """

    evaluator_class: type[MoveEvaluator]
    classifier_spec: ClassifierSpec
    approximation: str
    approximations: tuple[str, ...]
    max_rows: int
    min_rows: int
    column_budget: int
    is_small_budget: bool
    max_initial_rows: int
    candidate_count: int
    max_iterations: int
    estimated_cost_us: float
    max_moves: int
    surrogate_sample_count: int | None
    min_hamming_distance: int
    min_iteration_gain: float | None

    @property
    def is_incremental(self) -> bool:
        """Whether moves are evaluated incrementally, without a refit."""
        return self.evaluator_class.is_incremental


def compute_search_budget(
    problem: Problem, search_config: SearchConfig, validation_source: ValidationSource
) -> SearchBudget:
    """Resolve `search_config` against the problem's shape and the classifier's defaults."""
    spec = get_classifier_spec(problem.estimator)
    defaults = spec.search_defaults
    evaluator_class = get_move_evaluator_class(problem)
    is_incremental = evaluator_class.is_incremental
    max_rows = resolve_max_rows(problem, search_config)
    column_budget = resolve_column_budget(problem, search_config)

    is_small = validation_source.estimates_generalization and is_small_budget(
        problem, column_budget
    )
    has_small_row_limit = is_small and max_rows < problem.n_rows
    uses_guided_swaps = is_small and not is_incremental
    reduces_effort = (
        has_small_row_limit and is_incremental and defaults.reduce_effort_under_row_limit
    )
    cost_us, max_moves = _compute_base_effort(
        problem, defaults, is_incremental, has_small_row_limit
    )
    effort = search_config.effort
    if search_config.refine and is_incremental and not is_small:
        effort *= defaults.effort_scale
    cost_us *= effort * (REDUCED_EFFORT_FRACTION if reduces_effort else 1)

    approximation = resolve_approximation(
        problem, search_config, validation_source, uses_guided_swaps
    )
    candidate_count, max_iterations = defaults.candidate_count, defaults.iteration_count
    min_hamming_distance = 1
    typical_row_count = min(column_budget, defaults.max_initial_rows)
    if approximation == TARGET_TREE:
        candidate_count, cost_fraction = _get_target_tree_effort(problem, is_incremental, is_small)
        max_iterations = TARGET_TREE_ITERATIONS
        cost_us *= cost_fraction
    elif not search_config.refine:
        candidate_count, max_iterations = PUBLISHED_CANDIDATES, PUBLISHED_ITERATIONS
    elif uses_guided_swaps:
        candidate_count, max_iterations = GUIDED_SWAP_CANDIDATES, GUIDED_SWAP_ITERATIONS
    elif _is_fit_expensive(problem, evaluator_class, typical_row_count, cost_us):
        candidate_count = min(candidate_count, EXPENSIVE_FIT_MAX_CANDIDATES)
        max_iterations = min(max_iterations, EXPENSIVE_FIT_MAX_ITERATIONS)
        if not is_incremental:
            min_hamming_distance += problem.n_rows // ROWS_PER_UNIT_HAMMING_DISTANCE
    if search_config.max_iterations is not None:
        max_iterations = search_config.max_iterations

    surrogate_sample_count = None
    if uses_guided_swaps or reduces_effort:
        surrogate_sample_count = max(
            MIN_SURROGATE_SAMPLES, SURROGATE_SAMPLES_PER_ROW * column_budget
        )
    return SearchBudget(
        evaluator_class=evaluator_class,
        classifier_spec=spec,
        approximation=approximation,
        approximations=get_applicable_approximations(problem),
        max_rows=max_rows,
        min_rows=spec.get_min_row_count(problem.estimator),
        column_budget=column_budget,
        is_small_budget=is_small,
        max_initial_rows=_compute_max_initial_rows(problem, defaults),
        candidate_count=search_config.candidates or candidate_count,
        max_iterations=max_iterations,
        estimated_cost_us=cost_us,
        max_moves=int(effort * max_moves),
        surrogate_sample_count=surrogate_sample_count,
        min_hamming_distance=min_hamming_distance,
        min_iteration_gain=None if is_small else _scale_min_gain(problem, search_config, defaults),
    )


def _get_target_tree_effort(
    problem: Problem, is_incremental: bool, has_small_budget: bool
) -> tuple[int, float]:
    """Return the number of target trees, and their fraction of the usual cost of a search."""
    is_small_tree = get_max_leaf_count(problem.estimator) <= MAX_SMALL_TREE_LEAVES
    if has_small_budget or not is_incremental or not is_small_tree:
        return TARGET_TREE_CANDIDATES, TARGET_TREE_COST_FRACTION
    if problem.n_rows < MIN_LARGE_TABLE_ROWS:
        return TARGET_TREE_CANDIDATES, SMALL_TREE_COST_FRACTION
    # The budget is larger, and more trees gain more from it than longer searches do.
    return LARGE_TABLE_TARGET_TREES, SMALL_TREE_COST_FRACTION


def _scale_min_gain(
    problem: Problem, search_config: SearchConfig, defaults: SearchDefaults
) -> float | None:
    """Return `min_iteration_gain` in units of the metric. A higher `effort` lowers it."""
    if defaults.min_iteration_gain is None or not search_config.refine:
        return None
    return defaults.min_iteration_gain * problem.metric.scale / max(1, search_config.effort)


def _compute_base_effort(
    problem: Problem, defaults: SearchDefaults, is_incremental: bool, has_small_row_limit: bool
) -> tuple[float, int]:
    """Return the cost in nominal microseconds and the maximum move count, for `effort=1`."""
    row_count_ratio = float(np.clip(problem.n_rows / BASE_ROW_COUNT, 1, MAX_ROW_COUNT_RATIO))
    cost_us = BASE_COST_US * row_count_ratio**0.5
    max_moves = defaults.moves_per_row * max(problem.n_rows, MIN_EFFECTIVE_ROW_COUNT)
    if has_small_row_limit:
        cost_us += ROW_LIMIT_INCREMENTAL_COST_US if is_incremental else ROW_LIMIT_REFIT_COST_US
        max_moves *= ROW_LIMIT_MOVE_MULTIPLIER
    return cost_us, max_moves


def _is_fit_expensive(
    problem: Problem, evaluator_class: type[MoveEvaluator], row_count: int, total_cost_us: float
) -> bool:
    """Return True if one refit costs more than one refinement's share of `total_cost_us`."""
    if evaluator_class.is_incremental:
        move_cost_us = evaluator_class.estimate_move_cost_us(problem, row_count, 0)
        fit_cost_us = INCREMENTAL_MOVES_PER_REFIT * move_cost_us
    else:
        fit_cost_us = evaluator_class.estimate_move_cost_us(
            problem, row_count, MAX_SYNTHETIC_SAMPLES
        )
    return fit_cost_us * TYPICAL_REFINEMENT_COUNT > total_cost_us


def _compute_max_initial_rows(problem: Problem, defaults: SearchDefaults) -> int:
    return max(
        defaults.max_initial_rows,
        INITIAL_ROWS_PER_CLASS * problem.n_classes,
        INITIAL_ROWS_PER_FEATURE * problem.X.shape[1],
    )
