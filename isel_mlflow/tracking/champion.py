"""Loads a registered champion, with what its source run adds to an older format."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.exceptions import MlflowException

from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.task_metadata import deserialize_task
from isel_mlflow.artifacts.upgrade import read_format_1_task, upgrade_champion
from isel_mlflow.exceptions import InputError
from isel_mlflow.model_selection.logged_model import LoggedModel, TaskMetadata
from isel_mlflow.schema.parsing import METADATA_FILE
from isel_mlflow.tracking import registry
from isel_mlflow.tracking.runs import Run
lazy from isel_mlflow.tracking.models import load_model


def get_champion_task(model_name: str) -> TaskMetadata | None:
    """Return the champion's task without loading the model; None if it cannot be known."""
    try:
        return _read_task(model_name, registry.get_champion_version(model_name))
    except InputError:
        return None
    except MlflowException as error:
        # A user who may not read the champion can still select rows.
        if error.error_code not in (registry.PERMISSION_DENIED_CODE, *registry.NOT_FOUND_CODES):
            raise
        return None


def _read_task(model_name: str, version: str) -> TaskMetadata | None:
    with TemporaryDirectory() as temporary_directory:
        uri = registry.get_version_uri(model_name, version)
        path = mlflow.artifacts.download_artifacts(uri, dst_path=temporary_directory)
        model_directory = ArtifactDirectory(Path(path))
        if not model_directory.exists(METADATA_FILE):
            return None
        metadata = model_directory.read_json(METADATA_FILE)
    with _open_source_run(model_name, version) as download_run:
        return deserialize_task(metadata) or read_format_1_task(download_run(), metadata["classes"])


def load_champion(model_name: str, version: str) -> LoggedModel | None:
    """Load a registered version; return None if this package did not log it."""
    champion = load_model(registry.get_version_uri(model_name, version))
    if champion is None:
        return None
    with _open_source_run(model_name, version) as download_run:
        return upgrade_champion(champion, download_run)


@contextmanager
def _open_source_run(model_name: str, version: str) -> Iterator[Callable[[], ArtifactDirectory]]:
    """Yield a function that downloads the artifacts of a version's run."""
    with TemporaryDirectory() as temporary_directory:
        directory = ArtifactDirectory(Path(temporary_directory))
        yield partial(_download_source_run, model_name, version, directory)


def _download_source_run(
    model_name: str, version: str, directory: ArtifactDirectory
) -> ArtifactDirectory:
    """Return `directory`, which stays empty if the run no longer exists."""
    if run_id := registry.get_version_run_id(model_name, version):
        with suppress(InputError):
            Run.from_id(run_id).download_artifacts(directory)
    return directory
