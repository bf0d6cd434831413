"""The default teacher model: base learners stacked on their out-of-fold probabilities."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.optimize import nnls
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier

from isel_mlflow.metrics.temperature_scaling import TemperatureScaling
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import FittedClassifier, Folds
from isel_mlflow.teacher.base import TeacherModel, fit_calibration
from isel_mlflow.teacher.base_learners import UNCALIBRATED_LEARNERS, make_base_learners
from isel_mlflow.teacher.embedding import FeatureEmbedder

UNIFORM_PRIOR_STRENGTH = 3.0  # in rows; shrinks the stacking weights towards equal weights
MIN_RELATIVE_WEIGHT = 0.1  # base learners below this fraction of the largest weight are pruned
ENSEMBLE_OFFSET_PENALTY = 1.0  # strong, because the base learners are already calibrated
MIN_PRUNING_ROWS = 2000  # a validation fold of this size suffices to prune base learners


@dataclass(frozen=True)
class EnsembleMember:
    """A fitted base learner with its calibration and stacking weight."""

    classifier: FittedClassifier
    calibration: TemperatureScaling
    weight: float

    def predict_weighted_proba(self, embeddings: np.ndarray) -> np.ndarray:
        """Return the calibrated probabilities multiplied by `weight`."""
        proba = self.classifier.predict_proba(embeddings)
        return self.weight * self.calibration.transform_proba(proba)


@dataclass(frozen=True)
class EnsembleTeacher(TeacherModel):
    """A weighted average of base learners, recalibrated because averaging is underconfident."""

    embedder: FeatureEmbedder
    members: dict[str, EnsembleMember]
    calibration: TemperatureScaling

    def _predict_batch_proba(self, X: Any) -> np.ndarray:
        embeddings = self.embedder.transform(X)
        probas = [member.predict_weighted_proba(embeddings) for member in self.members.values()]
        return self.calibration.transform_proba(np.sum(probas, axis=0))


def fit_ensemble_teacher(
    X: Any, y: np.ndarray, n_classes: int, folds: Folds, seed: int, executor: Executor
) -> EnsembleTeacher:
    """Cross-validate the base learners on `folds`, stack them, and refit those that are kept."""
    embedder = FeatureEmbedder(X, y, seed)
    embeddings = embedder.transform(X)
    learners = make_base_learners(embeddings, n_classes, seed)
    executor.broadcast(embeddings)

    def predict_folds(names: list[str], selected_folds: Folds) -> dict[str, tuple[np.ndarray, ...]]:
        tasks = [
            (learners[name], embeddings, y, n_classes, *fold)
            for name in names
            for fold in selected_folds
        ]
        probas = iter(executor.map(_predict_fold_proba, tasks, use_threads=True))
        return {name: tuple(islice(probas, len(selected_folds))) for name in names}

    *other_folds, last_fold = folds
    _, last_indices = last_fold
    last_probas = predict_folds(list(learners), [last_fold])
    names = list(learners)
    if len(last_indices) >= MIN_PRUNING_ROWS:
        _, probas = _calibrate_learners(last_probas, y[last_indices])
        names = list(_fit_stacking_weights(probas, np.eye(n_classes)[y[last_indices]]))
    other_probas = predict_folds(names, other_folds)
    fold_probas = {name: other_probas[name] + last_probas[name] for name in names}

    pooled_indices = np.concatenate([indices for _, indices in folds])
    pooled_y = y[pooled_indices]
    calibrations, probas = _calibrate_learners(fold_probas, pooled_y)
    weights = _fit_stacking_weights(probas, np.eye(n_classes)[pooled_y])
    refit_tasks = [(learners[name], embeddings, y, n_classes) for name in weights]
    classifiers = executor.map(_fit_base_learner, refit_tasks, use_threads=True)
    members = {
        name: EnsembleMember(classifier, calibrations[name], weights[name])
        for name, classifier in zip(weights, classifiers, strict=True)
    }

    # A custom splitter may put a row in several validation folds.
    validation_indices, first_occurrences = np.unique(pooled_indices, return_index=True)
    weighted_probas = [weights[name] * probas[name][first_occurrences] for name in members]
    stacked_proba = np.sum(weighted_probas, axis=0)
    calibration = fit_calibration(stacked_proba, y[validation_indices], ENSEMBLE_OFFSET_PENALTY)
    return EnsembleTeacher(
        validation_indices=validation_indices,
        out_of_fold_proba=calibration.transform_proba(stacked_proba),
        embedder=embedder,
        members=members,
        calibration=calibration,
    )


def _calibrate_learners(
    fold_probas: dict[str, tuple[np.ndarray, ...]], pooled_y: np.ndarray
) -> tuple[dict[str, TemperatureScaling], dict[str, np.ndarray]]:
    """Return each base learner's calibration, and its calibrated probabilities for all folds."""
    calibrations, probas = {}, {}
    for name, learner_probas in fold_probas.items():
        proba = np.vstack(learner_probas)
        if name in UNCALIBRATED_LEARNERS:
            calibrations[name] = fit_calibration(proba, pooled_y)
        else:
            calibrations[name] = TemperatureScaling()
        probas[name] = calibrations[name].transform_proba(proba)
    return calibrations, probas


def _fit_base_learner(
    learner: Any, embeddings: np.ndarray, y: np.ndarray, n_classes: int
) -> FittedClassifier:
    class_codes, contiguous_y = np.unique(y, return_inverse=True)
    if len(class_codes) == 1 or not np.ptp(embeddings, axis=0).any():
        learner = DummyClassifier()
    if isinstance(learner, ExtraTreesClassifier):  # a split reads one feature of many rows
        embeddings = np.asfortranarray(embeddings)
    # On a small table, scikit-learn's checks are a large part of a fit.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        model = clone(learner).fit(embeddings, contiguous_y)
    return FittedClassifier(model, class_codes, n_classes)


def _predict_fold_proba(
    learner: Any,
    embeddings: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    train_indices: np.ndarray,
    validation_indices: np.ndarray,
) -> np.ndarray:
    classifier = _fit_base_learner(learner, embeddings[train_indices], y[train_indices], n_classes)
    return classifier.predict_proba(embeddings[validation_indices])


def _fit_stacking_weights(
    probas: dict[str, np.ndarray], one_hot_labels: np.ndarray
) -> dict[str, float]:
    """Return the positive weights of a regularised non-negative least squares fit, by name."""
    learner_count = len(probas)
    prior_scale = np.sqrt(UNIFORM_PRIOR_STRENGTH)
    predictions = np.column_stack([proba.ravel() for proba in probas.values()])
    design_matrix = np.vstack([predictions, prior_scale * np.eye(learner_count)])
    prior_targets = np.full(learner_count, prior_scale / learner_count)
    targets = np.append(one_hot_labels.ravel(), prior_targets)
    weights, _ = nnls(design_matrix, targets)
    weights[weights < MIN_RELATIVE_WEIGHT * weights.max()] = 0
    weights /= weights.sum()
    return {name: weight for name, weight in zip(probas, weights, strict=True) if weight > 0}
