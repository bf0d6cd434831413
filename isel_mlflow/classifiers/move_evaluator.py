"""The interface through which local search evaluates adding and removing rows."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from isel_mlflow.objective.objective import MAX_SECONDARY_GAIN_PER_MOVE, Objective
from isel_mlflow.problem import Problem

EMPTY_MOVE = np.empty(0, np.int64)


class MoveEvaluator(ABC):
    """Holds a current subset of a candidate pool, and computes the objective value of moves.

    A move flips some rows of the pool: it removes the selected ones and adds the others. Values
    exclude the objective's row count penalty, which local search includes in its row costs. They
    only guide the search; every logged column is evaluated with the real estimator.

    Parameters
    ----------
    problem : Problem
        The estimator and its training rows.
    objective : Objective
        Converts the statistics of a fit into a value.
    pool_indices : ndarray of int
        The rows of `problem` that may be selected. Masks and moves index into this array.

    Attributes
    ----------
    is_incremental : bool
        Whether a move updates a compiled model instead of refitting the estimator. If False, the
        class must derive from `RefitEvaluator`, whose predictions guide the local search.
    y : ndarray
        The class codes of the pool.
    selected_mask : ndarray of bool
        The current subset. It is updated in place.
    fit_errors : list of str
        One message for each move whose fit raised an exception.
    needs_refresh : bool
        Whether a search that tolerates approximate values should call `refresh`.
    """

    is_incremental: ClassVar[bool] = False

    def __init__(self, problem: Problem, objective: Objective, pool_indices: np.ndarray) -> None:
        self.problem = problem
        self.objective = objective
        self.pool_indices = pool_indices
        self.y = problem.y[pool_indices]
        self.selected_mask = np.zeros(len(pool_indices), bool)
        self.fit_errors: list[str] = []
        self.needs_refresh = False
        self._proposed_secondary_score = 0.0
        self._max_secondary_gain = MAX_SECONDARY_GAIN_PER_MOVE
        # An optimistic bound for the next move, so that most moves need no secondary score.
        self._min_secondary_penalty = 0.0

    @classmethod
    @abstractmethod
    def supports_problem(cls, problem: Problem) -> bool:
        """Return True if this evaluator supports the estimator, data and metric of `problem`."""

    @staticmethod
    @abstractmethod
    def estimate_move_cost_us(problem: Problem, row_count: int, sample_count: int) -> float:
        """Estimate the microseconds per move from shapes only, so that budgets are reproducible.

        Parameters
        ----------
        problem : Problem
            The estimator and its training rows.
        row_count : int
            The number of selected rows.
        sample_count : int
            The number of validation samples.
        """

    def reset(self, selected_mask: np.ndarray) -> float:
        """Make `selected_mask` the current subset, and return its value."""
        self.selected_mask[:] = selected_mask
        self._reset_state()
        return self._apply_empty_move()

    def refresh(self) -> float:
        """Return the current subset's value, without the error that moves have accumulated.

        Until the next `reset`, moves may then be scored on the samples near the decision boundary.
        """
        return self._apply_empty_move()

    @abstractmethod
    def evaluate_move(
        self, flipped_indices: np.ndarray, acceptance_threshold: float = -np.inf
    ) -> float:
        """Return the value of the subset that a move would produce, without applying the move.

        Parameters
        ----------
        flipped_indices : ndarray of int
            Distinct indices into the pool.
        acceptance_threshold : float
            Evaluation may terminate early and return -inf if the value is likely to be lower.
        """

    def apply_move(self, flipped_indices: np.ndarray) -> None:
        """Apply the move that was evaluated last, which must not have terminated early."""
        self.selected_mask[flipped_indices] ^= True
        self._min_secondary_penalty = self.objective.compute_min_secondary_penalty(
            self._proposed_secondary_score, self._max_secondary_gain
        )
        self._commit_state()

    def _apply_empty_move(self) -> float:
        value = self.evaluate_move(EMPTY_MOVE)
        self.apply_move(EMPTY_MOVE)
        return value

    def _reset_state(self) -> None:  # noqa: B027
        """Discard cached state, so that the next evaluation depends on `selected_mask` only."""

    def _commit_state(self) -> None:  # noqa: B027
        """Make the model of the last evaluated move the current model."""
