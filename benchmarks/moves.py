"""Measure the speedup of incremental move evaluation over scikit-learn's fit and predict.

    python benchmarks/moves.py TABLE...

Both use the same training rows and validation set, and score the predicted classes only.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from protocol import make_split
from records import find_tables

from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.classifiers.refit import RefitEvaluator
from isel_mlflow.classifiers.registry import get_move_evaluator_class
from isel_mlflow.datasets.splitting import make_folds
from isel_mlflow.parallel import Executor, isolate_fit
from isel_mlflow.selection import SelectionConfig, TrainingData, build_selection_context

PRESETS = ("naive_bayes", "logistic_regression", "decision_tree", "nearest_neighbours")
WARMUP_MOVE_COUNT = 5
REFIT_MOVE_COUNT = 40
INCREMENTAL_MOVE_COUNT = 3000
MIN_CLASS_SIZE = 20  # rows of smaller classes are not flipped, so that no class becomes empty
UNSELECTED_ROW_INTERVAL = 4
APPLIED_MOVE_INTERVAL = 4


def measure_move_time_us(
    evaluator: MoveEvaluator, move_count: int, *, terminate_early: bool = False
) -> float:
    """Return the mean microseconds per random single-row move.

    With `terminate_early`, the current value is the acceptance threshold. Otherwise every move is
    evaluated in full, and a fixed fraction is applied.
    """
    value = evaluator.reset(np.arange(len(evaluator.y)) % UNSELECTED_ROW_INTERVAL > 0)
    movable_indices = np.flatnonzero(np.bincount(evaluator.y)[evaluator.y] > MIN_CLASS_SIZE)
    moves = np.random.default_rng(0).choice(movable_indices, (move_count, 1))
    start_time = time.perf_counter()
    for move_index, flipped_indices in enumerate(moves):
        if terminate_early:
            proposed_value = evaluator.evaluate_move(flipped_indices, value)
            is_accepted = proposed_value >= value
        else:
            proposed_value = evaluator.evaluate_move(flipped_indices)
            is_accepted = move_index % APPLIED_MOVE_INTERVAL == 0
        if is_accepted:
            evaluator.apply_move(flipped_indices)
            value = proposed_value
    return 1e6 * (time.perf_counter() - start_time) / move_count


@isolate_fit()
def run_benchmark(path: Path, preset_name: str) -> str:
    """Return the refit time and the two speedups for one table and preset, as text."""
    split = make_split(path, preset_name, seed=0)
    data = TrainingData(split.X, split.y, make_folds(split.y, seed=0))
    context = build_selection_context(SelectionConfig(split.classifier), data, Executor())
    problem, objective = context.problem, replace(context.objective, penalties=())
    pool_indices = np.arange(problem.n_rows)
    evaluator = get_move_evaluator_class(problem)(problem, objective, pool_indices)
    measure_move_time_us(evaluator, WARMUP_MOVE_COUNT)
    refit_evaluator = RefitEvaluator(problem, objective, pool_indices)
    refit_us = measure_move_time_us(refit_evaluator, REFIT_MOVE_COUNT)
    full_us = measure_move_time_us(evaluator, INCREMENTAL_MOVE_COUNT)
    early_us = measure_move_time_us(evaluator, INCREMENTAL_MOVE_COUNT, terminate_early=True)
    return (
        f"refit {refit_us:6.0f} µs; speedup {refit_us / full_us:4.0f}, "
        f"{refit_us / early_us:4.0f} with early termination"
    )


if __name__ == "__main__":
    for path in find_tables([Path(argument) for argument in sys.argv[1:]]):
        for preset_name in PRESETS:
            print(f"{path.stem:12} {preset_name:20} {run_benchmark(path, preset_name)}")
