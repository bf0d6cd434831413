"""Heuristics for the initial columns, which should be both diverse and accurate."""

import numpy as np

from isel_mlflow.column_generation.candidate_pool import MIN_COLUMN_ROWS_PER_CLASS, CandidatePool
from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.deadline import Deadline
from isel_mlflow.column_generation.local_search.base import LocalSearch
from isel_mlflow.column_generation.local_search.runner import LocalSearchRunner
from isel_mlflow.column_generation.local_search.stepwise import (
    BackwardElimination,
    StepwiseSelection,
)
from isel_mlflow.column_generation.medoids import find_medoids
from isel_mlflow.column_generation.seeding import draw_seed
from isel_mlflow.utils.indexing import draw_stratified_sample

CLEAN_LABEL_ODDS = 1.0  # above this, a row's own label is the most probable one
LABEL_ODDS_THRESHOLDS = (CLEAN_LABEL_ODDS, 0.5, 1.6, 0.25)
REBALANCING_EXPONENTS = (0.25, 0.5, 0.75, 1)

RANDOM_COLUMN_COUNT = 4
UNREFINED_RANDOM_COLUMN_COUNT = 8
MAX_RANDOM_FRACTION = 0.7
MIN_RANDOM_FRACTION = 1 / 8
SMALLEST_RANDOM_COLUMN_MAX_ROWS = 400

# For each medoid column: its fraction of the budget, and the exponent of the class sizes by which
# that is divided. Some classifiers prefer balanced classes, and others the true proportions.
MEDOID_ALLOCATIONS = ((1, 0.7), (1, 0.0), (0.5, 0.5))
SMALL_BUDGET_STRIDE = 3  # with a small budget, the sampled columns all resemble random ones

MAX_GREEDY_ROWS = 2000
GREEDY_EFFORT_DIVISOR = 25  # with refinement, the greedy searches get 1 in this many moves
GREEDY_TIME_DIVISOR = 2  # the rest of the time is reserved for pricing
MIN_UNREFINED_GREEDY_SEARCHES = 3
MAX_GREEDY_SEARCHES = 150
MIN_GREEDY_MOVES = 2
RELAXED_TOLERANCE = 0.1


def build_sampled_columns(
    pool: CandidatePool, rng: np.random.Generator, *, refine: bool, is_small_budget: bool
) -> list[Column]:
    """Return the unevaluated initial columns that need no fit of the classifier."""
    columns = _build_filtered_columns(pool, rng)
    if pool.problem.metric.name != "accuracy":
        columns += _build_rebalanced_columns(pool, rng)
    random_column_count = RANDOM_COLUMN_COUNT if refine else UNREFINED_RANDOM_COLUMN_COUNT
    columns += _build_random_columns(pool, random_column_count, rng)
    if is_small_budget:
        return _build_medoid_columns(pool, rng) + columns[::SMALL_BUDGET_STRIDE]
    return columns


def build_greedy_columns(
    pool: CandidatePool,
    runner: LocalSearchRunner,
    deadline: Deadline,
    rng: np.random.Generator,
    *,
    refine: bool,
) -> list[Column]:
    """Return the unevaluated initial columns from stepwise selection and backward elimination."""
    if deadline.is_expired():
        return []
    searches = _create_greedy_searches(pool, runner, deadline, rng, refine)
    return [
        _build_feasible_column(pool, pool.find_pool_indices(column.row_indices), column.origin, rng)
        for column in runner.run_searches(searches)
    ]


def _build_feasible_column(
    pool: CandidatePool, pool_indices: np.ndarray, origin: str, rng: np.random.Generator
) -> Column:
    return Column(pool.subsample_column(pool_indices, rng), origin)


def _find_clean_rows(pool: CandidatePool) -> np.ndarray:
    """Return the mask of the rows whose label is probably correct."""
    if pool.label_odds is None:
        return np.ones(len(pool), bool)
    return pool.label_odds > CLEAN_LABEL_ODDS


def _build_filtered_columns(pool: CandidatePool, rng: np.random.Generator) -> list[Column]:
    """Exclude the rows whose label odds are low."""
    if pool.label_odds is None:
        return []
    return [
        _build_feasible_column(pool, np.flatnonzero(pool.label_odds > threshold), "filtered", rng)
        for threshold in LABEL_ODDS_THRESHOLDS
    ]


def _build_rebalanced_columns(pool: CandidatePool, rng: np.random.Generator) -> list[Column]:
    """Undersample the larger classes; an exponent of 1 reduces them to the median class size."""
    class_counts = np.bincount(pool.y)
    median_count = np.quantile(class_counts[class_counts > 0], 0.5, method="lower")
    columns = []
    for exponent in REBALANCING_EXPONENTS:
        inclusion_probabilities = (median_count / class_counts[pool.y]) ** exponent
        pool_indices = np.flatnonzero(rng.random(len(pool)) < inclusion_probabilities)
        columns.append(_build_feasible_column(pool, pool_indices, "rebalanced", rng))
    return columns


def _build_random_columns(
    pool: CandidatePool, column_count: int, rng: np.random.Generator
) -> list[Column]:
    """Sample the clean rows, at geometrically decreasing sizes."""
    clean_indices = np.flatnonzero(_find_clean_rows(pool))
    max_size = min(pool.column_budget, MAX_RANDOM_FRACTION * len(pool))
    min_size = min(
        pool.column_budget, MIN_RANDOM_FRACTION * len(pool), SMALLEST_RANDOM_COLUMN_MAX_ROWS
    )
    return [
        Column(pool.subsample_column(clean_indices, rng, int(size)), "random")
        for size in np.geomspace(max_size, min_size, column_count)
    ]


def _build_medoid_columns(pool: CandidatePool, rng: np.random.Generator) -> list[Column]:
    """Select class-wise medoids of the clean, unprotected rows."""
    eligible_indices = np.flatnonzero(_find_clean_rows(pool) & ~pool.protected_mask)
    if not len(eligible_indices):
        return []
    capacity = pool.column_budget - int(pool.protected_mask.sum())
    embeddings, y = pool.embeddings[eligible_indices], pool.y[eligible_indices]
    class_counts = np.bincount(y)
    columns = []
    for fraction, exponent in MEDOID_ALLOCATIONS:
        class_weights = (class_counts > 0) * class_counts**exponent
        medoid_counts = np.maximum(1, fraction * capacity * class_weights // class_weights.sum())
        pool_indices = eligible_indices[find_medoids(embeddings, y, medoid_counts, rng)]
        columns.append(_build_feasible_column(pool, pool_indices, "medoids", rng))
    return columns


def _create_greedy_searches(
    pool: CandidatePool,
    runner: LocalSearchRunner,
    deadline: Deadline,
    rng: np.random.Generator,
    refine: bool,
) -> list[LocalSearch]:
    row_count = min(len(pool), MAX_GREEDY_ROWS)
    if refine:
        total_moves = runner.compute_move_count(row_count, GREEDY_EFFORT_DIVISOR)
        min_search_count = 0
    else:  # no other local search runs, so these get all the moves
        total_moves = runner.compute_move_count(row_count)
        min_search_count = MIN_UNREFINED_GREEDY_SEARCHES
    search_count = int(np.clip(total_moves // row_count, min_search_count, MAX_GREEDY_SEARCHES))
    variants = [
        (StepwiseSelection, 0.0),
        (BackwardElimination, 0.0),
        (BackwardElimination, RELAXED_TOLERANCE * pool.problem.metric.scale),
    ]
    time_slot_count = GREEDY_TIME_DIVISOR * search_count
    searches: list[LocalSearch] = []
    for index in range(search_count):
        search_class, tolerance = variants[index % len(variants)]
        pool_indices = draw_stratified_sample(pool.y, row_count, rng, MIN_COLUMN_ROWS_PER_CLASS)
        search = search_class(
            row_indices=pool.row_indices[pool_indices],
            column_budget=pool.column_budget,
            move_count=max(MIN_GREEDY_MOVES, total_moves // search_count),
            seed=draw_seed(rng),
            deadline=deadline.compute_task_deadline(row_count, index, time_slot_count),
            tolerance=tolerance,
        )
        searches.append(search)
    return searches
