"""Infers the schema of a table from its training rows, for the commands and the estimators."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from isel_mlflow.exceptions import InputError
from isel_mlflow.schema.categories import infer_categorical_schema
from isel_mlflow.schema.cells import (
    has_nested_values,
    has_text_dtype,
    parse_user_feature,
)
from isel_mlflow.schema.datetime_formats import infer_temporal_schema
from isel_mlflow.schema.features import (
    FREE_TEXT_REASON,
    OVERRIDE_REASON,
    create_feature,
    get_used_features,
)
from isel_mlflow.schema.hints import NO_HINTS, PANDAS_INDEX_COLUMN, ROW_LABELS_COLUMN, FormatHints
from isel_mlflow.schema.identifiers import (
    get_identifier_reason,
    is_mostly_unique,
    is_numeric_identifier,
)
from isel_mlflow.schema.number_formats import infer_number_schemas
from isel_mlflow.schema.parsing import (
    SERVER_MISSING_TOKENS,
    FeatureSchema,
    normalize_name,
    parse_categories,
    parse_feature,
)

type TypeOverride = tuple[str, str]  # the `kind` and `reason` of a feature

MAX_REPORTED_FEATURES = 5


def _infer_single_value_schema(name: str, values: pd.Series, has_missing: bool) -> FeatureSchema:
    if not has_missing:
        return create_feature(name, "ignored", "constant")
    # A checkbox is often exported as 1 or an empty cell, which imputation would make constant.
    return infer_categorical_schema(name, parse_categories(values), "set or empty")


def _refine_quantity_schema(feature: FeatureSchema, values: pd.Series) -> FeatureSchema:
    """Return `feature`, unless its values are all missing, all equal or identifiers."""
    name = feature["name"]
    numbers = parse_user_feature(values, feature).to_numpy()
    numbers = numbers[~np.isnan(numbers)]
    unique_count = len(pd.unique(numbers))
    if unique_count == 0:
        return create_feature(name, "ignored", "empty")
    if unique_count == 1:
        return _infer_single_value_schema(name, values, has_missing=len(numbers) < len(values))
    is_unitless = feature["kind"] == "numeric" and not feature["layout"] and "unit" not in feature
    if is_unitless and is_numeric_identifier(name, numbers, unique_count):
        return create_feature(name, "ignored", get_identifier_reason(name, values))
    return feature


def _infer_string_schema(name: str, values: pd.Series) -> FeatureSchema:
    """Return a categorical schema, unless the values are constant, identifiers or free text."""
    categories = parse_categories(values)
    non_missing = categories.dropna()
    unique_count = non_missing.nunique()
    if non_missing.isin(SERVER_MISSING_TOKENS).all():
        return create_feature(name, "ignored", "empty")
    if unique_count == 1:
        return _infer_single_value_schema(name, values, has_missing=len(non_missing) < len(values))
    if is_mostly_unique(unique_count, len(non_missing)):
        return create_feature(name, "ignored", get_identifier_reason(name, non_missing))
    return infer_categorical_schema(name, categories)


def infer_quantity_schemas(
    columns: Mapping[str, pd.Series],
    declared_numeric: Collection[str] = (),
    hints: FormatHints = NO_HINTS,
) -> dict[str, FeatureSchema]:
    """Return the schemas of those `columns` that contain quantities: numbers, dates or durations.

    `declared_numeric` names the features that the user declares as numeric.
    """
    schemas, number_candidates = {}, {}
    for name, values in columns.items():
        if values.dtype.kind in "fiub":
            schemas[name] = create_feature(name, "numeric")
        elif has_nested_values(values):
            continue
        elif feature := infer_temporal_schema(name, values, hints.datetime_formats.get(name)):
            schemas[name] = feature
            continue
        if name in declared_numeric or not isinstance(values.dtype, pd.CategoricalDtype):
            number_candidates[name] = values
    return schemas | infer_number_schemas(number_candidates, declared_numeric, hints)


def _contains_words(name: str, values: pd.Series) -> bool:
    cells = parse_feature(values, create_feature(name, "text"))
    return any(re.search(r"\w", cell) for cell in cells)


def _apply_type_override(
    name: str, values: pd.Series, override: TypeOverride, quantity_schema: FeatureSchema | None
) -> FeatureSchema:
    kind, reason = override
    if kind != "ignored" and has_nested_values(values):
        raise InputError(f"The feature {name!r} contains lists or records, so it cannot be {kind}.")
    if kind == "categorical":
        return infer_categorical_schema(name, parse_categories(values), reason)
    if kind == "numeric" and quantity_schema:
        return quantity_schema | {"reason": quantity_schema["reason"] or reason}
    if kind == "text" and not _contains_words(name, values):
        return create_feature(name, "ignored", "empty")
    return create_feature(name, kind, reason)


def _get_columns_by_name(frame: pd.DataFrame) -> dict[str, pd.Series]:
    columns = {}
    for heading, values in frame.items():
        name = normalize_name(heading)
        if name in columns:
            raise InputError(f"Two features are named {name!r}. Rename one.")
        columns[name] = values
    return columns


def _collect_type_overrides(
    columns: Mapping[str, pd.Series],
    user_overrides: Mapping[str, TypeOverride],
    text_features: Iterable[str],
    has_column_names: bool,
) -> dict[str, TypeOverride]:
    """Add the text features, and those whose name or dtype decides the kind, to the overrides."""
    overrides = dict(user_overrides)
    for name in map(normalize_name, text_features):
        if name not in columns:
            raise InputError(f"text names the feature {name!r}, which is not in the input.")
        overrides[name] = ("text", OVERRIDE_REASON)
    for name, values in columns.items():
        if name in overrides:
            continue
        if name in (ROW_LABELS_COLUMN, PANDAS_INDEX_COLUMN):
            overrides[name] = ("ignored", get_identifier_reason(name, values))
        elif has_nested_values(values):
            overrides[name] = ("ignored", "holds lists or records")
        elif not has_column_names and not has_text_dtype(values):
            overrides[name] = ("numeric", "")
    return overrides


def _check_has_used_features(schema: list[FeatureSchema]) -> None:
    if get_used_features(schema):
        return
    reasons = ", ".join(
        f"{feature['name']} ({feature['reason']})" for feature in schema[:MAX_REPORTED_FEATURES]
    )
    message = f"No usable feature remains: {reasons or 'the table has only the target'}."
    free_text = [feature["name"] for feature in schema if feature["reason"] == FREE_TEXT_REASON]
    if free_text:
        message += f" To use text, pass --text {free_text[0]}, or text={free_text[:1]} in Python."
    raise InputError(message)


def infer_schema(
    frame: pd.DataFrame,
    type_overrides: Mapping[str, TypeOverride] | None = None,
    *,
    text_features: Iterable[str] = (),
    has_column_names: bool = True,
    hints: FormatHints = NO_HINTS,
    quantity_schemas: Mapping[str, FeatureSchema] | None = None,
    allow_empty: bool = False,
) -> list[FeatureSchema]:
    """Return the JSON-serializable schema that `apply_schema` takes.

    Parameters
    ----------
    frame : DataFrame
        The training rows, typed or as strings, without the target.
    type_overrides : mapping of str to (str, str), optional
        The `kind` and `reason` of the features whose type is not to be inferred.
    text_features : iterable of str
        The features to use as free text.
    has_column_names : bool
        False for an array, whose numeric columns are never ignored as identifiers or constants.
    hints : FormatHints
        The formats that the file and the options specify.
    quantity_schemas : mapping of str to FeatureSchema, optional
        The result of `infer_quantity_schemas` on the file that contains `frame`.
    allow_empty : bool
        Whether every feature may be ignored, since a user's Pipeline reads the cells itself.

    Raises
    ------
    InputError
        If a format is ambiguous, or all features are ignored.
    """
    columns = _get_columns_by_name(frame)
    overrides = _collect_type_overrides(
        columns, type_overrides or {}, text_features, has_column_names
    )
    declared_numeric = {name for name, (kind, _) in overrides.items() if kind == "numeric"}
    quantities = dict(quantity_schemas or {})
    resolved_names = (set(overrides) - declared_numeric) | set(quantities)
    unresolved = {name: values for name, values in columns.items() if name not in resolved_names}
    quantities |= infer_quantity_schemas(unresolved, declared_numeric, hints)

    schema = []
    for name, values in columns.items():
        if name in overrides:
            feature = _apply_type_override(name, values, overrides[name], quantities.get(name))
        elif name in quantities:
            feature = _refine_quantity_schema(quantities[name], values)
        else:
            feature = _infer_string_schema(name, values)
        schema.append(feature | {"percent_cells": name in (hints.percent_columns or ())})
    if not allow_empty:
        _check_has_used_features(schema)
    return schema
