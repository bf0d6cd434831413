"""A column of the master problem: a subset of the training rows and its objective value."""

from dataclasses import dataclass

import numpy as np

# A smaller difference between objective values is rounding error, and must not decide a result.
OBJECTIVE_TOLERANCE = 1e-12


@dataclass
class Column:
    """A subset of the training rows. If its fit failed, `error` is set and the scores are NaN.

    Attributes
    ----------
    row_indices : ndarray
        Indices into the training rows, ascending.
    origin : str
        The name of the heuristic that generated the column.
    accuracy : float
        The fitted estimator's accuracy on all training rows.
    unpenalized_score : float
        The objective value before the complexity penalty.
    objective_value : float
        The column's coefficient c_j in the master problem.
    information_score : float
        The sum of Bh, computed only for `approximation="information"`.
    accepted : bool
        Whether the column entered the master problem.
    elapsed_seconds : float
        The time taken to fit and evaluate the column.
    """

    row_indices: np.ndarray
    origin: str
    iteration: int = 0
    accuracy: float = np.nan
    unpenalized_score: float = np.nan
    objective_value: float = np.nan
    information_score: float = np.nan
    leaf_count: int | None = None
    reduced_cost: float = np.nan
    accepted: bool = False
    error: str | None = None
    elapsed_seconds: float = 0.0

    @property
    def row_count(self) -> int:
        """The number of rows in the column."""
        return len(self.row_indices)

    def is_near_duplicate(self, row_indices: np.ndarray, min_hamming_distance: int) -> bool:
        """Return True if `row_indices` differs in fewer than `min_hamming_distance` rows."""
        if abs(len(row_indices) - self.row_count) >= min_hamming_distance:
            return False
        differing_rows = np.setxor1d(row_indices, self.row_indices, assume_unique=True)
        return len(differing_rows) < min_hamming_distance
