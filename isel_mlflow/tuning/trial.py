"""One tuning trial: a shortened search, scored on validation samples that it has not seen."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.history import flatten_history, rank_columns
from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.exceptions import format_error
from isel_mlflow.objective.objective import Objective
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import Problem
from isel_mlflow.selection import (
    SelectionContext,
    get_search_budget,
    replace_search_config,
    run_selection,
)
from isel_mlflow.tuning.search_space import SearchSpace

TRIAL_EFFORT_FRACTION = 0.125  # of a full search
MAX_TRIAL_VALIDATION_SAMPLES = 4000  # a trial has too few moves to benefit from more


@dataclass(frozen=True)
class TrialResult:
    """A finished trial. If it failed, `error` is set and the scores and row counts are None.

    Attributes
    ----------
    params : dict
        The search options and the regularisation parameter.
    start_time : float
        As from `time.time()`.
    score : float or None
        The objective value on resampled validation samples.
    rejected_subset_score, rejected_subset_row_count : float or None, int or None
        If all rows scored best, the score and size of the best subset, as `max_rows` would select.
    columns : list of ndarray or None
        The row indices of the best subset's columns. They are not stored with a study.
    """

    number: int
    params: dict[str, Any]
    start_time: float
    elapsed_seconds: float
    score: float | None = None
    selected_row_count: int | None = None
    rejected_subset_score: float | None = None
    rejected_subset_row_count: int | None = None
    error: str | None = None
    columns: list[np.ndarray] | None = field(default=None, compare=False, repr=False)


class _SubsetScore(NamedTuple):
    score: float
    row_count: int


def build_trial_context(context: SelectionContext) -> SelectionContext:
    """Shorten a search: fewer moves and samples, and at most one iteration with one candidate."""
    search_config = context.config.search_config
    time_limit = search_config.time_limit
    if time_limit is not None:
        # The limit includes the setup time, which a trial does not spend again.
        search_seconds = max(0.0, time_limit - context.setup_seconds)
        time_limit = context.setup_seconds + TRIAL_EFFORT_FRACTION * search_seconds
    trial_context = replace_search_config(
        context,
        effort=TRIAL_EFFORT_FRACTION * search_config.effort,
        max_iterations=min(1, get_search_budget(context).max_iterations),
        candidates=1,
        time_limit=time_limit,
    )
    objective = context.objective.subsample(MAX_TRIAL_VALIDATION_SAMPLES)
    return replace(trial_context, objective=objective.with_baseline_bound(context.problem))


def run_trial(
    trial_context: SelectionContext,
    scoring_objective: Objective,
    search_space: SearchSpace,
    number: int,
    params: dict[str, Any],
) -> TrialResult:
    """Search with `params`, and score the result. An exception gives a failed trial."""
    start_time = time.time()
    fields: Mapping[str, Any]
    try:
        context = search_space.apply_params(trial_context, params)
        fields = _search_and_score(context, scoring_objective)
    except Exception as error:
        fields = {"error": format_error(error)}
    return TrialResult(number, params, start_time, time.time() - start_time, **fields)


def get_trial_columns(
    trial_context: SelectionContext, search_space: SearchSpace, trial: TrialResult
) -> list[np.ndarray]:
    """Return the row indices of a trial's columns, repeating its search if it is a stored trial.

    The list is empty if the trial failed or all rows scored best.
    """
    if trial.error or trial.selected_row_count == trial_context.problem.n_rows:
        return []
    if trial.columns is not None:
        return trial.columns
    result = run_selection(search_space.apply_params(trial_context, trial.params), Executor())
    return [column.row_indices for column in _get_best_subset_columns(result)]


def _get_best_subset_columns(result: SelectionResult) -> list[Column]:
    """Ignore the acceptance test: that it rejects a short search says little about a full one."""
    if not result.full_dataset_reason:
        return result.chosen_columns
    row_count = len(result.row_indices)
    subsets = [column for column in flatten_history(result.history) if column.row_count < row_count]
    return rank_columns(subsets)[:1]


def _search_and_score(context: SelectionContext, scoring_objective: Objective) -> dict[str, Any]:
    """Return the score, row count and column fields of a `TrialResult`."""
    result = run_selection(context, Executor())
    subset_columns = _get_best_subset_columns(result)
    best = _score_union(context.problem, scoring_objective, result.chosen_columns)
    fields: dict[str, Any] = {"columns": [column.row_indices for column in subset_columns]}
    if result.full_dataset_reason and subset_columns:
        subset = _score_union(context.problem, scoring_objective, subset_columns)
        if subset.score > best.score:
            best = subset
        else:
            fields["rejected_subset_score"] = subset.score
            fields["rejected_subset_row_count"] = subset.row_count
    return fields | {"score": best.score, "selected_row_count": best.row_count}


def _score_union(problem: Problem, objective: Objective, columns: list[Column]) -> _SubsetScore:
    row_indices = np.unique(np.concatenate([column.row_indices for column in columns]))
    score = float(objective.compute_unpenalized_score(problem, problem.fit(row_indices)))
    if not np.isfinite(score):
        raise ValueError(f"metric {problem.metric.name} is undefined for this trial; got {score}")
    complexity_penalty = max(
        column.unpenalized_score - column.objective_value for column in columns
    )
    return _SubsetScore(score - complexity_penalty, len(row_indices))
