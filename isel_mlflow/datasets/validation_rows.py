"""Checks validation rows, and appends them to the training rows and their folds."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from isel_mlflow.datasets.containers import is_dataframe
from isel_mlflow.datasets.duplicates import find_duplicates
from isel_mlflow.datasets.splitting import Split
from isel_mlflow.exceptions import InputError

MIN_VALIDATION_ROWS = 10
# A class may be absent from the validation rows by chance, unless this many are expected.
MAX_EXPECTED_ROWS_OF_ABSENT_CLASS = 10


def check_validation_labels(training_labels: np.ndarray, validation_labels: np.ndarray) -> None:
    """Raise InputError unless the validation rows can represent the population."""
    validation_count = len(validation_labels)
    if validation_count < MIN_VALIDATION_ROWS:
        raise InputError(
            f"At least {MIN_VALIDATION_ROWS} validation rows are required; got {validation_count}."
        )
    classes, counts = np.unique(training_labels, return_counts=True)
    if len(classes) < 2:
        raise InputError(
            "The training rows that do not duplicate a validation row must have at least 2 "
            f"classes; they have {classes.tolist()}."
        )
    validation_classes = pd.unique(validation_labels).tolist()
    for label, fraction in zip(classes.tolist(), counts / counts.sum(), strict=True):
        is_expected = fraction * validation_count > MAX_EXPECTED_ROWS_OF_ABSENT_CLASS
        if label not in validation_classes and (is_expected or len(validation_classes) < 2):
            raise InputError(
                f"None of the {validation_count:,} validation rows has the class {label!r}, which "
                f"{fraction:.0%} of the training rows have; their classes are "
                f"{validation_classes}. Add validation rows of that class, or correct its spelling."
            )


def concatenate_containers(first: Any, second: Any, parameter_name: str) -> Any:
    """Append the rows of `second`, the argument `parameter_name`, in the container of `first`."""
    _check_same_features(first, second, parameter_name)
    if sparse.issparse(first):
        return sparse.vstack([first, sparse.csr_array(second)], format=first.format)
    if isinstance(first, pd.DataFrame):
        return _concatenate_pandas_frames(first, second)
    if is_dataframe(first):
        frames = [nw.from_native(first), nw.from_native(second)]
        return nw.concat([frames[0], frames[1].select(frames[0].columns)]).to_native()
    if isinstance(first, pd.Series):
        return pd.concat([first, pd.Series(second, name=first.name)])
    if isinstance(first, list | tuple):
        return [*first, *second]
    return np.concatenate([first, second.toarray() if sparse.issparse(second) else second])


def find_superseded_rows(X: Any, validation_row_count: int) -> np.ndarray:
    """Return a mask of the rows of `X` that duplicate one of its validation rows, the last."""
    X = X if hasattr(X, "shape") and not isinstance(X, pd.Series) else pd.DataFrame(X)
    if is_dataframe(X) and not isinstance(X, pd.DataFrame):
        X = nw.from_native(X).to_arrow().to_pandas()
    is_superseded = np.zeros(X.shape[0], bool)
    if (duplicate_ids := find_duplicates(X)) is not None:
        training_ids, validation_ids = np.split(duplicate_ids, [-validation_row_count])
        is_superseded[: len(training_ids)] = np.isin(training_ids, validation_ids)
    return is_superseded


def add_validation_rows_to_folds(
    folds: list[Split], training_row_count: int, validation_labels: np.ndarray
) -> list[Split]:
    """Hold out each validation row in one of the training rows' folds, stratified by class."""
    indices = training_row_count + np.argsort(validation_labels, kind="stable")
    fold_numbers = np.arange(len(indices)) % max(2, len(folds))
    return [
        (
            np.append(train, np.sort(indices[fold_numbers != number])),
            np.append(holdout, np.sort(indices[fold_numbers == number])),
        )
        for number, (train, holdout) in enumerate(folds)
    ]


def _check_same_features(first: Any, second: Any, parameter_name: str) -> None:
    if is_dataframe(first) != is_dataframe(second) or (
        is_dataframe(first) and type(first) is not type(second)
    ):
        raise InputError(
            f"{parameter_name} must be a {type(first).__name__}, as the training rows are; "
            f"got a {type(second).__name__}."
        )
    if is_dataframe(first):
        expected, actual = (_get_column_names(frame) for frame in (first, second))
        missing = [name for name in expected if name not in actual]
        unexpected = [name for name in actual if name not in expected]
        if missing or unexpected:
            raise InputError(
                f"{parameter_name} must have the features of the training rows; "
                f"it lacks {missing}, and has {unexpected} in addition."
            )
    elif hasattr(first, "shape") and first.shape[1:] != np.shape(second)[1:]:
        raise InputError(
            f"{parameter_name} must have rows of shape {first.shape[1:]}, as the training rows "
            f"do; got {np.shape(second)[1:]}."
        )


def _get_column_names(frame: Any) -> list[Any]:
    return list(frame.columns if isinstance(frame, pd.DataFrame) else nw.from_native(frame).columns)


def _concatenate_pandas_frames(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    frame = pd.concat([first, second[first.columns]])
    # pandas drops the categorical dtype unless both frames have the same categories.
    for name in first.select_dtypes("category"):
        categories = first[name].cat.categories.union(frame[name].dropna().unique(), sort=False)
        frame[name] = pd.Categorical(frame[name], categories, first[name].cat.ordered)
    return frame
