"""Evaluation of columns by fitting the real estimator."""

import time
from collections.abc import Sequence
from itertools import batched

import numpy as np

from isel_mlflow.classifiers.registry import get_classifier_spec, get_move_evaluator_class
from isel_mlflow.column_generation.approximations import compute_information_score
from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.deadline import Deadline
from isel_mlflow.exceptions import format_error
from isel_mlflow.objective.objective import Objective
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import FittedClassifier, Problem
from isel_mlflow.utils.indexing import get_evenly_spaced_indices, take_rows

PROBABILITY_CHECK_ROWS = 50
PROBABILITY_SUM_TOLERANCE = 0.1
MAX_INFORMATION_ROWS = 20_000


class ColumnEvaluator:
    """Computes the objective values of columns, within the time limit.

    Attributes
    ----------
    full_column : Column
        The column of all training rows, which is evaluated on construction.
    deadline : Deadline
        Its cost model is calibrated on `full_column`.
    objective_offset : float
        Added to each objective value in the master problem, which ignores negative columns.
    fit_failures : list of str
        The error message of each failed fit is appended here.
    """

    def __init__(
        self,
        problem: Problem,
        objective: Objective,
        executor: Executor,
        *,
        deadline_timestamp: float,
        computes_information: bool,
    ) -> None:
        self.problem = problem
        self.objective = objective
        self.executor = executor
        self.computes_information = computes_information
        self.fit_failures: list[str] = []
        # The estimators that have an incremental evaluator are known to use no global state.
        self._is_thread_safe = get_move_evaluator_class(problem).is_incremental
        all_indices = np.arange(problem.n_rows, dtype=np.int32)
        self.full_column = self.evaluate_required_column(Column(all_indices, "all"))
        self.deadline = Deadline(
            timestamp=deadline_timestamp,
            fit_seconds_per_row=problem.baseline.fit_seconds / problem.n_rows,
            scoring_seconds=self.full_column.elapsed_seconds,
            worker_count=executor.worker_count,
        )
        self.objective_offset = 0.0
        if self.full_column.objective_value <= 0:
            self.objective_offset = problem.metric.scale - 2 * self.full_column.objective_value

    def evaluate_required_column(self, column: Column) -> Column:
        """Evaluate `column` regardless of the deadline; a failed fit raises its exception."""
        return _evaluate_column(self.problem, self.objective, column, self.computes_information)

    def evaluate_columns(self, columns: Sequence[Column]) -> list[Column]:
        """Return `columns` in order; one skipped for lack of time has no score and no error."""
        results = list(columns)
        deadline = self.deadline
        batch_size = deadline.worker_count if deadline.has_time_limit else max(1, len(columns))
        for batch in batched(range(len(columns)), batch_size, strict=False):
            indices = [index for index in batch if deadline.has_time_for(columns[index].row_count)]
            tasks = [
                (self.problem, self.objective, columns[index], self.computes_information)
                for index in indices
            ]
            evaluated_columns = self.executor.map(
                _try_evaluate_column, tasks, use_threads=self._is_thread_safe
            )
            for index, column in zip(indices, evaluated_columns, strict=True):
                results[index] = column
        self.fit_failures.extend(column.error for column in results if column.error)
        return results

    def evaluate_new_columns(
        self,
        proposed_columns: Sequence[Column],
        existing_columns: Sequence[Column],
        column_budget: int,
        min_hamming_distance: int = 1,
    ) -> list[Column]:
        """Evaluate the proposals that duplicate no feasible column; omit any that time out."""
        seen_columns = [column for column in existing_columns if column.row_count <= column_budget]
        new_columns: list[Column] = []
        for proposal in proposed_columns:
            is_duplicate = any(
                column.is_near_duplicate(proposal.row_indices, min_hamming_distance)
                for column in seen_columns + new_columns
            )
            if not is_duplicate:
                new_columns.append(Column(proposal.row_indices.astype(np.int32), proposal.origin))
        return [
            column
            for column in self.evaluate_columns(new_columns)
            if column.error or np.isfinite(column.objective_value)
        ]


def _evaluate_column(
    problem: Problem, objective: Objective, column: Column, computes_information: bool
) -> Column:
    """Fit the estimator on `column`, and fill in the column's statistics."""
    start_time = time.monotonic()
    fitted = problem.fit(column.row_indices)
    score = objective.compute_unpenalized_score(problem, fitted)
    if not np.isfinite(score):
        raise ValueError(f"metric {problem.metric.name} is undefined for this fit; got {score}")
    if column.row_count < problem.n_rows:
        _validate_probabilities(problem, fitted)
    column.accuracy = _compute_training_accuracy(problem, fitted)
    column.unpenalized_score = score
    column.leaf_count = fitted.leaf_count
    column.objective_value = objective.compute_value(score, column.leaf_count, column.row_count)
    if computes_information:
        row_indices = get_evenly_spaced_indices(problem.n_rows, MAX_INFORMATION_ROWS)
        proba = fitted.predict_proba(take_rows(problem.X, row_indices))
        column.information_score = compute_information_score(proba, problem.y[row_indices])
    column.elapsed_seconds = time.monotonic() - start_time
    return column


def _compute_training_accuracy(problem: Problem, fitted: FittedClassifier) -> float:
    X, y = problem.X, problem.y
    max_row_count = get_classifier_spec(problem.estimator).max_accuracy_rows
    if max_row_count and problem.n_rows > max_row_count:
        row_indices = get_evenly_spaced_indices(problem.n_rows, max_row_count)
        X, y = take_rows(X, row_indices), y[row_indices]
    return float(np.mean(fitted.predict(X) == y))


def _try_evaluate_column(
    problem: Problem, objective: Objective, column: Column, computes_information: bool
) -> Column:
    """Evaluate `column`; if that raises, return a column whose `error` is set."""
    try:
        return _evaluate_column(problem, objective, column, computes_information)
    except Exception as error:
        return Column(column.row_indices, column.origin, error=format_error(error))


def _validate_probabilities(problem: Problem, fitted: FittedClassifier) -> None:
    """Reject NaN probabilities, as from naive Bayes fitted on identical rows."""
    row_indices = get_evenly_spaced_indices(problem.n_rows, PROBABILITY_CHECK_ROWS)
    proba = fitted.predict_proba(take_rows(problem.X, row_indices))
    if not np.allclose(proba.sum(1), 1, atol=PROBABILITY_SUM_TOLERANCE):
        raise ValueError("predict_proba is undefined for this fit: its rows do not sum to 1")
