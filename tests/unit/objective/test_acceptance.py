"""The decisions of the distillation acceptance test on constructed examples."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.objective.acceptance import (
    ACCEPTED,
    NO_IMPROVEMENT_REASON,
    SYNTHETIC_ONLY_REASON,
    AcceptanceDecision,
    DistillationAcceptanceTest,
    check_teacher_reliability,
)
from isel_mlflow.objective.objective import Objective
from isel_mlflow.objective.validation_set import ValidationSet
from isel_mlflow.problem import Problem
from isel_mlflow.teacher.diagnostics import TeacherDiagnostics


def check_selection(observed_label, synthetic_label, change_risk=1.0):
    """Test the subset without the row at 1, which moves the threshold from 1.5 to 1.

    That changes the prediction from class 0 to 1 for an observed and a synthetic sample at 1.2.
    """
    metric = make_metric("accuracy", np.arange(3))
    X, y = np.c_[[0.0, 1, 2, 9]], np.array([0, 0, 1, 2])
    problem = Problem(DecisionTreeClassifier(), X, y, metric)
    first_class, second_class, _ = np.eye(3)
    soft_labels = np.vstack(
        [[first_class, label, second_class] for label in (observed_label, synthetic_label)]
    )
    validation_set = ValidationSet(
        X=np.c_[[0, 1.2, 2] * 2],
        soft_labels=soft_labels,
        sample_weight=np.ones(6),
        uniform_draws=np.ones(6),
        class_proportions=np.array([2, 1, 1]) / 4,
        out_of_fold_proba=soft_labels[:3],
    )
    objective = Objective(validation_set, metric, change_risk=change_risk)
    diagnostics = TeacherDiagnostics(likelihood_ratio_z=10)
    acceptance_test = DistillationAcceptanceTest(problem, objective, diagnostics)
    return acceptance_test.check_after_search(np.array([0, 2, 3]))


@pytest.mark.parametrize(
    ("observed_proba", "synthetic_proba", "expected"),
    [
        (0.9, 0.9, ACCEPTED),
        (0.55, 0.55, AcceptanceDecision(True, NO_IMPROVEMENT_REASON)),
        (0.5, 0.99, AcceptanceDecision(True, SYNTHETIC_ONLY_REASON)),
    ],
    ids=["confident", "uncertain", "confident on synthetic samples only"],
)
def test_changed_predictions_require_confident_teacher(observed_proba, synthetic_proba, expected):
    soft_labels = [[1 - proba, proba, 0] for proba in (observed_proba, synthetic_proba)]
    assert check_selection(*soft_labels) == expected


def test_change_between_improbable_classes_requires_little_gain():
    # The same gain is rejected above, where one of the two classes is surely correct.
    soft_label = [0, 0.1, 0.9]
    assert check_selection(soft_label, soft_label) == ACCEPTED


def test_lower_change_risk_accepts_a_smaller_gain():
    soft_label = [0.45, 0.55, 0]
    assert check_selection(soft_label, soft_label, change_risk=0.1) == ACCEPTED


def test_teacher_is_rejected_without_cross_validated_baseline():
    assert check_teacher_reliability(TeacherDiagnostics(likelihood_ratio_z=10)).use_full_dataset


def test_teacher_that_ties_with_baseline_is_accepted():
    diagnostics = TeacherDiagnostics(likelihood_ratio_z=10, z_score=0)
    assert check_teacher_reliability(diagnostics) == ACCEPTED
