"""Resolves the defaults of `metric` and `positive_label`."""

from copy import replace
from typing import Any

import numpy as np

from isel_mlflow.config import AUTO_METRIC, TrainingConfig
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.label_lookup import find_label, resolve_label
from isel_mlflow.metrics.metric import make_metric, resolve_auto_metric
from isel_mlflow.model_selection.logged_model import TaskMetadata


def resolve_training_config(config: TrainingConfig, dataset: Dataset) -> TrainingConfig:
    """Fill in the defaults that depend on the class counts. A resolved `config` is unchanged."""
    # Only the validation rows, if there are any, represent the population that is served.
    row_ids = dataset.get_row_ids("validation" if dataset.validation_row_count else "train")
    labels = dataset.row_metadata["label"].loc[row_ids].to_numpy()
    if config.metric == AUTO_METRIC:
        config = replace(config, metric=resolve_auto_metric(labels))
    return resolve_positive_label(config, dataset.classes, labels)


def resolve_positive_label(
    config: TrainingConfig, classes: np.ndarray, labels: np.ndarray | None = None
) -> TrainingConfig:
    """Set `positive_label` to the class that the metric scores, or to None if there is none."""
    metric = make_metric(config.metric, classes, get_pos_label(config, classes), labels)
    positive_class = metric.positive_class
    return replace(config, positive_label=None if positive_class is None else str(positive_class))


def get_pos_label(config: TrainingConfig, classes: np.ndarray) -> Any:
    """Return the class that `positive_label` names, or None if it is not set."""
    if config.positive_label is None:
        return None
    return resolve_label(config.positive_label, classes, "positive_label")


def inherit_champion_scoring(
    config: TrainingConfig, dataset: Dataset, task: TaskMetadata | None
) -> TrainingConfig:
    """Take the metric and the positive class that `config` leaves open from the champion."""
    if task is None or task.target.casefold() != dataset.target.casefold():
        return config
    is_applicable = isinstance(task.scoring, str) or len(task.scoring) == len(dataset.classes)
    if config.metric == AUTO_METRIC and is_applicable:
        config = replace(config, metric=task.scoring)
    if config.metric != task.scoring or config.positive_label is not None or task.pos_label is None:
        return config
    if find_label(str(task.pos_label), dataset.classes) is None:
        return config
    return replace(config, positive_label=str(task.pos_label))
