"""Out-of-fold teacher probabilities for every row of a dataset."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from isel_mlflow.datasets.splitting import SplitConstraints, make_folds
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import FittedClassifier
from isel_mlflow.teacher.base import TeacherModel
from isel_mlflow.teacher.ensemble import fit_ensemble_teacher
from isel_mlflow.teacher.sampling import MAX_TEACHER_ROWS, MIN_ROWS_PER_CLASS
from isel_mlflow.utils.indexing import draw_stratified_sample, take_rows

MAX_SMALL_DATASET_ROWS = 5000  # up to here, larger training folds justify twice as many fits
SMALL_DATASET_FOLD_COUNT = 10
DEFAULT_FOLD_COUNT = 5
LARGE_DATASET_FOLD_COUNT = 3
ROWS_PER_TASK = 20_000
FOREST_TREE_COUNT = 150
FOREST_MIN_SAMPLES_LEAF = 3
FOREST_WEIGHT = 0.5


def predict_out_of_fold_proba(
    X: Any, y: np.ndarray, constraints: SplitConstraints, seed: int, executor: Executor
) -> np.ndarray:
    """Return each row's probabilities from a teacher not fitted on it, its group or duplicates."""
    if len(y) > MAX_TEACHER_ROWS:
        return _predict_with_subsampling(X, y, constraints.cluster_ids, seed, executor)
    is_small_dataset = len(y) <= MAX_SMALL_DATASET_ROWS
    fold_count = SMALL_DATASET_FOLD_COUNT if is_small_dataset else DEFAULT_FOLD_COUNT
    folds = make_folds(y, seed, fold_count, constraints)
    teacher_proba = fit_ensemble_teacher(X, y, y.max() + 1, folds, seed, executor).out_of_fold_proba
    if not is_small_dataset:
        return teacher_proba
    # Few noisy labels give unreliable stacking weights; averaging with a forest reduces variance.
    executor.broadcast(X)
    tasks = [(X, y, seed, *fold) for fold in folds]
    forest_proba = np.vstack(executor.map(_predict_with_forest, tasks, use_threads=True))
    row_order = np.argsort(np.concatenate([indices for _, indices in folds]))
    return (1 - FOREST_WEIGHT) * teacher_proba + FOREST_WEIGHT * forest_proba[row_order]


def _predict_with_forest(
    X: Any, y: np.ndarray, seed: int, train_indices: np.ndarray, validation_indices: np.ndarray
) -> np.ndarray:
    forest = RandomForestClassifier(
        FOREST_TREE_COUNT, min_samples_leaf=FOREST_MIN_SAMPLES_LEAF, random_state=seed
    )
    forest.fit(take_rows(X, train_indices), y[train_indices])
    classifier = FittedClassifier(forest, forest.classes_, y.max() + 1)
    return classifier.predict_proba(take_rows(X, validation_indices))


def _predict_with_subsampling(
    X: Any, y: np.ndarray, cluster_ids: np.ndarray | None, seed: int, executor: Executor
) -> np.ndarray:
    """Predict each fold with a teacher fitted on `MAX_TEACHER_ROWS` rows of the other folds."""
    n_classes = y.max() + 1
    rng = np.random.default_rng(seed)
    proba = np.empty((len(y), n_classes), np.float32)
    folds = make_folds(y, seed, LARGE_DATASET_FOLD_COUNT, SplitConstraints(groups=cluster_ids))
    for train_indices, validation_indices in folds:
        sample_indices = train_indices[
            draw_stratified_sample(y[train_indices], MAX_TEACHER_ROWS, rng, MIN_ROWS_PER_CLASS)
        ]
        X_sample = take_rows(X, sample_indices)
        y_sample = y[sample_indices]
        sample_constraints = _get_sample_constraints(cluster_ids, sample_indices)
        # At this sample size, one fold is enough to fit the stacking weights.
        stacking_folds = make_folds(y_sample, seed, DEFAULT_FOLD_COUNT, sample_constraints)[:1]
        model = fit_ensemble_teacher(X_sample, y_sample, n_classes, stacking_folds, seed, executor)
        executor.broadcast(model)
        parts = np.array_split(validation_indices, 1 + len(validation_indices) // ROWS_PER_TASK)
        tasks = [(model, take_rows(X, indices)) for indices in parts]
        probas = executor.map(TeacherModel.predict_proba, tasks, use_threads=True)
        proba[validation_indices] = np.vstack(probas)
    return proba


def _get_sample_constraints(
    cluster_ids: np.ndarray | None, sample_indices: np.ndarray
) -> SplitConstraints:
    """Group the sample by cluster, unless it has a single cluster and could not be split."""
    if cluster_ids is None or np.ptp(cluster_ids[sample_indices]) == 0:
        return SplitConstraints()
    return SplitConstraints(groups=cluster_ids[sample_indices])
