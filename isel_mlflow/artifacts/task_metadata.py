"""The serializer of `TaskMetadata`, which is part of a logged model's metadata file."""

from collections.abc import Mapping
from typing import Any

from isel_mlflow.artifacts.serialization import RecordSerializer, map_to_same_keys
from isel_mlflow.artifacts.upgrade import upgrade_task_fields
from isel_mlflow.model_selection.logged_model import TaskMetadata

TASK_KEY = "purpose"
TASK_SERIALIZER = RecordSerializer(map_to_same_keys("target", "scoring", "pos_label"))


def serialize_task(task_metadata: TaskMetadata | None) -> dict[str, Any]:
    """Return the entry that stores `task_metadata` in a model's metadata."""
    return {TASK_KEY: TASK_SERIALIZER.serialize(task_metadata)}


def deserialize_task(metadata: Mapping[str, Any]) -> TaskMetadata | None:
    """Return the task in a model's metadata, or None if it has none."""
    if TASK_KEY not in metadata:
        return None
    fields = TASK_SERIALIZER.deserialize(metadata[TASK_KEY])
    return TaskMetadata(**upgrade_task_fields(fields, metadata["classes"]))
