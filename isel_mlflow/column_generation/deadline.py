"""Allocation of the time that remains of `time_limit`."""

import time
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Deadline:
    """The time by which a search must end, with a model of how long a column takes.

    Attributes
    ----------
    timestamp : float
        As from `time.time()`. Infinite without a time limit; no result then depends on timing.
    scoring_seconds : float
        The time to score one fitted classifier.
    """

    timestamp: float
    fit_seconds_per_row: float
    scoring_seconds: float
    worker_count: int

    @property
    def has_time_limit(self) -> bool:
        """Whether `timestamp` is finite."""
        return self.timestamp < np.inf

    def is_expired(self) -> bool:
        """Return True if too little time remains to score any column."""
        return time.time() + self.scoring_seconds > self.timestamp

    def has_time_for(self, row_count: int) -> bool:
        """Return True if a column of `row_count` rows can be fitted and scored in time."""
        return time.time() + self._estimate_column_seconds(row_count) < self.timestamp

    def compute_task_deadline(self, row_count: int, task_index: int, task_count: int) -> float:
        """Return a queued task's deadline, reserving time to evaluate every task's column."""
        now = time.time()
        reserved_seconds = (task_count + 1) * self._estimate_column_seconds(row_count)
        available_seconds = self.timestamp - now - reserved_seconds
        return now + available_seconds * min(1.0, (task_index + self.worker_count) / task_count)

    def _estimate_column_seconds(self, row_count: int) -> float:
        return self.fit_seconds_per_row * row_count + self.scoring_seconds
