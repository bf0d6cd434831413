"""Completes a classifier or teacher to a Pipeline that takes the rows of a dataset."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from isel_mlflow.classifiers.preset_pipeline import make_preset_pipeline
from isel_mlflow.classifiers.user_pipeline import bind_document_column, reads_documents
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.schema.input_columns import InputColumn
from isel_mlflow.schema.parsing import apply_schema


def build_classifier(estimator: Any, dataset: Dataset) -> Any:
    """Return an estimator that takes the rows of `Dataset.get_classifier_input`."""
    pipeline_input = dataset.pipeline_input
    if pipeline_input is None or pipeline_input.classifier_columns is None:
        return _add_preset_preprocessing(estimator, dataset)
    return _bind_columns(estimator, pipeline_input.classifier_columns)


def build_teacher(estimator: Any, dataset: Dataset) -> Any:
    """Return an estimator that takes the rows of `Dataset.get_teacher_input`."""
    pipeline_input = dataset.pipeline_input
    if pipeline_input is None:
        return _add_preset_preprocessing(estimator, dataset)
    if pipeline_input.teacher_names is None:
        columns, teacher = None, _add_preset_preprocessing(estimator, dataset)
    else:
        columns = pipeline_input.get_columns(pipeline_input.teacher_names)
        teacher = _bind_columns(estimator, columns)
    converter = FunctionTransformer(_make_converter(dataset, columns))
    return Pipeline([("columns", converter), ("teacher", teacher)])


def make_row_converter(dataset: Dataset) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """Return a picklable function from the teacher's input to the classifier's."""
    pipeline_input = dataset.pipeline_input
    return _make_converter(dataset, pipeline_input.classifier_columns if pipeline_input else None)


def _make_converter(
    dataset: Dataset, columns: list[InputColumn] | None
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    if columns is None:
        return partial(apply_schema, schema=dataset.features)
    return itemgetter([column["heading"] for column in columns])


def _add_preset_preprocessing(estimator: Any, dataset: Dataset) -> Pipeline:
    X, _ = dataset.get_split("train")
    return make_preset_pipeline(estimator, X, dataset.features, counts_ignored=False)


def _bind_columns(estimator: Any, columns: list[InputColumn]) -> Any:
    if reads_documents(estimator):
        return bind_document_column(estimator, columns[0]["heading"])
    return estimator
