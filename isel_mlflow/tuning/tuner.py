"""The tuning loop: Optuna suggests parameters, and a shortened search evaluates each suggestion.

All trials share one validation source. A search overfits its own validation samples, so every
trial is scored on the same resampled validation set.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import optuna
import pandas as pd
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from isel_mlflow.parallel import Executor, isolate_fit
from isel_mlflow.selection import SelectionContext, resample_objective
from isel_mlflow.tuning.cost import estimate_tuning_seconds
from isel_mlflow.tuning.optuna_adapter import build_in_memory_study, suppress_optuna_output
from isel_mlflow.tuning.search_space import SearchSpace
from isel_mlflow.tuning.trial import (
    TrialResult,
    build_trial_context,
    get_trial_columns,
    run_trial,
)

# Trials in a batch are suggested from the same history. It is fixed so that `n_jobs` has no effect.
BATCH_SIZE = 4
SCORE_TOLERANCE = 0.0005  # in units of the metric's scale; closer scores are a tie


@dataclass(frozen=True)
class TuningResult:
    """A finished study.

    Attributes
    ----------
    trials : list of TrialResult
        Trial 0 has the default parameters.
    tuned_context : SelectionContext
        The original context, with the parameters of `best_trial` and its columns as a warm start.
    """

    search_space: SearchSpace
    trials: list[TrialResult]
    best_trial: TrialResult
    tuned_context: SelectionContext

    def build_trials_table(self) -> pd.DataFrame:
        """Return one record for each trial."""
        table = pd.DataFrame(
            {
                "trial": trial.number,
                "state": "failed" if trial.error else "complete",
                **trial.params,
                "score": trial.score,
                "rows_kept": trial.selected_row_count,
                "refused_score": trial.rejected_subset_score,
                "refused_rows": trial.rejected_subset_row_count,
                "seconds": trial.elapsed_seconds,
                "default": trial.number == 0,
                "chosen": trial is self.best_trial,
                "error": trial.error,
            }
            for trial in self.trials
        )
        return table.astype(
            {"score": float, "refused_score": float, "rows_kept": "Int64", "refused_rows": "Int64"}
        )

    def compute_parameter_importances(self) -> dict[str, float]:
        """Return each parameter's importance, or an empty dict if the scores do not vary."""
        distinct_scores = {trial.score for trial in self.trials if not trial.error}
        if len(distinct_scores) <= 1:
            return {}
        with suppress_optuna_output():
            study = build_in_memory_study(self.search_space, self.trials)
            return optuna.importance.get_param_importances(study)


def tune_selection(
    context: SelectionContext,
    search_space: SearchSpace,
    trial_count: int,
    executor: Executor,
    *,
    completed_trials: Sequence[TrialResult] = (),
    callback: Callable[[TrialResult], None] | None = None,
) -> TuningResult:
    """Run a study. Its trials depend only on the seed, even if it is interrupted and resumed.

    Parameters
    ----------
    trial_count : int
        Includes failed trials. An empty search space gets a single trial.
    completed_trials : sequence of TrialResult
        The first trials of an interrupted run of the same study.
    callback : callable, optional
        Called with each new trial when it has finished.
    """
    if not search_space.distributions:
        trial_count = 1
    trials = list(completed_trials[:trial_count])
    seed = context.config.seed
    scoring_objective = resample_objective(context, seed + 1)
    with isolate_fit():
        trial_context = build_trial_context(context)
    executor.broadcast(trial_context, scoring_objective)
    executor.start_pool_if_beneficial(
        estimate_tuning_seconds(trial_count - len(trials), context.config.search_config.effort)
    )
    while len(trials) < trial_count:
        batch_start = len(trials) - len(trials) % BATCH_SIZE
        stop = min(trial_count, batch_start + BATCH_SIZE)
        tasks = []
        for number in range(len(trials), stop):
            params = _suggest_params(search_space, trials[:batch_start], number, seed)
            tasks.append((trial_context, scoring_objective, search_space, number, params))
        with closing(executor.iterate_results(run_trial, tasks)) as new_trials:
            for trial in new_trials:
                trials.append(trial)
                if callback:
                    callback(trial)

    best_trial = choose_best_trial(trials, SCORE_TOLERANCE * context.problem.metric.scale)
    # The best score may be due to the search's randomness, so the full search starts from its rows.
    with isolate_fit():
        warm_start_columns = get_trial_columns(trial_context, search_space, best_trial)
    tuned_context = search_space.apply_params(context, best_trial.params)
    tuned_context = replace(tuned_context, warm_start_columns=warm_start_columns)
    return TuningResult(search_space, trials, best_trial, tuned_context)


def choose_best_trial(trials: Sequence[TrialResult], tolerance: float) -> TrialResult:
    """Return the trial with the smallest budget among those within `tolerance` of the best score.

    Trial 0, which has the default parameters, wins a tie and is returned if every trial failed.
    """
    scores = {trial.number: trial.score for trial in trials if trial.score is not None}
    if not scores:
        return trials[0]
    threshold = max(scores.values()) - tolerance
    tied_trials = [trial for trial in trials if scores.get(trial.number, -np.inf) >= threshold]

    def get_sort_key(trial: TrialResult) -> tuple[int, bool, float]:
        # A union of columns, or the full dataset, can exceed `column_budget`.
        effective_budget = max(trial.params["column_budget"], trial.selected_row_count or 0)
        return effective_budget, trial.number != 0, -scores[trial.number]

    return min(tied_trials, key=get_sort_key)


def _suggest_params(
    search_space: SearchSpace, previous_trials: Sequence[TrialResult], number: int, seed: int
) -> dict[str, Any]:
    # A new sampler for each trial has no state that an interruption could lose.
    sampler_seed = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
    with suppress_optuna_output():
        sampler = optuna.samplers.TPESampler(seed=sampler_seed, n_startup_trials=BATCH_SIZE)
        study = build_in_memory_study(search_space, previous_trials, sampler)
        if number < len(search_space.enqueued_trials):
            regularisation = _get_best_regularisation(search_space, previous_trials)
            study.enqueue_trial(regularisation | search_space.enqueued_trials[number])
        distributions = _narrow_distributions(search_space, previous_trials)
        return search_space.default_params | study.ask(distributions).params


def _get_best_regularisation(
    search_space: SearchSpace, previous_trials: Sequence[TrialResult]
) -> dict[str, Any]:
    """Return the value that stays fixed across the budget grid, to isolate the budget's effect."""
    name = search_space.regularisation_parameter
    if name is None or not previous_trials:
        return {}
    return {name: choose_best_trial(previous_trials, tolerance=0).params[name]}


def _narrow_distributions(
    search_space: SearchSpace, previous_trials: Sequence[TrialResult]
) -> dict[str, BaseDistribution]:
    """Bracket each numeric parameter's best value; with few trials, TPE would explore too far."""
    distributions = dict(search_space.distributions)
    if not previous_trials:
        return distributions
    best_params = choose_best_trial(previous_trials, tolerance=0).params
    for name, distribution in search_space.distributions.items():
        if isinstance(distribution, IntDistribution | FloatDistribution):
            values = [trial.params[name] for trial in previous_trials]
            lower_values = [value for value in values if value < best_params[name]]
            higher_values = [value for value in values if value > best_params[name]]
            low: Any = max(lower_values, default=distribution.low)
            high: Any = min(higher_values, default=distribution.high)
            distributions[name] = type(distribution)(low, high, log=distribution.log)
    return distributions
