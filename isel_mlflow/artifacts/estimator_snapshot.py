"""A copy of the user's unfitted estimator and its code, with which a run can be resumed."""

import pickle
from dataclasses import dataclass, field
from typing import Any

import cloudpickle

from isel_mlflow.artifacts.dependencies import find_dependencies
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.import_scope import ImportScope
from isel_mlflow.artifacts.models import CODE_DIRECTORY, create_code_scope

ESTIMATOR_FILE = "estimator.pkl"
METADATA_FILE = "estimator.json"


@dataclass(frozen=True)
class LoadedEstimator:
    """An unfitted estimator.

    Attributes
    ----------
    scope : ImportScope
        The user's modules that it needs.
    feature_names : list of str or None
        The columns on which the source model was fitted, if it recorded them.
    """

    estimator: Any
    scope: ImportScope = field(default_factory=ImportScope)
    feature_names: list[str] | None = None


def has_snapshot(directory: ArtifactDirectory) -> bool:
    """Return True if `save_snapshot` has completed in `directory`."""
    return directory.exists(METADATA_FILE)


def save_snapshot(directory: ArtifactDirectory, loaded: LoadedEstimator) -> None:
    """Write the estimator, and the user's source files that it needs."""
    with loaded.scope.activate():
        for path, source in find_dependencies(loaded.estimator).sources.items():
            directory.write_bytes(f"{CODE_DIRECTORY}/{path}", source)
        directory.write_bytes(ESTIMATOR_FILE, cloudpickle.dumps(loaded.estimator))
    try:
        _load_estimator(directory)
    except OSError:
        # A module reads a file beside it when imported. Outside the scope it is pickled by value.
        directory.write_bytes(ESTIMATOR_FILE, cloudpickle.dumps(loaded.estimator))
    directory.write_json(METADATA_FILE, {"feature_names": loaded.feature_names})


def load_snapshot(directory: ArtifactDirectory) -> LoadedEstimator:
    """Read the files of `save_snapshot`."""
    feature_names = directory.read_json(METADATA_FILE)["feature_names"]
    return LoadedEstimator(*_load_estimator(directory), feature_names)


def _load_estimator(directory: ArtifactDirectory) -> tuple[Any, ImportScope]:
    scope = create_code_scope(directory.root / CODE_DIRECTORY)
    with scope.activate():
        return pickle.loads(directory.read_bytes(ESTIMATOR_FILE)), scope
