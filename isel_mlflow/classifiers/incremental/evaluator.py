"""The base class of move evaluators that maintain a compiled model of their estimator."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from isel_mlflow.classifiers.incremental.parameter_checks import ParameterCheck
from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.objective.objective import Objective
from isel_mlflow.problem import Problem

NUMERIC_DTYPE_KINDS = "fiub"


class IncrementalEvaluator(MoveEvaluator):
    """Evaluates a move by updating a compiled model.

    The predicted classes are scored first. The probabilities are scored only if the objective
    uses them and the move can still reach the acceptance threshold.

    Attributes
    ----------
    estimator_class : type
        The class that is modelled. Its subclasses are not supported.
    parameter_checks : mapping
        For each estimator parameter, a predicate that is True for the supported values. An
        estimator with an unlisted parameter is not supported.
    supports_sample_weight : bool
        Whether the model accounts for `Problem.sample_weight`.
    """

    is_incremental = True
    supports_sample_weight: ClassVar[bool] = False
    estimator_class: ClassVar[type]
    parameter_checks: ClassVar[Mapping[str, ParameterCheck]]

    def __init__(self, problem: Problem, objective: Objective, pool_indices: np.ndarray) -> None:
        super().__init__(problem, objective, pool_indices)
        # Stored as attributes, because a property call is a measurable part of a move.
        self._is_probability_metric = objective.metric.is_probability_metric
        self._uses_probabilities = objective.uses_probabilities
        self._proposed_leaf_cost = 0.0

    @classmethod
    def supports_problem(cls, problem: Problem) -> bool:
        estimator = problem.estimator
        if type(problem.estimator) is not cls.estimator_class:
            return False
        if problem.sample_weight is not None and not cls.supports_sample_weight:
            return False
        if problem.fit_params or problem.metric.scorer is not None:
            return False
        for name, value in estimator.get_params().items():
            if name not in cls.parameter_checks or not cls.parameter_checks[name](value):
                return False
        return _is_dense_numeric(problem.X)

    def evaluate_move(
        self, flipped_indices: np.ndarray, acceptance_threshold: float = -np.inf
    ) -> float:
        if self._is_probability_metric:
            min_decision_score = -np.inf
        else:
            min_decision_score = acceptance_threshold + self._min_secondary_penalty
        decision_score = self._score_decisions(flipped_indices, min_decision_score)
        leaf_cost = self._proposed_leaf_cost
        if not self._uses_probabilities:
            return self.objective.compute_move_value(decision_score, 0.0, leaf_cost)
        if decision_score == -np.inf or decision_score - leaf_cost < min_decision_score:
            return -np.inf
        probability_score = self._score_probabilities()
        if self._is_probability_metric:
            metric_score, secondary_score = probability_score, decision_score
        else:
            metric_score, secondary_score = decision_score, probability_score
        self._proposed_secondary_score = secondary_score
        return self.objective.compute_move_value(metric_score, secondary_score, leaf_cost)

    def _get_pool_weights(self) -> np.ndarray:
        """Return the sample weight of each row of the pool."""
        weights = self.problem.get_sample_weight(self.pool_indices)
        return np.ones(len(self.pool_indices)) if weights is None else weights.astype(float)

    @abstractmethod
    def _score_decisions(self, flipped_indices: np.ndarray, min_score: float) -> float:
        """Fit the proposed model and score its predictions; may return -inf below `min_score`.

        A tree model also sets `_proposed_leaf_cost`.
        """

    @abstractmethod
    def _score_probabilities(self) -> float:
        """Score the probabilities of the model that `_score_decisions` fitted last."""


def _is_dense_numeric(X: Any) -> bool:
    """Return True if `X` is a numeric array or DataFrame without missing values."""
    if isinstance(X, pd.DataFrame):
        is_numeric = all(dtype.kind in NUMERIC_DTYPE_KINDS for dtype in X.dtypes)
        return is_numeric and not X.isna().any(axis=None)
    is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in NUMERIC_DTYPE_KINDS
    return is_numeric and bool(np.isfinite(X).all())
