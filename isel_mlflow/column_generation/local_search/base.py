"""Base classes of the local search algorithms."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from isel_mlflow.classifiers.move_evaluator import MoveEvaluator


@dataclass(frozen=True, kw_only=True)
class LocalSearch(ABC):
    """One run of a local search algorithm, which can be pickled and sent to a worker.

    Attributes
    ----------
    origin : str
        The `origin` of the resulting column.
    row_indices : ndarray
        The training rows that moves may use. Masks and per-row arrays are aligned with it.
    column_budget : int
        The maximum number of selected rows.
    deadline : float
        The `time.time()` at which the search stops.
    """

    origin: ClassVar[str]
    row_indices: np.ndarray
    column_budget: int
    move_count: int
    seed: int
    deadline: float = np.inf

    @abstractmethod
    def optimize_subset(self, evaluator: MoveEvaluator, rng: np.random.Generator) -> np.ndarray:
        """Return the mask of the selected rows. `evaluator` is built over `row_indices`."""


@dataclass(frozen=True, kw_only=True)
class RefinementSearch(LocalSearch):
    """Maximises a subset's reduced cost: its objective value minus the cost of its rows.

    Attributes
    ----------
    initial_mask : ndarray of bool
        The subset to start from.
    protected_mask : ndarray of bool
        The rows that must not be dropped.
    proposal_weights : ndarray
        A row with a higher weight is more likely to be proposed for addition.
    """

    origin = "refined"
    initial_mask: np.ndarray
    protected_mask: np.ndarray
    row_costs: np.ndarray
    proposal_weights: np.ndarray
