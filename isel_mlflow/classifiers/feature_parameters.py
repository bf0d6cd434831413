"""Translates parameters that refer to the user's columns to the columns that a preset encodes."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from isel_mlflow.exceptions import InputError
from isel_mlflow.problem import requires_encoded_labels
from isel_mlflow.schema.parsing import normalize_name

CATEGORICAL_PARAMETERS = ("categorical_features", "categorical_feature", "feature_types")
CATEGORICAL_FEATURE_TYPE = "c"  # in XGBoost's `feature_types`
DETECTION_KEYWORDS = ("from_dtype", "auto")
INTERACTION_KEYWORDS = ("pairwise", "no_interactions")
UNSUPPORTED_METRIC_PARAMS = frozenset({"V", "VI"})  # variances in the units of the raw columns


@dataclass(frozen=True)
class UserColumns:
    """The columns that a parameter may refer to.

    Attributes
    ----------
    names : list of str
        All columns except the target, in the user's order.
    used_names : list of str
        Those that are not ignored.
    counts_ignored : bool
        Whether an index certainly counts ignored columns. It does in Python, where it indexes `X`.
    """

    names: list[str]
    used_names: list[str]
    counts_ignored: bool = True

    def resolve_column(self, parameter: str, key: Any) -> str:
        """Return the name of the column that the name or index `key` refers to."""
        if isinstance(key, str) and normalize_name(key) in self.names:
            return normalize_name(key)
        if not isinstance(key, Integral) or not 0 <= int(key) < len(self.names):
            raise InputError(
                f"{parameter} refers to {key!r}, which is not the name or index of a feature. "
                f"The features are {self.used_names}."
            )
        leading_names = self.names[: int(key) + 1]
        ignored_names = [name for name in leading_names if name not in self.used_names]
        if ignored_names and not self.counts_ignored:
            raise InputError(
                f"The index {key} in {parameter} is ambiguous, since it may or may not count the "
                f"ignored column {ignored_names[0]!r}. Refer to the features by name."
            )
        return leading_names[-1]

    def map_values(self, parameter: str, values: Any) -> dict[str, Any]:
        """Return by column name the entries of a mapping, or of a list with one for each column."""
        if isinstance(values, Mapping):
            return {self.resolve_column(parameter, key): value for key, value in values.items()}
        for names in (self.used_names, self.names):
            if len(values) == len(names):
                return dict(zip(names, values, strict=True))
        raise InputError(
            f"{parameter} must have one entry for each of the features {self.used_names}; "
            f"got {len(values)}."
        )


@dataclass(frozen=True)
class Encoding:
    """The user's column behind each input of the classifier, and the columns that are numeric."""

    source_names: list[str]
    numeric_names: list[str]


def find_declared_categories(classifier: Any, columns: UserColumns) -> set[str]:
    """Return the columns that the parameters of `classifier` declare categorical."""
    names: set[str] = set()
    for path, value in _get_parameters(classifier, CATEGORICAL_PARAMETERS).items():
        if path.endswith("feature_types"):
            types = columns.map_values(path, value)
            names |= {name for name, kind in types.items() if kind == CATEGORICAL_FEATURE_TYPE}
        elif np.asarray(value).dtype == bool:
            names |= {name for name, is_set in columns.map_values(path, value).items() if is_set}
        else:
            names |= {columns.resolve_column(path, key) for key in _parse_list(path, value)}
    return names


def translate_parameters(classifier: Any, columns: UserColumns, encoding: Encoding) -> Any:
    """Return `classifier`, or a clone of it whose parameters refer to the encoded columns."""
    # The declared columns are one-hot encoded, which leaves no category code to declare.
    changes: dict[str, Any] = dict.fromkeys(_get_parameters(classifier, CATEGORICAL_PARAMETERS))
    for path, value in _get_parameters(classifier, TRANSLATORS).items():
        owner_path, _, name = path.rpartition("__")
        owner = classifier.get_params()[owner_path] if owner_path else classifier
        changes[path] = TRANSLATORS[name](path, value, columns, encoding)
        if name.endswith("_constraints") and requires_encoded_labels(owner):
            changes[path] = _format_for_xgboost(name, changes[path])
    return clone(classifier).set_params(**changes) if changes else classifier


def _get_parameters(classifier: Any, names: Sequence[str] | Mapping[str, Any]) -> dict[str, Any]:
    """Return by path the parameters in `names`, nested ones too, that refer to columns."""
    if classifier is None:
        return {}
    keywords = (*DETECTION_KEYWORDS, *INTERACTION_KEYWORDS)
    return {
        path: value
        for path, value in classifier.get_params().items()
        if path.rpartition("__")[2] in names
        and value is not None
        and not (isinstance(value, str) and value in keywords)
    }


def _parse_list(parameter: str, value: Any) -> Any:
    """Parse XGBoost's text form of a list, such as "(0,1,-1)"; return other values unchanged."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value.replace("(", "[").replace(",)", "]").replace(")", "]"))
    except ValueError:
        raise InputError(f"{parameter} must be a list; got {value!r}.") from None


def _format_for_xgboost(name: str, value: list) -> Any:
    # XGBoost reads the entries of a nested list as column names, and those of a string as indices.
    return tuple(value) if name == "monotone_constraints" else json.dumps(value)


def _translate_monotonicity(
    parameter: str, value: Any, columns: UserColumns, encoding: Encoding
) -> list[int]:
    directions = columns.map_values(parameter, _parse_list(parameter, value))
    for name, direction in directions.items():
        if direction and name in columns.used_names and name not in encoding.numeric_names:
            raise InputError(
                f"{parameter} constrains the feature {name!r}, which is categorical or text and "
                "has no order."
            )
    return [int(directions.get(name, 0)) for name in encoding.source_names]


def _translate_interactions(
    parameter: str, value: Any, columns: UserColumns, encoding: Encoding
) -> list[list[int]]:
    groups = []
    for keys in _parse_list(parameter, value):
        names = {columns.resolve_column(parameter, key) for key in keys}
        groups.append([index for index, name in enumerate(encoding.source_names) if name in names])
    return [group for group in groups if group]


def _translate_weights(
    parameter: str, value: Any, columns: UserColumns, encoding: Encoding
) -> list[float]:
    weights = columns.map_values(parameter, value)
    return [float(weights.get(name, 1.0)) for name in encoding.source_names]


def _translate_metric_params(
    parameter: str, value: dict[str, Any], columns: UserColumns, encoding: Encoding
) -> dict[str, Any]:
    if unsupported_keys := sorted(UNSUPPORTED_METRIC_PARAMS.intersection(value)):
        raise InputError(
            f"{parameter} cannot contain {unsupported_keys[0]!r}, because the features are "
            "standardised and encoded first. Pass a Pipeline that does its own preprocessing."
        )
    if value.get("w") is None:
        return value
    return value | {"w": np.array(_translate_weights(parameter, value["w"], columns, encoding))}


TRANSLATORS: dict[str, Callable[[str, Any, UserColumns, Encoding], Any]] = {
    "monotone_constraints": _translate_monotonicity,
    "monotonic_cst": _translate_monotonicity,
    "interaction_constraints": _translate_interactions,
    "interaction_cst": _translate_interactions,
    "feature_weights": _translate_weights,
    "feature_contri": _translate_weights,
    "metric_params": _translate_metric_params,
}
