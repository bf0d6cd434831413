"""Chooses the columns that a user's Pipeline receives, and records them in the dataset."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from isel_mlflow.artifacts.estimator_snapshot import LoadedEstimator
from isel_mlflow.classifiers.parameter_checks import adapt_to_labels
from isel_mlflow.classifiers.user_pipeline import (
    get_named_columns,
    has_own_preprocessing,
    reads_documents,
)
from isel_mlflow.cli.user_estimators import RunEstimators
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.pipeline_input import (
    PipelineInput,
    infer_input_column,
    is_changed_by_type_inference,
)
from isel_mlflow.exceptions import InputError
from isel_mlflow.parallel import isolate_fit
from isel_mlflow.problem import requires_encoded_labels
from isel_mlflow.schema.features import (
    AUDIT_REASON,
    FREE_TEXT_REASON,
    OVERRIDE_REASON,
    create_feature,
    get_ignored_features,
)
from isel_mlflow.schema.input_columns import InputColumn, cast_column
from isel_mlflow.schema.parsing import FeatureSchema, cast_columns, normalize_name

EXCLUDED_REASONS = (OVERRIDE_REASON, AUDIT_REASON)
# A Pipeline receives these although the presets ignore them. It receives an identifier, or a column
# with a role, only if it needs that column.
INCLUDED_REASONS = (FREE_TEXT_REASON, "constant", "empty")
UNUSED_REASON = "not used by the Pipeline"
TEACHER_ONLY_REASON = "by the classifier; the teacher reads it, so it is stored with the run"
PROBE_ROWS_PER_CLASS = 100


def attach_pipeline_input(dataset: Dataset, estimators: RunEstimators) -> Dataset:
    """Return a freshly read `dataset` with the input of those estimators that are Pipelines."""
    classifier_names = _choose_columns("classifier", estimators.classifier, dataset)
    teacher_names = _choose_columns("teacher", estimators.teacher, dataset)
    if classifier_names is None and teacher_names is None:
        return dataset
    names = list(dict.fromkeys([*(classifier_names or dataset.X), *(teacher_names or ())]))
    columns = _infer_columns(dataset, names)
    cells = dataset.get_cells()[names]
    _check_complete(dataset, cells)
    dataset = _update_features(dataset, columns, classifier_names or list(dataset.X))
    return replace(
        dataset, pipeline_input=PipelineInput(columns, classifier_names, teacher_names, cells)
    )


def _choose_columns(
    option: str, loaded: LoadedEstimator | None, dataset: Dataset
) -> list[str] | None:
    """Return the names of the columns that the estimator receives; None if it is no Pipeline."""
    if loaded is None or not has_own_preprocessing(loaded.estimator):
        return None
    estimator, reasons = loaded.estimator, get_ignored_features(dataset.features)
    all_names = [feature["name"] for feature in dataset.features]
    allowed_names = [name for name in all_names if reasons.get(name) not in EXCLUDED_REASONS]
    if reads_documents(estimator):
        return [_find_document_column(option, dataset)]
    if named_columns := get_named_columns(estimator):
        required_names = list(map(normalize_name, named_columns))
        if missing_names := [name for name in required_names if name not in allowed_names]:
            raise InputError(
                f"{option} reads the columns {missing_names}, which are ignored or are not among "
                "the features of the table."
            )
        return [name for name in allowed_names if name in required_names]
    fitted_names = map(normalize_name, loaded.feature_names or ())
    if names := [name for name in fitted_names if name in allowed_names]:
        return names
    optional_names = [
        name for name in allowed_names if name in reasons and reasons[name] not in INCLUDED_REASONS
    ]
    return _drop_unneeded_columns(estimator, dataset, allowed_names, optional_names)


def _find_document_column(option: str, dataset: Dataset) -> str:
    features = dataset.features
    names = (
        [feature["name"] for feature in features if feature["kind"] == "text"]
        or [feature["name"] for feature in features if feature["reason"] == FREE_TEXT_REASON]
        or [feature["name"] for feature in features if feature["kind"] == "categorical"]
    )
    if len(names) != 1:
        raise InputError(
            f"{option} starts with a text vectorizer, so it needs exactly one text column; found "
            f"{names}. Name the column with --text."
        )
    return names[0]


def _drop_unneeded_columns(
    estimator: Any, dataset: Dataset, names: list[str], optional_names: list[str]
) -> list[str]:
    """Keep none, one or all of `optional_names`: the first choice with which `fit` succeeds."""
    if not optional_names:
        return names
    labels = dataset.row_metadata["label"].loc[dataset.get_row_ids("train")]
    labels = labels.groupby(labels).head(PROBE_ROWS_PER_CLASS)
    cells = dataset.get_cells().loc[labels.index]
    choices = [
        [name for name in names if name not in optional_names or name in kept_names]
        for kept_names in ([], *([name] for name in optional_names), optional_names)
    ]
    for choice in choices:
        if _can_fit(estimator, cast_columns(cells, _infer_columns(dataset, choice)), labels):
            return choice
    return choices[0] or names


@isolate_fit()
def _can_fit(estimator: Any, X: pd.DataFrame, labels: pd.Series) -> bool:
    classes, class_codes = np.unique(labels.to_numpy(), return_inverse=True)
    estimator = clone(estimator)
    adapt_to_labels(estimator, classes)
    try:
        estimator.fit(
            X, class_codes if requires_encoded_labels(estimator) else classes[class_codes]
        )
    except Exception:  # the user's code may raise any type for a missing column
        return False
    return True


def _infer_columns(dataset: Dataset, names: list[str]) -> list[InputColumn]:
    features = {feature["name"]: feature for feature in dataset.features}
    cells = dataset.get_cells()
    return [
        infer_input_column(features[name], cells[name], dataset.source_dtypes) for name in names
    ]


def _check_complete(dataset: Dataset, cells: pd.DataFrame) -> None:
    """Reject a column that the presets ignore, and that `test_data` or `validation_data` lacks."""
    ignored_names = [name for name in get_ignored_features(dataset.features) if name in cells]
    has_values = cells[ignored_names].notna().groupby(dataset.row_metadata["part"]).any()
    for name, is_present in has_values.items():
        if is_present["train"] and not is_present.all():
            raise InputError(
                f"The Pipeline reads the column {name!r}, which is missing or empty in the "
                f"{is_present.idxmin()} rows."
            )


def _update_features(
    dataset: Dataset, columns: list[InputColumn], classifier_names: list[str]
) -> Dataset:
    """Make the schema describe the classifier's columns as used, and all others as ignored."""
    columns_by_name = {column["name"]: column for column in columns}
    raw_features, features = dataset.raw_features.copy(deep=False), []
    for feature in dataset.features:
        name, is_ignored = feature["name"], feature["kind"] == "ignored"
        if name in classifier_names:
            values = cast_column(dataset.get_cells()[name], columns_by_name[name])
            if is_ignored:
                raw_features[name] = values
            features.append(_describe_used_feature(feature, values))
        elif name in columns_by_name and name not in dataset.roles.values():
            features.append(create_feature(name, "ignored", TEACHER_ONLY_REASON))
        else:
            features.append(
                feature if is_ignored else create_feature(name, "ignored", UNUSED_REASON)
            )
    return replace(dataset, features=features, raw_features=raw_features)


def _describe_used_feature(feature: FeatureSchema, values: pd.Series) -> FeatureSchema:
    feature = feature.copy()
    if feature["kind"] == "ignored":
        feature["kind"] = "numeric" if values.dtype.kind in "fiub" else "text"
        feature["reason"] = ""
    if isinstance(values.dtype, pd.StringDtype) and is_changed_by_type_inference(values):
        feature["as_text"] = True
    return feature
