"""The serializer of `Dataset`."""

import io

import pandas as pd

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.serialization import RecordSerializer, map_to_same_keys
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.pipeline_input import PipelineInput

PIPELINE_CELLS = f"{paths.DATA_DIRECTORY}/pipeline_input.parquet"
PIPELINE_METADATA = f"{paths.DATA_DIRECTORY}/pipeline_input.json"
PIPELINE_SERIALIZER = RecordSerializer(
    map_to_same_keys("columns", "classifier_names", "teacher_names")
)
METADATA_SERIALIZER = RecordSerializer(
    {
        "name": "name",
        "target": "target",
        "digest": "digest",
        "features": "features",
        "excluded_row_counts": "left_out",
        "roles": "roles",
        "is_id_inferred": "id_detected",
        "declared_features": "declared",
        "first_validation_row_id": "first_validation_row",
    }
)


def save_dataset(directory: ArtifactDirectory, dataset: Dataset) -> None:
    """Write `dataset` without its ignored features, which often contain personal data."""
    used_features = dataset.raw_features[list(dataset.X)]
    schema_table = pd.DataFrame(dataset.features)[["name", "kind", "reason"]]
    directory.write_bytes(paths.FEATURE_VALUES, used_features.to_parquet(index=True))
    directory.write_bytes(paths.ROW_METADATA, dataset.row_metadata.to_parquet(index=True))
    directory.write_table(paths.FEATURE_SCHEMA, schema_table)
    if dataset.cells is not None:
        used_cells = dataset.cells[[*dataset.X, dataset.target]]
        directory.write_bytes(paths.INPUT_CELLS, used_cells.to_parquet(index=True))
    if (pipeline_input := dataset.pipeline_input) is not None:
        directory.write_bytes(PIPELINE_CELLS, pipeline_input.cells.to_parquet(index=True))
        directory.write_json(PIPELINE_METADATA, PIPELINE_SERIALIZER.serialize(pipeline_input))
    # Written last: its existence marks the dataset as complete.
    directory.write_json(paths.DATASET_METADATA, METADATA_SERIALIZER.serialize(dataset))


def load_dataset(directory: ArtifactDirectory) -> Dataset:
    """Read the dataset of a run. Attributes that its format lacks get their defaults."""
    return Dataset(
        **METADATA_SERIALIZER.deserialize(directory.read_json(paths.DATASET_METADATA)),
        raw_features=_read_parquet(directory, paths.FEATURE_VALUES),
        row_metadata=_read_parquet(directory, paths.ROW_METADATA),
        pipeline_input=_load_pipeline_input(directory),
    )


def load_input_cells(directory: ArtifactDirectory, dataset: Dataset) -> pd.DataFrame:
    """Read the features and the target of an unfinished run as typed.

    A run that was started in format 1 or 2 has only the parsed cells.
    """
    if directory.exists(paths.INPUT_CELLS):
        return _read_parquet(directory, paths.INPUT_CELLS)
    return dataset.raw_features.join(dataset.row_metadata["label"].rename(dataset.target))


def _load_pipeline_input(directory: ArtifactDirectory) -> PipelineInput | None:
    if not directory.exists(PIPELINE_METADATA):
        return None
    fields = PIPELINE_SERIALIZER.deserialize(directory.read_json(PIPELINE_METADATA))
    return PipelineInput(**fields, cells=_read_parquet(directory, PIPELINE_CELLS))


def _read_parquet(directory: ArtifactDirectory, path: str) -> pd.DataFrame:
    return pd.read_parquet(io.BytesIO(directory.read_bytes(path)))
