"""A logged model with the metadata that an unbiased comparison with another model requires."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.fingerprints import TrainingFingerprint
from isel_mlflow.metrics.metric import restrict_scoring
from isel_mlflow.schema.parsing import PyfuncModel


@dataclass(frozen=True)
class TaskMetadata:
    """What a model predicts, and how it was scored.

    Attributes
    ----------
    target : str
        The name of the label column.
    scoring : str or list of list of float
        A metric name, or a cost matrix over the model's classes.
    pos_label : object or None
        The class that a two-class metric scored.
    """

    target: str
    scoring: Any
    pos_label: Any = None


@dataclass(frozen=True)
class LoggedModel:
    """A model with a fingerprint of its training rows.

    Attributes
    ----------
    fingerprint : TrainingFingerprint or None
        None if it is unknown, because the model's run is not available.
    task_metadata : TaskMetadata or None
        None if it is unknown.
    pre_refit_model : LoggedModel or None
        For a model refitted on all labelled rows, the same candidate without the test rows.
    """

    model: PyfuncModel
    fingerprint: TrainingFingerprint | None
    task_metadata: TaskMetadata | None
    pre_refit_model: LoggedModel | None = None

    @property
    def holdout_model(self) -> LoggedModel:
        """The version of this model that was not fitted on its run's test rows."""
        return self.pre_refit_model or self


def build_task_metadata(
    dataset: Dataset, scoring: Any, model_classes: np.ndarray, pos_label: Any = None
) -> TaskMetadata:
    """Describe the task, with a cost matrix restricted to `model_classes` and JSON-serialisable."""
    scoring = restrict_scoring(scoring, dataset.classes, model_classes)
    if isinstance(scoring, np.ndarray):
        scoring = scoring.tolist()
    if isinstance(pos_label, np.generic):
        pos_label = pos_label.item()
    return TaskMetadata(dataset.target, scoring, pos_label)
