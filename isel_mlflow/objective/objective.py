"""The definition of a column's objective value c_j."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from isel_mlflow.metrics.metric import Metric, make_metric
from isel_mlflow.objective.leaves import compute_leaf_probabilities, is_decision_tree
from isel_mlflow.objective.penalties import (
    LeafCountPenalty,
    Penalty,
    RowCountPenalty,
    SecondaryMetricPenalty,
)
from isel_mlflow.objective.validation_set import ProbabilitySamples, ValidationSet
from isel_mlflow.problem import FittedClassifier, Problem

# The number of samples on which probabilities are scored, as the primary or the secondary metric.
PRIMARY_PROBABILITY_SAMPLE_COUNT = 6144
SECONDARY_PROBABILITY_SAMPLE_COUNT = 2048
MAX_SECONDARY_GAIN_PER_MOVE = 0.005  # assumed, for the early termination of moves


@dataclass(frozen=True, eq=False)
class Objective:
    """The metric on a validation set, minus penalties.

    A classifier has a decision score and a probability score. One is the metric, and the other is
    the *secondary metric*: ROC AUC for a metric of decisions, accuracy for one of probabilities.

    Attributes
    ----------
    penalties : tuple of Penalty
        At most one of each type.
    recalibrates_leaves : bool
        Whether a tree's leaf probabilities are re-estimated on the validation set before they are
        scored, as they are in the final model.
    change_risk : float
        The factor of the gain that the acceptance test requires for changed predictions.
    """

    validation_set: ValidationSet
    metric: Metric
    penalties: tuple[Penalty, ...] = ()
    recalibrates_leaves: bool = False
    change_risk: float = 1.0

    # Move evaluators read these properties for every move, so all are cached.

    @cached_property
    def decision_metric(self) -> Metric:
        """The metric that scores the predicted classes."""
        if self.metric.is_probability_metric:
            return make_metric("accuracy", self.metric.classes)
        return self.metric

    @cached_property
    def probability_metric(self) -> Metric:
        """The metric that scores the predicted probabilities."""
        if self.metric.is_probability_metric:
            return self.metric
        return make_metric("roc_auc", self.metric.classes)

    @cached_property
    def uses_probabilities(self) -> bool:
        """Whether the objective value depends on the probability score."""
        return self.metric.is_probability_metric or self.lower_bound is not None

    @cached_property
    def probability_samples(self) -> ProbabilitySamples:
        """The validation samples on which probabilities are scored."""
        if self.metric.is_probability_metric:
            return self.validation_set.draw_probability_samples(PRIMARY_PROBABILITY_SAMPLE_COUNT)
        return self.validation_set.draw_probability_samples(SECONDARY_PROBABILITY_SAMPLE_COUNT)

    @cached_property
    def lower_bound(self) -> float | None:
        """The lower bound on the secondary metric, or None if it is unconstrained."""
        return self._secondary_penalty.lower_bound

    @cached_property
    def penalty_coefficient(self) -> float:
        """The penalty per unit of violation of `lower_bound`."""
        return self._secondary_penalty.penalty_coefficient

    @cached_property
    def leaf_penalty(self) -> float:
        """The penalty per leaf of a decision tree."""
        penalty = self._find_penalty(LeafCountPenalty)
        return 0.0 if penalty is None else penalty.coefficient

    @cached_property
    def sample_penalty(self) -> float:
        """The penalty per selected row."""
        penalty = self._find_penalty(RowCountPenalty)
        return 0.0 if penalty is None else penalty.coefficient

    @cached_property
    def _secondary_penalty(self) -> SecondaryMetricPenalty:
        return self._find_penalty(SecondaryMetricPenalty) or SecondaryMetricPenalty()

    @cached_property
    def _is_decision_metric(self) -> bool:
        return not self.metric.is_probability_metric

    def compute_metric_score(self, problem: Problem, fitted: FittedClassifier) -> float:
        """Return the metric of `fitted` on the validation set."""
        if self._is_decision_metric:
            return self._score_decisions(problem, fitted)
        return self._score_probabilities(fitted)

    def compute_secondary_score(self, problem: Problem, fitted: FittedClassifier) -> float:
        """Return the secondary metric of `fitted` on the validation set."""
        if self._is_decision_metric:
            return self._score_probabilities(fitted)
        return self._score_decisions(problem, fitted)

    def compute_unpenalized_score(self, problem: Problem, fitted: FittedClassifier) -> float:
        """Return the objective value of `fitted` before the complexity penalties."""
        metric_score = self.compute_metric_score(problem, fitted)
        if self.lower_bound is None:
            return metric_score
        secondary_score = self.compute_secondary_score(problem, fitted)
        return metric_score - self.compute_secondary_penalty(secondary_score)

    def compute_value(
        self, unpenalized_score: float, leaf_count: int | None, row_count: int
    ) -> float:
        """Return a column's objective value: its score minus the complexity penalties."""
        row_cost = self.sample_penalty * row_count
        return unpenalized_score - self.compute_leaf_cost(leaf_count) - row_cost

    def compute_move_value(
        self, metric_score: float, secondary_score: float, leaf_cost: float
    ) -> float:
        """Return the objective value of a move, without the row count penalty.

        That penalty is linear in the rows, so local search adds it to their dual costs.
        """
        return metric_score - leaf_cost - self.compute_secondary_penalty(secondary_score)

    def compute_leaf_cost(self, leaf_count: int | None) -> float:
        """Return the total leaf penalty. `leaf_count` is None if the classifier is not a tree."""
        return self.leaf_penalty * (leaf_count or 0)

    def compute_secondary_penalty(self, secondary_score: float) -> float:
        """Return the penalty for `secondary_score`, in units of the metric. It may be negative."""
        penalty = self._secondary_penalty.compute_penalty(secondary_score, self._is_decision_metric)
        return self.metric.scale * penalty

    def compute_min_secondary_penalty(
        self, secondary_score: float, max_gain: float = MAX_SECONDARY_GAIN_PER_MOVE
    ) -> float:
        """Return an optimistic estimate of the penalty one move away from `secondary_score`."""
        # Only a penalized violation justifies a move that lowers the metric.
        gain = max_gain if self.penalty_coefficient else 0.0
        return self.compute_secondary_penalty(secondary_score + gain)

    def with_complexity_penalty(self, simplicity: float, problem: Problem) -> Objective:
        """Add a penalty per leaf, or else per row, that totals `simplicity` for the baseline."""
        if not simplicity:
            return self
        baseline_cost = simplicity * self.metric.scale
        if leaf_count := problem.baseline.leaf_count:
            return self._with_penalty(LeafCountPenalty(baseline_cost / leaf_count))
        return self._with_penalty(RowCountPenalty(baseline_cost / problem.n_rows))

    def with_baseline_bound(self, problem: Problem) -> Objective:
        """Set the bound of the secondary metric penalty, if any, to the baseline's score."""
        penalty = self._find_penalty(SecondaryMetricPenalty)
        if penalty is None:
            return self
        uncalibrated_objective = replace(self, recalibrates_leaves=False)
        baseline_score = uncalibrated_objective.compute_secondary_score(problem, problem.baseline)
        if not np.isfinite(baseline_score):
            return self._with_penalty(replace(penalty, lower_bound=None))
        calibration_gain = 0.0
        if self.recalibrates_leaves and is_decision_tree(problem.estimator):
            calibrated_score = self.compute_secondary_score(problem, problem.baseline)
            calibration_gain = max(0.0, calibrated_score - baseline_score)
        return self._with_penalty(
            replace(penalty, lower_bound=baseline_score, calibration_gain=calibration_gain)
        )

    def blend_targets(self, fitted: FittedClassifier, baseline_weight: float) -> Objective:
        """Mix the predictions of `fitted` into the labels against which decisions are scored."""
        predicted = fitted.predict(self.validation_set.X)
        validation_set = self.validation_set.blend_targets(predicted, baseline_weight)
        return replace(self, validation_set=validation_set)

    def subsample(self, sample_count: int) -> Objective:
        """Return the objective on about `sample_count` samples, or `self` if none are dropped."""
        # Under any metric but accuracy, a rare class can have a large effect on the score.
        balance_classes = self.metric.name != "accuracy"
        subset = self.validation_set.subsample(sample_count, balance_classes=balance_classes)
        if subset is self.validation_set:
            return self
        return replace(self, validation_set=subset)

    def restrict_to_observed_samples(self) -> Objective:
        """Return the metric on the observed samples alone, without penalties."""
        validation_set = self.validation_set.restrict_to_observed_samples()
        return replace(self, validation_set=validation_set, penalties=())

    def _find_penalty[T](self, penalty_type: type[T]) -> T | None:
        matches = (penalty for penalty in self.penalties if isinstance(penalty, penalty_type))
        return next(matches, None)

    def _with_penalty(self, penalty: Penalty) -> Objective:
        """Return a copy in which `penalty` replaces any penalty of the same type."""
        other_penalties = [other for other in self.penalties if type(other) is not type(penalty)]
        return replace(self, penalties=(*other_penalties, penalty))

    def _score_decisions(self, problem: Problem, fitted: FittedClassifier) -> float:
        metric, validation_set = self.decision_metric, self.validation_set
        X, weights = validation_set.X, validation_set.sample_weight
        if metric.scorer is None:
            return metric.score_soft_labels(validation_set.soft_labels, fitted.predict(X), weights)
        y = validation_set.sampled_labels
        sample_weight = weights if np.ptp(weights) else None
        if problem.class_labels is metric.classes:
            return metric.score_estimator(fitted.model, X, metric.classes[y], sample_weight)
        # The model predicts class codes, but the scorer expects the user's labels.
        predicted, proba = fitted.predict(X), fitted.predict_proba(X)
        return metric.score_predictions(y, predicted, proba, sample_weight)

    def _score_probabilities(self, fitted: FittedClassifier) -> float:
        samples = self.probability_samples
        if self.recalibrates_leaves and is_decision_tree(fitted.model):
            leaf_indices = fitted.model.apply(samples.X)
            proba = compute_leaf_probabilities(leaf_indices, samples.weighted_labels)[leaf_indices]
        else:
            proba = fitted.predict_proba(samples.X)
        return self.probability_metric.score_probabilities(samples.weighted_labels, proba)
