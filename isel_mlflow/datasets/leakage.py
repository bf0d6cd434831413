"""Detection of label leakage: single features that are derived from the label."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.splitting import SplitConstraints

MAX_ROWS_PER_CLASS = 2000
MIN_EXPECTED_TRANSITIONS = 8  # below this, a feature can sort the labels by chance
# Observed over expected class transitions. A copy of the label with 1% errors is about at 0.04.
MAX_TRANSITION_RATIO = 0.05
MAX_RECODING_TRANSITION_RATIO = 0.025
MAX_EXACT_TRANSITION_RATIO = 0.01
MAX_CODES_PER_CLASS = 4  # a numeric feature with more distinct values is a measurement
MIN_CONSTANT_FRACTION = 0.9
# Distances between the medians of two classes, in interquartile ranges (IQR).
MIN_NOISY_COPY_DISTANCE = 6.5  # 8.8 standard deviations of a normal distribution
# The distance from a class's median to its boundary. Two normal distributions that overlap in 1%
# of the rows are at 1.7 IQR, and one distribution that a threshold divides is at 1 or less.
MAX_THRESHOLD_DISTANCE = 1.3
MIN_THRESHOLD_EXPECTED_TRANSITIONS = 70  # in fewer rows, overlapping classes may not overlap


@dataclass(frozen=True)
class LabelLeak:
    """A feature that leaks the label.

    Attributes
    ----------
    feature : str
    is_row_counter : bool
        Whether the feature is monotonic in a file that is sorted by label.
    is_declared : bool
        Whether the user declared the feature's type, which confirms that it is legitimate.
    """

    feature: str
    is_row_counter: bool
    is_declared: bool


@dataclass(frozen=True)
class _Transitions:
    """The class changes between consecutive rows, when the rows are sorted by one feature.

    Attributes
    ----------
    expected : float
        Their number in random order. It and `ratio` exclude those that any order has.
    ratio : float
        Their number, relative to `expected`.
    tied_ratio : float
        The number between rows with equal feature values, relative to `expected`.
    """

    expected: float
    ratio: float
    tied_ratio: float


def find_label_leaks(dataset: Dataset) -> list[LabelLeak]:
    """Return the features that determine the label of the training rows and are no measurement.

    Rows sorted by such a feature have far fewer class transitions than rows in random order. That
    also holds for a strong legitimate feature, which differs in how its values are distributed.
    """
    sample = _sample_independent_rows(dataset.row_metadata.loc[dataset.get_row_ids("train")])
    y = pd.factorize(sample["label"])[0]
    if _count_expected_transitions(y) < MIN_EXPECTED_TRANSITIONS:
        return []

    dates = {feature["name"] for feature in dataset.features if feature["kind"] == "date"}
    leaks = []
    for name, raw_values in dataset.X.loc[sample.index].items():
        is_numeric = raw_values.dtype.kind in "fiu"
        values = raw_values.astype(float if is_numeric else "str")
        transitions = _count_transitions(values, y)
        if transitions.ratio > MAX_TRANSITION_RATIO:
            continue
        is_counter = transitions.ratio <= MAX_EXACT_TRANSITION_RATIO and _is_monotonic(values, y)
        if is_counter or name in dates or _is_derived_from_label(values, y, transitions):
            leaks.append(LabelLeak(str(name), bool(is_counter), name in dataset.declared_features))
    return leaks


def _sample_independent_rows(row_metadata: pd.DataFrame) -> pd.DataFrame:
    """Shuffle the rows and keep one per class and cluster, since a cluster's rows correlate."""
    shuffled = row_metadata.sample(frac=1, random_state=0)
    cluster_ids = SplitConstraints.from_row_metadata(shuffled).cluster_ids
    if cluster_ids is not None:
        shuffled = shuffled[~shuffled[["label"]].assign(cluster=cluster_ids).duplicated()]
    return shuffled.groupby("label").head(MAX_ROWS_PER_CLASS).sample(frac=1, random_state=0)


def _count_classes(y: np.ndarray) -> int:
    return int(y.max()) + 1


def _count_expected_transitions(y: np.ndarray) -> float:
    class_fractions = np.bincount(y) / len(y)
    return float(len(y) * (1 - np.sum(class_fractions**2))) - (_count_classes(y) - 1)


def _count_transitions(values: pd.Series, y: np.ndarray) -> _Transitions:
    ranks = values.rank(method="dense", na_option="bottom").to_numpy()
    order = np.argsort(ranks, kind="stable")  # ties keep the sample's random order
    is_transition = np.diff(y[order]) != 0
    is_tie = np.diff(ranks[order]) == 0
    expected = _count_expected_transitions(y)
    excess_count = is_transition.sum() - (_count_classes(y) - 1)
    return _Transitions(expected, excess_count / expected, is_transition[is_tie].sum() / expected)


def _is_monotonic(values: pd.Series, y: np.ndarray) -> bool:
    """Return True if `values` only rise or only fall through the file, also within classes."""
    in_file_order = values.sort_index()
    is_monotonic = in_file_order.is_monotonic_increasing or in_file_order.is_monotonic_decreasing
    return bool(is_monotonic and values.nunique() > _count_classes(y))


def _is_derived_from_label(values: pd.Series, y: np.ndarray, transitions: _Transitions) -> bool:
    """Distinguish a copy or a recoding of the label from a measurement that predicts it well."""
    value_count, class_count = values.nunique(), _count_classes(y)
    if value_count <= class_count:
        return True
    if values.dtype.kind != "f" or value_count <= MAX_CODES_PER_CLASS * class_count:
        return transitions.tied_ratio <= MAX_RECODING_TRANSITION_RATIO

    is_exact = (
        transitions.ratio <= MAX_EXACT_TRANSITION_RATIO
        and transitions.expected >= MIN_THRESHOLD_EXPECTED_TRANSITIONS
    )
    # The median of a class that lacks the feature is NaN, which sorts last.
    class_order = values.groupby(y).median().sort_values().index
    return all(
        _is_artificial_boundary(lower, upper) or (is_exact and _is_threshold(lower, upper))
        for lower, upper in pairwise(values[y == code] for code in class_order)
    )


def _is_artificial_boundary(lower: pd.Series, upper: pd.Series) -> bool:
    """Detect a default value for one class, interleaved codes, or the label plus slight noise."""
    if _is_constant(lower) or _is_constant(upper):
        return True
    if lower.quantile(0.75) > upper.quantile(0.25):
        return True
    spread = max(_compute_iqr(lower), _compute_iqr(upper))
    return upper.median() - lower.median() >= MIN_NOISY_COPY_DISTANCE * spread


def _is_threshold(lower: pd.Series, upper: pd.Series) -> bool:
    """Return True if the classes meet where values are dense, without any overlap."""
    # A quantile rather than the extreme value, which may belong to a mislabelled row.
    tail_fraction = MAX_EXACT_TRANSITION_RATIO
    boundary = (lower.quantile(1 - tail_fraction) + upper.quantile(tail_fraction)) / 2
    return any(
        abs(values.median() - boundary) <= MAX_THRESHOLD_DISTANCE * _compute_iqr(values)
        for values in (lower, upper)
    )


def _is_constant(values: pd.Series) -> bool:
    return values.value_counts(normalize=True, dropna=False).iloc[0] >= MIN_CONSTANT_FRACTION


def _compute_iqr(values: pd.Series) -> float:
    return values.quantile(0.75) - values.quantile(0.25)
