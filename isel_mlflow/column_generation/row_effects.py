"""Row effects: the change in the objective value if a single row were added or dropped."""

import numpy as np

from isel_mlflow.classifiers.registry import get_move_evaluator_class
from isel_mlflow.objective.objective import Objective
from isel_mlflow.problem import Problem

# Above these nominal costs, only a random sample of the rows is measured. The estimate for an
# incremental move assumes early termination, which does not apply here.
MAX_INCREMENTAL_COST_US = 2e6
MAX_REFIT_COST_US = 6e6
MAX_SAMPLE_SIZE = 10_000
MIN_SAMPLE_SIZE = 20  # a smaller sample is uninformative, so nothing is measured


def compute_row_effects(
    problem: Problem, objective: Objective, selected_indices: np.ndarray, seed: int
) -> np.ndarray:
    """Return the effect of dropping each selected row, and of adding each other training row.

    It is NaN for a class's only selected row, for a failed fit, and for a row outside the sample.
    """
    effects = np.full(problem.n_rows, np.nan)
    evaluator_class = get_move_evaluator_class(problem)
    move_cost_us = evaluator_class.estimate_move_cost_us(
        problem, len(selected_indices), objective.validation_set.sample_count
    )
    max_cost_us = MAX_INCREMENTAL_COST_US if evaluator_class.is_incremental else MAX_REFIT_COST_US
    sample_size = min(int(max_cost_us / move_cost_us), MAX_SAMPLE_SIZE)
    if sample_size < min(MIN_SAMPLE_SIZE, problem.n_rows):
        return effects
    sampled_indices = np.random.default_rng(seed).permutation(problem.n_rows)[:sample_size]
    row_indices = np.union1d(selected_indices, sampled_indices)
    evaluator = evaluator_class(problem, objective, row_indices)
    current_value = evaluator.reset(np.isin(row_indices, selected_indices, assume_unique=True))
    class_counts = np.bincount(problem.y[selected_indices], minlength=problem.n_classes)
    is_last_of_class = evaluator.selected_mask & (class_counts[evaluator.y] == 1)
    for index in np.searchsorted(row_indices, sampled_indices):
        if not is_last_of_class[index]:
            effects[row_indices[index]] = evaluator.evaluate_move(np.array([index])) - current_value
    effects[~np.isfinite(effects)] = np.nan
    return effects
