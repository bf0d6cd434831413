"""The terms that an `Objective` subtracts from the metric."""

from dataclasses import dataclass

DEFAULT_PENALTY_COEFFICIENT = 1.0


@dataclass(frozen=True)
class MarginReward:
    """A reward for ROC AUC above its lower bound.

    A search can meet the bound alone by overfitting the teacher's errors.

    Attributes
    ----------
    coefficient : float
        The reward per unit of ROC AUC.
    max_margin : float
        The largest margin that is rewarded.
    """

    coefficient: float = 0.2
    max_margin: float = 0.04


@dataclass(frozen=True)
class SecondaryMetricPenalty:
    """A soft constraint that the secondary metric is at least `lower_bound`.

    Attributes
    ----------
    lower_bound : float or None
        The baseline's secondary score. None, if that is undefined, disables the penalty.
    penalty_coefficient : float
        The penalty per unit of constraint violation.
    margin_reward : MarginReward
        Applies only if the secondary metric is ROC AUC.
    calibration_gain : float
        What recalibration alone adds to the baseline's score. It extends the rewarded margin.
    """

    lower_bound: float | None = None
    penalty_coefficient: float = DEFAULT_PENALTY_COEFFICIENT
    margin_reward: MarginReward = MarginReward()
    calibration_gain: float = 0.0

    def compute_penalty(self, secondary_score: float, rewards_margin: bool) -> float:
        """Return the penalty in units of `Metric.scale`. A rewarded margin makes it negative."""
        if self.lower_bound is None:
            return 0.0
        violation = self.lower_bound - secondary_score
        penalty = self.penalty_coefficient * max(0.0, violation)
        if rewards_margin:
            max_margin = self.margin_reward.max_margin + self.calibration_gain
            penalty += self.margin_reward.coefficient * max(violation, -max_margin)
        return penalty


@dataclass(frozen=True)
class LeafCountPenalty:
    """A complexity penalty of `coefficient` per leaf of a decision tree."""

    coefficient: float


@dataclass(frozen=True)
class RowCountPenalty:
    """A complexity penalty of `coefficient` per selected row."""

    coefficient: float


type Penalty = SecondaryMetricPenalty | LeafCountPenalty | RowCountPenalty
