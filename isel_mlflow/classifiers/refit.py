"""Move evaluation by refitting, which supports every estimator, metric and input type."""

import numpy as np

from isel_mlflow.classifiers.move_evaluator import MoveEvaluator
from isel_mlflow.exceptions import format_error
from isel_mlflow.objective.objective import Objective
from isel_mlflow.problem import FittedClassifier, Problem
from isel_mlflow.utils.indexing import take_rows

SCREENING_SAMPLE_COUNT = 1000
SCREENING_TOLERANCE = 0.001
SCREENING_PASS_RATE = 0.4  # approximate fraction of moves that are scored on all samples

FIT_OVERHEAD_US = 5000
SAMPLE_COST_US = 2.5
CELL_COST_US = 0.6  # per training cell and decision boundary
TREE_COST_US = 100  # per tree, for ensembles that grow one tree per class and iteration
MAX_COUNTED_FEATURES = 200  # wider matrices are usually sparse


class RefitEvaluator(MoveEvaluator):
    """Evaluates every move by fitting the real estimator.

    Attributes
    ----------
    fitted_classifier : FittedClassifier or None
        The classifier of the current subset.
    """

    def __init__(self, problem: Problem, objective: Objective, pool_indices: np.ndarray) -> None:
        super().__init__(problem, objective, pool_indices)
        self.fitted_classifier: FittedClassifier | None = None
        self._proposed_classifier: FittedClassifier | None = None
        # Most moves lower the score, and a subsample is sufficient to reject them.
        self._screening_objective = objective.subsample(SCREENING_SAMPLE_COUNT)
        self._screening_score = 0.0
        self._proposed_screening_score = 0.0
        self._predictions: np.ndarray | None = None
        self._error_probability: np.ndarray | None = None

    @classmethod
    def supports_problem(cls, problem: Problem) -> bool:
        return True

    @staticmethod
    def estimate_move_cost_us(problem: Problem, row_count: int, sample_count: int) -> float:
        cell_count = row_count * min(problem.X.shape[1], MAX_COUNTED_FEATURES)
        boundary_count = max(1, problem.n_classes - 1)
        tree_count = (getattr(problem.estimator, "n_estimators", None) or 0) * boundary_count
        scored_count = min(
            sample_count, SCREENING_SAMPLE_COUNT + SCREENING_PASS_RATE * sample_count
        )
        return (
            FIT_OVERHEAD_US
            + scored_count * SAMPLE_COST_US
            + cell_count * boundary_count * CELL_COST_US
            + tree_count * TREE_COST_US
        )

    @property
    def predictions(self) -> np.ndarray:
        """The current classifier's class code for each validation sample."""
        if self._predictions is None:
            assert self.fitted_classifier is not None
            self._predictions = self.fitted_classifier.predict(self.objective.validation_set.X)
        return self._predictions

    @property
    def error_probability(self) -> np.ndarray:
        """For each selected row, the current classifier's probability of any other class."""
        if self._error_probability is None:
            assert self.fitted_classifier is not None
            X = take_rows(self.problem.X, self.pool_indices[self.selected_mask])
            proba = self.fitted_classifier.predict_proba(X)
            self._error_probability = 1 - proba[np.arange(len(proba)), self.y[self.selected_mask]]
        return self._error_probability

    def evaluate_move(
        self, flipped_indices: np.ndarray, acceptance_threshold: float = -np.inf
    ) -> float:
        proposed_mask = self.selected_mask.copy()
        proposed_mask[flipped_indices] ^= True
        try:
            self._proposed_classifier = self.problem.fit(self.pool_indices[proposed_mask])
            return self._evaluate_classifier(self._proposed_classifier, acceptance_threshold)
        except Exception as error:
            self.fit_errors.append(format_error(error))
            return -np.inf

    def _evaluate_classifier(self, fitted: FittedClassifier, acceptance_threshold: float) -> float:
        """Return the value of `fitted`, or -inf if it is rejected early."""
        objective = self.objective
        if not self._run_screening(fitted, acceptance_threshold):
            return -np.inf
        metric_score = objective.compute_metric_score(self.problem, fitted)
        leaf_cost = objective.compute_leaf_cost(fitted.leaf_count)
        if objective.lower_bound is not None:
            if metric_score - leaf_cost - self._min_secondary_penalty < acceptance_threshold:
                return -np.inf
            self._proposed_secondary_score = objective.compute_secondary_score(self.problem, fitted)
        return objective.compute_move_value(metric_score, self._proposed_secondary_score, leaf_cost)

    def _run_screening(self, fitted: FittedClassifier, acceptance_threshold: float) -> bool:
        """Score `fitted` on the subsample, and return False if that rejects the move."""
        if self._screening_objective is self.objective:
            return True
        score = self._screening_objective.compute_metric_score(self.problem, fitted)
        self._proposed_screening_score = score
        # With a leaf penalty, a smaller tree can compensate for a lower score.
        can_reject = acceptance_threshold > -np.inf and not self.objective.leaf_penalty
        tolerance = SCREENING_TOLERANCE * self.objective.metric.scale
        return not (can_reject and self._screening_score - score > tolerance)

    def _commit_state(self) -> None:
        self.fitted_classifier = self._proposed_classifier
        self._screening_score = self._proposed_screening_score
        self._predictions = None
        self._error_probability = None
