"""Acceptance tests, which decide without test rows whether to use a selection or all rows."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from isel_mlflow.objective.objective import Objective
from isel_mlflow.problem import FittedClassifier, Problem
from isel_mlflow.teacher.diagnostics import TeacherDiagnostics

MIN_LIKELIHOOD_RATIO_Z = 2.3  # about one dataset in ten with shuffled labels exceeds this
MAX_DEFICIT_STANDARD_ERRORS = 1.0
PREDICTION_CHANGE_PENALTY = 0.05
STANDARD_ERROR_MULTIPLIER = 0.3

NO_SIGNAL_REASON = "in cross-validation the features predict the labels no better than chance"
NO_IMPROVEMENT_REASON = "the search found no subset that clearly outscores the baseline"
SYNTHETIC_ONLY_REASON = "the best subset outscores the baseline only on synthetic samples"


@dataclass(frozen=True)
class AcceptanceDecision:
    """The result of an acceptance test. `reason` is set if `use_full_dataset` is True."""

    use_full_dataset: bool
    reason: str | None = None


ACCEPTED = AcceptanceDecision(use_full_dataset=False)


class AcceptanceTest(Protocol):
    """Decides whether a selection is reliable enough to replace the full dataset."""

    def check_before_search(self) -> AcceptanceDecision:
        """Decide whether to run the search."""

    def check_after_search(self, row_indices: np.ndarray) -> AcceptanceDecision:
        """Decide whether to accept the selected rows."""


class AlwaysAccept:
    """The acceptance test that accepts every selection."""

    def check_before_search(self) -> AcceptanceDecision:
        return ACCEPTED

    def check_after_search(self, row_indices: np.ndarray) -> AcceptanceDecision:
        return ACCEPTED


@dataclass(frozen=True)
class DistillationAcceptanceTest:
    """Accepts a selection only if the teacher is reliable and the estimated gain is significant.

    The teacher is sometimes wrong, so every changed prediction is a risk. The gain must exceed
    `PREDICTION_CHANGE_PENALTY` errors per changed prediction, plus `STANDARD_ERROR_MULTIPLIER`
    standard errors of a paired comparison on the observed samples. It must also be positive on
    the observed samples alone, because synthetic samples can be out of distribution. A change
    counts by the probability that either of its two classes is correct.
    """

    problem: Problem
    objective: Objective
    diagnostics: TeacherDiagnostics

    def check_before_search(self) -> AcceptanceDecision:
        return check_teacher_reliability(self.diagnostics)

    def check_after_search(self, row_indices: np.ndarray) -> AcceptanceDecision:
        selected = self.problem.fit(row_indices)
        observed_objective = self.objective.restrict_to_observed_samples()
        min_gain = self._compute_min_gain(selected, observed_objective.validation_set.sample_count)
        if not self._compute_gain(self.objective, selected) > min_gain:
            return AcceptanceDecision(use_full_dataset=True, reason=NO_IMPROVEMENT_REASON)
        if not self._compute_gain(observed_objective, selected) > 0:
            return AcceptanceDecision(use_full_dataset=True, reason=SYNTHETIC_ONLY_REASON)
        return ACCEPTED

    def _compute_min_gain(self, selected: FittedClassifier, observed_count: int) -> float:
        validation_set = self.objective.validation_set
        predictions = np.column_stack(
            [fitted.predict(validation_set.X) for fitted in (self.problem.baseline, selected)]
        )
        is_changed = predictions[:, 0] != predictions[:, 1]
        either_proba = np.take_along_axis(validation_set.soft_labels, predictions, axis=1).sum(1)
        risk_fraction = np.average(is_changed * either_proba, weights=validation_set.sample_weight)
        change_penalty = PREDICTION_CHANGE_PENALTY * risk_fraction
        error_margin = STANDARD_ERROR_MULTIPLIER * np.sqrt(risk_fraction / observed_count)
        scale = self.objective.change_risk * self.problem.metric.scale
        return scale * (change_penalty + error_margin)

    def _compute_gain(self, objective: Objective, selected: FittedClassifier) -> float:
        """Return the gain over the baseline. The secondary metric can only reduce it."""
        problem, baseline = self.problem, self.problem.baseline
        selected_score = objective.compute_metric_score(problem, selected)
        metric_gain = selected_score - objective.compute_metric_score(problem, baseline)
        if objective.lower_bound is None:
            return metric_gain
        baseline_penalty, selected_penalty = (
            objective.compute_secondary_penalty(objective.compute_secondary_score(problem, fitted))
            for fitted in (baseline, selected)
        )
        return metric_gain - max(0.0, selected_penalty - baseline_penalty)


def check_teacher_reliability(diagnostics: TeacherDiagnostics) -> AcceptanceDecision:
    """Require that the teacher beats the class prior and is not clearly worse than the baseline."""
    # The comparisons are negated so that a NaN statistic fails them.
    if not diagnostics.likelihood_ratio_z > MIN_LIKELIHOOD_RATIO_Z:
        return AcceptanceDecision(use_full_dataset=True, reason=NO_SIGNAL_REASON)
    if not diagnostics.z_score > -MAX_DEFICIT_STANDARD_ERRORS:
        reason = (
            f"in cross-validation the teacher ({diagnostics.teacher_score:.4f}) is no better than "
            f"the classifier itself ({diagnostics.baseline_score:.4f})"
        )
        return AcceptanceDecision(use_full_dataset=True, reason=reason)
    return ACCEPTED
