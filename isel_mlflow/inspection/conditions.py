"""The conditions on the branches of a tree, merged into one range or one set for each feature."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from isel_mlflow.inspection.encoded_features import EncodedFeature, FeatureKind, format_exact_value

MAX_ALWAYS_LISTED_CATEGORIES = 2  # this many read better than a negation, however short that is
SET_PUNCTUATION = frozenset(",{}")
MISSING_SUFFIX = " (or missing)"
MIRRORED_OPERATORS = {">": "<", "≥": "≤"}


@dataclass(frozen=True)
class Bound:
    """One side of a split on a number: `operator` and `value` complete "feature ≤ 3"."""

    operator: str
    value: str


@dataclass(frozen=True)
class Condition:
    """One side of a split.

    Attributes
    ----------
    bound : Bound or None
        None for a category, and for a split that only separates missing values from the others.
    includes_missing : bool
        Whether the training rows have missing numbers that take this side.
    """

    encoded_feature: EncodedFeature
    is_left: bool
    bound: Bound | None = None
    includes_missing: bool = False

    @property
    def is_categorical(self) -> bool:
        """Whether the split is on the indicator of a category."""
        return self.encoded_feature.kind is FeatureKind.CATEGORY

    @property
    def subject(self) -> str:
        """The name that the conditions to be merged with this one share."""
        return self.encoded_feature.feature if self.is_categorical else self.encoded_feature.name


def make_split_conditions(
    feature: EncodedFeature, threshold: float, is_missing_left: bool | None
) -> tuple[Condition, Condition]:
    """Return a split's left and right conditions; `is_missing_left` is None without gaps."""
    if feature.kind is FeatureKind.CATEGORY:
        return Condition(feature, is_left=True), Condition(feature, is_left=False)
    left_bound = right_bound = None
    if np.isfinite(threshold):
        raw_threshold = feature.decode_threshold(threshold)
        value = format_exact_value(raw_threshold, feature.kind)
        # A new row can equal the threshold, where rounding decides its branch.
        operators = ("≤", ">") if feature.is_routed_left(raw_threshold, threshold) else ("<", "≥")
        left_bound, right_bound = (Bound(operator, value) for operator in operators)
    return (
        Condition(feature, True, left_bound, includes_missing=is_missing_left is True),
        Condition(feature, False, right_bound, includes_missing=is_missing_left is False),
    )


def merge_conditions(
    path: Sequence[Condition], categories: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """Return one text for each subject on a `path` from the root, in order of first use."""
    by_subject: dict[str, list[Condition]] = {}
    for condition in path:
        by_subject.setdefault(condition.subject, []).append(condition)
    return {
        subject: _format_set(conditions, categories[subject])
        if conditions[0].is_categorical
        else _format_range(conditions)
        for subject, conditions in by_subject.items()
    }


def find_features_open_to_unseen_categories(path: Sequence[Condition]) -> list[str]:
    """Return the categorical features on `path` that an unseen category satisfies."""
    categorical = [condition for condition in path if condition.is_categorical]
    closed_subjects = {condition.subject for condition in categorical if not condition.is_left}
    subjects = dict.fromkeys(condition.subject for condition in categorical)
    return [subject for subject in subjects if subject not in closed_subjects]


def _format_range(conditions: Sequence[Condition]) -> str:
    name = conditions[0].subject
    if any(condition.bound is None and not condition.is_left for condition in conditions):
        return f"{name} is missing"
    # A deeper bound on the same side implies the earlier one.
    bounds = {condition.is_left: condition.bound for condition in conditions if condition.bound}
    if not bounds:
        return f"{name} is not missing"
    *lower_bounds, last_bound = (bounds[is_left] for is_left in sorted(bounds))
    prefix = "".join(
        f"{bound.value} {MIRRORED_OPERATORS[bound.operator]} " for bound in lower_bounds
    )
    includes_missing = all(condition.includes_missing for condition in conditions)
    suffix = MISSING_SUFFIX if includes_missing else ""
    return f"{prefix}{name} {last_bound.operator} {last_bound.value}{suffix}"


def _format_set(conditions: Sequence[Condition], categories: Sequence[str]) -> str:
    name = conditions[0].subject
    for condition in conditions:
        if not condition.is_left:
            return condition.encoded_feature.name
    tested = {condition.encoded_feature.level for condition in conditions}
    excluded = [category for category in categories if category in tested]
    remaining = [category for category in categories if category not in tested]
    if 0 < len(remaining) <= max(len(excluded), MAX_ALWAYS_LISTED_CATEGORIES):
        return f"{name} is {_format_categories(remaining)}"
    return f"{name} is not {_format_categories(excluded)}"


def _format_categories(categories: Sequence[str]) -> str:
    if len(categories) == 1:
        return categories[0]
    items = [f"“{item}”" if SET_PUNCTUATION & set(item) else item for item in categories]
    return f"one of {{{', '.join(items)}}}"
