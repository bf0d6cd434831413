"""Construction of validation sources, and of an `Objective` from a source."""

from collections.abc import Mapping

import numpy as np

from isel_mlflow.objective.objective import Objective
from isel_mlflow.objective.penalties import (
    DEFAULT_PENALTY_COEFFICIENT,
    MarginReward,
    SecondaryMetricPenalty,
)
from isel_mlflow.objective.sources.base import ValidationSource, ValidationSourceFactory
from isel_mlflow.objective.sources.training_labels import TrainingLabelSource
from isel_mlflow.objective.sources.validation_rows import create_teacher_source
from isel_mlflow.problem import Problem

DEFAULT_MARGIN_REWARD = MarginReward()

# The keys are the values of the `judge` option.
SOURCE_FACTORIES: Mapping[str, ValidationSourceFactory] = {
    "teacher": create_teacher_source,
    "training": lambda inputs: TrainingLabelSource(),
}


def build_objective(
    source: ValidationSource,
    problem: Problem,
    rng: np.random.Generator,
    *,
    far_sample_fraction: float = 0.0,
    margin_reward: MarginReward = DEFAULT_MARGIN_REWARD,
    penalty_coefficient: float = DEFAULT_PENALTY_COEFFICIENT,
    recalibrates_leaves: bool = False,
    change_risk: float = 1.0,
) -> Objective:
    """Build the objective on a new validation set from `source`, without complexity penalties.

    The secondary metric penalty and the leaf recalibration apply only if
    `source.estimates_generalization` is True.
    """
    validation_set = source.build_validation_set(problem, rng, far_sample_fraction)
    if not source.estimates_generalization:
        return Objective(validation_set, problem.metric)
    penalty = SecondaryMetricPenalty(
        penalty_coefficient=penalty_coefficient, margin_reward=margin_reward
    )
    objective = Objective(
        validation_set, problem.metric, (penalty,), recalibrates_leaves, change_risk
    )
    return objective.with_baseline_bound(problem)
