"""The serializer of a model's `TrainingFingerprint`, which is stored with its run."""

from dataclasses import replace
from typing import Any

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.serialization import RecordSerializer, map_to_same_keys
from isel_mlflow.datasets.fingerprints import TrainingFingerprint
from isel_mlflow.model_selection.logged_model import LoggedModel

FINGERPRINT_DIRECTORY = "fingerprint"  # relative to the root of a run's artifacts
METADATA_FILE = "trained_on.json"
METADATA_SERIALIZER = RecordSerializer(map_to_same_keys("data_hash", "roles"))
ARRAY_SERIALIZER = RecordSerializer(
    {"row_ids": "rows", "row_hashes": "fingerprints", "id_hashes": "ids", "group_hashes": "groups"}
)


def save_fingerprints(directory: ArtifactDirectory, logged_model: LoggedModel) -> None:
    """Write the fingerprints of `logged_model` and of its pre-refit model."""
    fingerprint = logged_model.fingerprint
    directory.write_arrays(paths.TRAINING_FINGERPRINT, ARRAY_SERIALIZER.serialize(fingerprint))
    directory.write_json(METADATA_FILE, METADATA_SERIALIZER.serialize(fingerprint))
    if logged_model.pre_refit_model is not None:
        subdirectory = directory.get_subdirectory(paths.PRE_REFIT_MODEL_DIRECTORY)
        save_fingerprints(subdirectory, logged_model.pre_refit_model)


def attach_fingerprints(directory: ArtifactDirectory, logged_model: LoggedModel) -> LoggedModel:
    """Return `logged_model` with the fingerprints of `save_fingerprints`, if they exist."""
    if not directory.exists(METADATA_FILE):
        return logged_model
    pre_refit_model = logged_model.pre_refit_model
    if pre_refit_model is not None:
        subdirectory = directory.get_subdirectory(paths.PRE_REFIT_MODEL_DIRECTORY)
        pre_refit_model = attach_fingerprints(subdirectory, pre_refit_model)
    fingerprint = _read_fingerprint(directory, directory.read_json(METADATA_FILE))
    return replace(logged_model, fingerprint=fingerprint, pre_refit_model=pre_refit_model)


def load_embedded_fingerprint(
    model_directory: ArtifactDirectory, metadata: dict[str, Any]
) -> TrainingFingerprint | None:
    """Return the fingerprint inside a model of format 1 or 2, and None for a later format."""
    if not model_directory.exists(paths.TRAINING_FINGERPRINT):
        return None
    return _read_fingerprint(model_directory, metadata)


def _read_fingerprint(
    directory: ArtifactDirectory, metadata: dict[str, Any]
) -> TrainingFingerprint:
    return TrainingFingerprint(
        **METADATA_SERIALIZER.deserialize(metadata),
        **ARRAY_SERIALIZER.deserialize(directory.read_arrays(paths.TRAINING_FINGERPRINT)),
    )
