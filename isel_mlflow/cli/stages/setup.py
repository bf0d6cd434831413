"""Builds the inputs of a selection from a dataset and a command's options."""

from dataclasses import replace
from typing import Any

import numpy as np

from isel_mlflow.cli.scoring import get_pos_label, resolve_training_config
from isel_mlflow.cli.stages.estimators import build_classifier, build_teacher, make_row_converter
from isel_mlflow.cli.user_estimators import RunEstimators
from isel_mlflow.config import SearchConfig, TrainingConfig, rejoin_split_name
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.label_lookup import resolve_label
from isel_mlflow.metrics.metric import restrict_scoring
from isel_mlflow.parallel import Executor
from isel_mlflow.selection import (
    SelectionConfig,
    SelectionContext,
    TrainingData,
    build_selection_context,
)


def build_selection_inputs(
    dataset: Dataset,
    training_config: TrainingConfig,
    search_config: SearchConfig,
    estimators: RunEstimators | None = None,
) -> tuple[SelectionConfig, TrainingData]:
    """Return the configuration and the data for a selection from the training split.

    Without `estimators`, `training_config` must name presets or classes.
    """
    training_config = resolve_training_config(training_config, dataset)
    estimators = estimators or RunEstimators.from_presets(training_config)
    row_ids = dataset.get_row_ids("train")
    _, y = dataset.get_split("train")
    training_classes = np.unique(y)
    protected_labels = resolve_protected_labels(training_config.protect, dataset.classes)
    teacher = None
    if estimators.teacher is not None:
        teacher = build_teacher(estimators.teacher.estimator, dataset)
    selection_config = SelectionConfig(
        estimator=build_classifier(estimators.classifier.estimator, dataset),
        scoring=restrict_scoring(training_config.metric, dataset.classes, training_classes),
        search_config=search_config,
        seed=training_config.seed,
        teacher=teacher,
        protected_labels=[label for label in protected_labels if label in training_classes],
        pos_label=get_pos_label(training_config, dataset.classes),
        max_leaves=training_config.max_leaves,
    )
    data = TrainingData(
        dataset.get_classifier_input(row_ids),
        y,
        folds=dataset.make_folds(training_config.seed),
        sample_weight=dataset.get_sample_weight(row_ids),
        validation_row_count=dataset.validation_row_count,
    )
    if teacher is not None and dataset.pipeline_input is not None:
        raw_X = dataset.get_teacher_input(row_ids)
        data = replace(data, raw_X=raw_X, parse_raw=make_row_converter(dataset))
    return selection_config, data


def prepare_selection(
    dataset: Dataset,
    training_config: TrainingConfig,
    search_config: SearchConfig,
    executor: Executor,
    estimators: RunEstimators | None = None,
) -> SelectionContext:
    """Fit the preprocessing, the baseline and the teacher, which tuning and selection share."""
    selection_config, data = build_selection_inputs(
        dataset, training_config, search_config, estimators
    )
    return build_selection_context(selection_config, data, executor)


def resolve_protected_labels(names: tuple[str, ...], classes: np.ndarray) -> list[Any]:
    """Map the strings of `protect` to labels in `classes`: "true" to True, or "1.0" to 1."""
    class_names = list(map(str, classes.tolist()))
    return [
        resolve_label(name, classes, "protect") for name in rejoin_split_name(names, class_names)
    ]
