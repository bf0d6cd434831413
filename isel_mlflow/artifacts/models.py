"""The serializers of `PyfuncModel` and `LoggedModel`."""

import atexit
import pickle
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import cloudpickle
import skops.io

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.dependencies import find_dependencies
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.fingerprints import load_embedded_fingerprint
from isel_mlflow.artifacts.import_scope import ImportScope
from isel_mlflow.artifacts.served_package import import_served_pipeline, unwrap_served_pipeline
from isel_mlflow.artifacts.sklearn_migration import load_migrated_pipeline
from isel_mlflow.artifacts.task_metadata import deserialize_task, serialize_task
from isel_mlflow.artifacts.trusted_types import find_untrusted_types
from isel_mlflow.model_selection.logged_model import LoggedModel
from isel_mlflow.schema.parsing import METADATA_FILE, PyfuncModel

# These three names are MLflow's.
SKOPS_FILE = "model.skops"
PICKLE_FILE = "model.pkl"
CODE_DIRECTORY = "code"
LEGACY_CALIBRATED_FILE = "calibrated.skops"  # formats 1 and 2


@dataclass(frozen=True)
class SavedPipeline:
    """What MLflow must know of the files that `save_pipeline` wrote.

    Attributes
    ----------
    estimator : ServedPipeline
    trusted_types : list of str or None
        The types that skops must trust; None if the estimator was pickled.
    packages : set of str
        The top-level names of the installed modules that it needs.
    """

    estimator: Any
    trusted_types: list[str] | None
    packages: set[str]


def save_pipeline(
    directory: ArtifactDirectory, model: PyfuncModel, **extra_metadata: Any
) -> SavedPipeline:
    """Write `model` with the user's code that it needs, whose `ImportScope` must be active."""
    shutil.rmtree(directory.root, ignore_errors=True)  # an interrupted run may have written it
    estimator = import_served_pipeline().from_pyfunc_model(model)
    dependencies = find_dependencies(estimator)
    for path, source in dependencies.sources.items():
        directory.write_bytes(f"{CODE_DIRECTORY}/{path}", source)
    trusted_types = _save_with_skops(directory, estimator)
    if trusted_types is None:
        directory.write_bytes(PICKLE_FILE, cloudpickle.dumps(estimator))
    metadata = {
        "features": model.features,
        "classes": model.classes.tolist(),
        "input_columns": model.input_columns,
    }
    directory.write_json(METADATA_FILE, extra_metadata | metadata)
    return SavedPipeline(estimator, trusted_types, dependencies.packages)


def load_pipeline(directory: ArtifactDirectory, is_scope_active: bool = False) -> PyfuncModel:
    """Read the files of `save_pipeline`, migrating them to the installed scikit-learn.

    `is_scope_active` is True if the caller has activated an `ImportScope` for the model's code.
    """
    metadata = directory.read_json(METADATA_FILE)
    if "input_columns" not in metadata:
        return _load_legacy_pipeline(directory, metadata)
    import_served_pipeline()
    scope = ImportScope() if is_scope_active else create_code_scope(directory.root / CODE_DIRECTORY)
    with scope.activate():
        if directory.exists(PICKLE_FILE):
            estimator = pickle.loads(directory.read_bytes(PICKLE_FILE))
        else:
            estimator = load_migrated_pipeline(directory.root / SKOPS_FILE)
    return unwrap_served_pipeline(estimator, metadata)


def create_code_scope(code_directory: Path) -> ImportScope:
    """Return a scope for a copy of `code_directory` that lasts as long as this process."""
    if not code_directory.exists():
        return ImportScope()
    copy_directory = Path(mkdtemp(prefix="isel-code-"))
    atexit.register(shutil.rmtree, copy_directory, ignore_errors=True)
    shutil.copytree(code_directory, copy_directory, dirs_exist_ok=True)
    scope = ImportScope([copy_directory])
    scope.allow_deferred_imports()
    return scope


def save_logged_model(directory: ArtifactDirectory, logged_model: LoggedModel) -> SavedPipeline:
    """Write `logged_model` without its fingerprints, which would disclose its training rows."""
    task_entry = serialize_task(logged_model.task_metadata)
    saved_pipeline = save_pipeline(directory, logged_model.model, **task_entry)
    if logged_model.pre_refit_model is not None:
        subdirectory = directory.get_subdirectory(paths.PRE_REFIT_MODEL_DIRECTORY)
        save_logged_model(subdirectory, logged_model.pre_refit_model)
    return saved_pipeline


def load_logged_model(directory: ArtifactDirectory) -> LoggedModel | None:
    """Read the files of `save_logged_model`; return None if `directory` does not have them."""
    if not directory.exists(METADATA_FILE):
        return None
    metadata = directory.read_json(METADATA_FILE)
    return LoggedModel(
        load_pipeline(directory),
        load_embedded_fingerprint(directory, metadata),
        deserialize_task(metadata),
        load_logged_model(directory.get_subdirectory(paths.PRE_REFIT_MODEL_DIRECTORY)),
    )


def _save_with_skops(directory: ArtifactDirectory, estimator: Any) -> list[str] | None:
    """Return the types to trust, or None if skops cannot restore `estimator`, as with a lambda."""
    with suppress(Exception):  # the type of the error depends on the unsupported object
        content = skops.io.dumps(estimator)
        type_names = skops.io.get_untrusted_types(data=content)
        if not find_untrusted_types(type_names):
            skops.io.loads(content, trusted=type_names)
            directory.write_bytes(SKOPS_FILE, content)
            return type_names
    return None


def _load_legacy_pipeline(directory: ArtifactDirectory, metadata: dict[str, Any]) -> PyfuncModel:
    """Read formats 1 and 2, which store the calibrated Pipeline separately, and no parser."""
    pipeline, calibrated = (
        load_migrated_pipeline(directory.root / path) if directory.exists(path) else None
        for path in (SKOPS_FILE, LEGACY_CALIBRATED_FILE)
    )
    return PyfuncModel(pipeline, metadata["features"], metadata["classes"], calibrated)
