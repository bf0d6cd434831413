"""Cross-validation of the baseline classifier on the teacher's sample."""

from dataclasses import dataclass

import numpy as np

from isel_mlflow.exceptions import format_error
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import Folds, Problem
from isel_mlflow.utils.indexing import get_evenly_spaced_indices, take_rows

TARGET_VALIDATION_ROWS = 8000  # further folds cost time and barely reduce the standard error
MAX_TRAINING_ERROR_ROWS = 2000
OVERFITTING_ERROR_RATIO = 0.6


@dataclass(frozen=True)
class BaselineValidation:
    """The baseline's out-of-fold predictions. The arrays are empty if every fold failed.

    Attributes
    ----------
    validation_indices : ndarray
        Indices, within the teacher's sample, of the rows that were predicted.
    predictions, proba : ndarray
        The predicted class codes and probabilities of those rows.
    validation_error, training_error : float
        The misclassification rates on those rows and on the training folds.
    failures : list of str
        The error message of each fold that could not be fitted.
    """

    validation_indices: np.ndarray
    predictions: np.ndarray
    proba: np.ndarray
    validation_error: float
    training_error: float
    failures: list[str]

    @property
    def is_empty(self) -> bool:
        """Whether every fold failed."""
        return len(self.validation_indices) == 0

    @property
    def is_overfitting(self) -> bool:
        """Whether `training_error` is much lower than `validation_error`."""
        return self.training_error < OVERFITTING_ERROR_RATIO * self.validation_error


@dataclass(frozen=True)
class _FoldResult:
    validation_indices: np.ndarray
    predictions: np.ndarray
    proba: np.ndarray
    training_error: float


def cross_validate_baseline(
    problem: Problem,
    sample_indices: np.ndarray,
    folds: Folds,
    executor: Executor,
    *,
    fit_on_sample_only: bool,
) -> BaselineValidation:
    """Return the baseline's out-of-fold predictions for the rows in `sample_indices`.

    Each fit uses its whole training fold, as the baseline would, unless `fit_on_sample_only`.
    """
    folds = _select_folds(folds, sample_indices)
    if fit_on_sample_only:
        folds = [
            (np.intersect1d(train_indices, sample_indices), validation_indices)
            for train_indices, validation_indices in folds
        ]
    executor.broadcast(problem)
    outputs = executor.map(_evaluate_fold, [(problem, sample_indices, *fold) for fold in folds])
    failures = [output for output in outputs if isinstance(output, str)]
    results = [output for output in outputs if isinstance(output, _FoldResult)]
    if not results:
        return BaselineValidation(
            validation_indices=np.empty(0, int),
            predictions=np.empty(0, int),
            proba=np.empty((0, problem.n_classes)),
            validation_error=0,
            training_error=0,
            failures=failures,
        )
    validation_indices = np.concatenate([result.validation_indices for result in results])
    predictions = np.concatenate([result.predictions for result in results])
    return BaselineValidation(
        validation_indices=validation_indices,
        predictions=predictions,
        proba=np.concatenate([result.proba for result in results]),
        validation_error=float(
            np.mean(predictions != problem.y[sample_indices[validation_indices]])
        ),
        training_error=float(np.mean([result.training_error for result in results])),
        failures=failures,
    )


def _select_folds(folds: Folds, sample_indices: np.ndarray) -> Folds:
    """Return the last folds that cover `TARGET_VALIDATION_ROWS` rows of the sample.

    Training indices refer to all rows, and validation indices to `sample_indices`.
    """
    usable_folds = []
    for train_indices, validation_row_indices in reversed(folds):
        validation_indices = np.flatnonzero(np.isin(sample_indices, validation_row_indices))
        if len(validation_indices) and np.isin(sample_indices, train_indices).any():
            usable_folds.append((np.sort(train_indices), validation_indices))
    _, first_validation_indices = usable_folds[0]
    fold_count = 1 + TARGET_VALIDATION_ROWS // len(first_validation_indices)
    return usable_folds[:fold_count]


def _evaluate_fold(
    problem: Problem,
    sample_indices: np.ndarray,
    train_indices: np.ndarray,
    validation_indices: np.ndarray,
) -> _FoldResult | str:
    """Fit and predict one fold. Return the error message if the estimator raises."""
    subsample = get_evenly_spaced_indices(len(train_indices), MAX_TRAINING_ERROR_ROWS)
    scored_train_indices = train_indices[subsample]
    try:
        classifier = problem.fit(train_indices)
        train_predictions = classifier.predict(take_rows(problem.X, scored_train_indices))
        X_validation = take_rows(problem.X, sample_indices[validation_indices])
        return _FoldResult(
            validation_indices=validation_indices,
            predictions=classifier.predict(X_validation),
            proba=classifier.predict_proba(X_validation),
            training_error=float(np.mean(train_predictions != problem.y[scored_train_indices])),
        )
    except Exception as error:
        return format_error(error)
