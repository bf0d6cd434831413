"""Train-test splits and cross-validation folds that respect groups, duplicates and time order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, GroupShuffleSplit

from isel_mlflow.datasets.duplicates import (
    drop_identifier_features,
    factorize_rows,
    is_sampled_from,
    merge_clusters,
)
from isel_mlflow.exceptions import InputError

type Split = tuple[np.ndarray, np.ndarray]

DEFAULT_FOLD_COUNT = 5
LARGE_DATASET_FOLD_COUNT = 3
LARGE_DATASET_ROW_COUNT = 3000
MIN_REMAINING_TEST_ROWS = 10  # after the duplicates of training rows are excluded


@dataclass(frozen=True)
class SplitConstraints:
    """Dependencies between rows. Each field is None or has one value per row.

    Attributes
    ----------
    groups : ndarray or None
        Rows of one group stay on one side of a split.
    times : ndarray or None
        Training rows precede validation and test rows.
    duplicate_ids : ndarray or None
        Equal for duplicates of one record, which stay on one side of a split.
    """

    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    duplicate_ids: np.ndarray | None = None

    @classmethod
    def from_row_metadata(cls, row_metadata: pd.DataFrame) -> SplitConstraints:
        """Read the constraints from rows of `Dataset.row_metadata`."""

        def get_column(name: str) -> np.ndarray | None:
            return row_metadata[name].to_numpy() if name in row_metadata else None

        return cls(get_column("group"), get_column("time"), get_column("copy_of"))

    @property
    def cluster_ids(self) -> np.ndarray | None:
        """Equal for rows that no split may separate; None if all rows are independent."""
        return merge_clusters(self.groups, self.duplicate_ids)

    def take(self, indices: Any) -> SplitConstraints:
        """Return the constraints of the rows at `indices`, which may be a boolean mask."""
        arrays = {name: array[indices] for name, array in vars(self).items() if array is not None}
        return SplitConstraints(**arrays)


UNCONSTRAINED = SplitConstraints()


def split_train_test(
    y: np.ndarray, test_fraction: float, seed: int, constraints: SplitConstraints = UNCONSTRAINED
) -> Split:
    """Return training and test indices, stratified unless there are groups or times.

    In a split by time, later rows of a training cluster are on neither side.
    """
    cluster_ids = constraints.cluster_ids
    if constraints.times is not None:
        train, test = _split_by_time(constraints.times, cluster_ids, 1 - test_fraction, 1)
    elif constraints.groups is not None and cluster_ids is not None:
        train, test = _split_by_cluster(cluster_ids, test_fraction, seed)
    else:
        train, test = _split_stratified(y, test_fraction, seed, constraints.duplicate_ids)
    if not len(train) or not len(test):
        raise InputError(
            "Too few rows, groups or distinct times for a train-test split: "
            f"test_share={test_fraction} gives {len(train)} training and {len(test)} test rows."
        )
    return train, test


def make_folds(
    y: np.ndarray,
    seed: int,
    fold_count: int | None = None,
    constraints: SplitConstraints = UNCONSTRAINED,
) -> list[Split]:
    """Return the training and validation indices of up to `fold_count` folds."""
    if not fold_count:
        is_large = len(y) >= LARGE_DATASET_ROW_COUNT
        fold_count = LARGE_DATASET_FOLD_COUNT if is_large else DEFAULT_FOLD_COUNT
    cluster_ids = constraints.cluster_ids
    if constraints.times is not None:
        return _make_time_series_folds(constraints.times, cluster_ids, min(fold_count, len(y)))
    if constraints.groups is not None and cluster_ids is not None:
        fold_count = min(fold_count, _count_clusters(cluster_ids))
        splitter = GroupKFold(fold_count, shuffle=True, random_state=seed)
        return list(splitter.split(y, groups=cluster_ids))
    return _make_stratified_folds(y, seed, fold_count, constraints.duplicate_ids)


def validate_user_split(
    X: pd.DataFrame, is_test: np.ndarray, constraints: SplitConstraints
) -> Split:
    """Return the indices of a user's own split, or raise InputError if it leaks training rows.

    Test rows that duplicate training records are on neither side.
    """
    is_train = ~is_test
    groups, times, duplicate_ids = constraints.groups, constraints.times, constraints.duplicate_ids
    if groups is not None and np.isin(groups[is_test], groups[is_train]).any():
        raise _make_leakage_error("shares groups with the training table")
    if times is not None and times[is_test].min() < times[is_train].max():
        raise _make_leakage_error("has rows from before the last training row")

    is_leaked = np.zeros(len(X), bool)
    if duplicate_ids is not None:
        is_leaked = is_test & np.isin(duplicate_ids, duplicate_ids[is_train])
    record_ids = factorize_rows(drop_identifier_features(X))
    train_ids, test_ids = record_ids[is_train], record_ids[is_test]
    if is_sampled_from(test_ids, train_ids):
        is_leaked = is_test & np.isin(record_ids, train_ids)
    test_indices = np.flatnonzero(is_test & ~is_leaked)
    if is_leaked.any() and len(test_indices) < MIN_REMAINING_TEST_ROWS:
        raise InputError(
            f"test_data repeats the training table in {is_leaked.sum():,} of its "
            f"{len(test_ids):,} rows; at least {MIN_REMAINING_TEST_ROWS} other rows are required."
        )
    return np.flatnonzero(is_train), test_indices


def split_validation_rows(
    y: np.ndarray,
    is_validation: np.ndarray,
    test_fraction: float,
    seed: int,
    constraints: SplitConstraints,
) -> Split:
    """Return training and test indices, taking the test rows from the validation rows only.

    The other rows train, unless they share a cluster with a test row or do not precede the test.
    """
    validation_indices = np.flatnonzero(is_validation)
    split = split_train_test(y[is_validation], test_fraction, seed, constraints.take(is_validation))
    kept_indices, test_indices = (validation_indices[indices] for indices in split)
    is_train = ~is_validation
    is_train[kept_indices] = True
    if (cluster_ids := constraints.cluster_ids) is not None:
        is_train &= ~np.isin(cluster_ids, cluster_ids[test_indices])
    if constraints.times is not None:
        is_train &= constraints.times < constraints.times[test_indices].min()
    if not is_train[~is_validation].any():
        raise InputError(
            "Every row of data shares a group with the test rows of validation_data, or is no "
            "earlier than they are. Add validation rows of other groups, or later ones."
        )
    return np.flatnonzero(is_train), test_indices


def _split_by_time(
    times: np.ndarray, cluster_ids: np.ndarray | None, start_quantile: float, stop_quantile: float
) -> Split:
    """Train on the rows before `start_quantile`, and test on those up to `stop_quantile`."""
    sorted_times = np.sort(times)
    is_train = times < sorted_times[int(start_quantile * len(times))]
    is_test = ~is_train
    if stop_quantile < 1:
        is_test &= times < sorted_times[int(stop_quantile * len(times))]
    if cluster_ids is not None:
        is_test &= ~np.isin(cluster_ids, cluster_ids[is_train])
    return np.flatnonzero(is_train), np.flatnonzero(is_test)


def _split_by_cluster(cluster_ids: np.ndarray, test_fraction: float, seed: int) -> Split:
    cluster_count = _count_clusters(cluster_ids)
    test_cluster_count = min(max(1, round(test_fraction * cluster_count)), cluster_count - 1)
    splitter = GroupShuffleSplit(1, test_size=test_cluster_count, random_state=seed)
    return next(splitter.split(cluster_ids, groups=cluster_ids))


def _split_stratified(
    y: np.ndarray, test_fraction: float, seed: int, duplicate_ids: np.ndarray | None
) -> Split:
    record_labels, record_ids = _deduplicate_labels(y, duplicate_ids)
    is_test_record = np.zeros(len(record_labels), bool)
    rng = np.random.default_rng(seed)
    for label in np.unique(record_labels):
        class_records = np.flatnonzero(record_labels == label)
        test_count = min(round(test_fraction * len(class_records)), len(class_records) - 1)
        is_test_record[rng.choice(class_records, test_count, replace=False)] = True
    is_test = is_test_record[record_ids]
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _make_stratified_folds(
    y: np.ndarray, seed: int, fold_count: int, duplicate_ids: np.ndarray | None
) -> list[Split]:
    """Assign records round-robin, which unlike StratifiedKFold accepts classes of any size."""
    record_labels, record_ids = _deduplicate_labels(y, duplicate_ids)
    record_count = len(record_labels)
    fold_count = min(fold_count, record_count)
    permutation = np.random.default_rng(seed).permutation(record_count)
    class_order = permutation[np.argsort(record_labels[permutation], kind="stable")]
    record_folds = np.empty(record_count, int)
    record_folds[class_order] = np.arange(record_count) % fold_count
    row_folds = record_folds[record_ids]
    return [
        (np.flatnonzero(row_folds != fold), np.flatnonzero(row_folds == fold))
        for fold in range(fold_count)
    ]


def _make_time_series_folds(
    times: np.ndarray, cluster_ids: np.ndarray | None, fold_count: int
) -> list[Split]:
    period_count = fold_count + 1
    splits = [
        _split_by_time(times, cluster_ids, period / period_count, (period + 1) / period_count)
        for period in range(1, period_count)
    ]
    folds = [(train, validation) for train, validation in splits if len(train) and len(validation)]
    if not folds:
        raise InputError(
            f"Cannot cross-validate by time: the {len(times):,} training rows have too few "
            "distinct times, or no new groups at later times."
        )
    return folds


def _count_clusters(cluster_ids: np.ndarray) -> int:
    """Return the number of clusters, or raise InputError if they cannot be split."""
    cluster_count = len(np.unique(cluster_ids))
    if cluster_count < 2:
        raise InputError("A split by group needs at least 2 groups; all rows are in one group.")
    return cluster_count


def _deduplicate_labels(
    y: np.ndarray, duplicate_ids: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the label of each distinct record, and the record index of each row."""
    if duplicate_ids is None:
        return y, np.arange(len(y))
    _, first_indices, record_ids = np.unique(duplicate_ids, return_index=True, return_inverse=True)
    return y[first_indices], record_ids


def _make_leakage_error(cause: str) -> InputError:
    return InputError(f"test_data {cause}, so the test score would be optimistic.")
