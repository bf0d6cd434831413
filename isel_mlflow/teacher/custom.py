"""A user-supplied classifier as the teacher model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from isel_mlflow.metrics.temperature_scaling import TemperatureScaling
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import FittedClassifier, Folds, Problem
from isel_mlflow.teacher.base import TeacherModel, fit_calibration
from isel_mlflow.utils.indexing import take_rows


@dataclass(frozen=True)
class CustomTeacher(TeacherModel):
    """A single classifier with calibrated probabilities."""

    classifier: FittedClassifier
    calibration: TemperatureScaling

    def _predict_batch_proba(self, X: Any) -> np.ndarray:
        return self.calibration.transform_proba(self.classifier.predict_proba(X))


def fit_custom_teacher(problem: Problem, folds: Folds, executor: Executor) -> CustomTeacher:
    """Cross-validate, calibrate and fit `problem.estimator`, the user's teacher."""
    # Fitted first and in this process, so that a failing estimator raises its own exception.
    classifier = problem.baseline
    executor.broadcast(problem)
    fold_probas = executor.map(_predict_fold_proba, [(problem, *fold) for fold in folds])
    # A custom splitter may put a row in several validation folds.
    validation_indices, first_occurrences = np.unique(
        np.concatenate([indices for _, indices in folds]), return_index=True
    )
    proba = np.vstack(fold_probas)[first_occurrences]
    calibration = fit_calibration(proba, problem.y[validation_indices])
    return CustomTeacher(
        validation_indices=validation_indices,
        out_of_fold_proba=calibration.transform_proba(proba),
        classifier=classifier,
        calibration=calibration,
    )


def _predict_fold_proba(
    problem: Problem, train_indices: np.ndarray, validation_indices: np.ndarray
) -> np.ndarray:
    if len(np.unique(problem.y[train_indices])) == 1:
        problem = replace(problem, estimator=DummyClassifier())
    return problem.fit(train_indices).predict_proba(take_rows(problem.X, validation_indices))
