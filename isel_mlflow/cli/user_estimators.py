"""Resolves `classifier` and `teacher`: a preset, a class, a model URI or a function."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

from sklearn.base import clone, is_classifier

from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.estimator_snapshot import (
    LoadedEstimator,
    has_snapshot,
    load_snapshot,
    save_snapshot,
)
from isel_mlflow.artifacts.import_scope import ImportScope
from isel_mlflow.artifacts.models import CODE_DIRECTORY
from isel_mlflow.classifiers.presets import make_classifier, set_classifier_params
from isel_mlflow.config import TrainingConfig
from isel_mlflow.exceptions import InputError, format_error
from isel_mlflow.tracking.source_models import download_model, load_source_estimator

SNAPSHOT_DIRECTORY = "estimators"  # in a staging directory; it is not uploaded
FUNCTION_PATTERN = re.compile(r"[\w.]+:[\w.]+")
URI_PATTERN = re.compile(r"[a-z][\w+-]*:/")


@dataclass(frozen=True)
class RunEstimators:
    """The classifier, with `classifier_params` set, and the teacher unless it is the default."""

    classifier: LoadedEstimator
    teacher: LoadedEstimator | None

    @classmethod
    def from_presets(cls, config: TrainingConfig) -> RunEstimators:
        """Create the estimators of options that name only presets or classes."""
        classifier = make_classifier(config.classifier, config.classifier_params)
        teacher = LoadedEstimator(make_classifier(config.teacher)) if config.teacher else None
        return cls(LoadedEstimator(classifier), teacher)


def is_user_estimator(name: str | None) -> bool:
    """Return True if `name` is a model URI or ``package.module:function``."""
    return name is not None and bool(URI_PATTERN.match(name) or FUNCTION_PATTERN.fullmatch(name))


def load_run_estimators(
    config: TrainingConfig, staging_directory: ArtifactDirectory, caller_directory: Path
) -> RunEstimators:
    """Load the estimators once for a run; a resumed run gets the same ones."""

    def load_estimator(option: str, name: str) -> LoadedEstimator:
        if not is_user_estimator(name):
            return LoadedEstimator(make_classifier(name))
        directory = staging_directory.get_subdirectory(f"{SNAPSHOT_DIRECTORY}/{option}")
        if not has_snapshot(directory):
            _save_user_estimator(option, name, [caller_directory, Path.cwd()], directory)
        return load_snapshot(directory)

    classifier = load_estimator("classifier", config.classifier)
    estimator = set_classifier_params(classifier.estimator, config.classifier_params)
    teacher = load_estimator("teacher", config.teacher) if config.teacher else None
    return RunEstimators(replace(classifier, estimator=estimator), teacher)


def _save_user_estimator(
    option: str, name: str, import_directories: list[Path], output_directory: ArtifactDirectory
) -> None:
    with TemporaryDirectory() as temporary_directory:
        model_directory = None
        if URI_PATTERN.match(name):
            model_directory = download_model(name, Path(temporary_directory))
            import_directories = [model_directory / CODE_DIRECTORY, *import_directories]
        scope = ImportScope(import_directories)
        try:
            with scope.activate():
                if model_directory is None:
                    source = resolve_name(name)()
                else:
                    source = load_source_estimator(model_directory)
                loaded = _describe_estimator(source, scope)
        except Exception as error:  # the user's code may raise any type
            raise InputError(f"{option}={name!r} cannot be loaded. {format_error(error)}") from None
        save_snapshot(output_directory, loaded)


def _describe_estimator(source: Any, scope: ImportScope) -> LoadedEstimator:
    """Return an unfitted clone of `source`, or of its best estimator if it is a fitted search."""
    estimator = getattr(source, "best_estimator_", source)
    if not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise InputError(
            f"It must be a classifier or a Pipeline ending in one; got {type(estimator).__name__}."
        )
    feature_names = getattr(estimator, "feature_names_in_", None)
    if feature_names is not None:
        feature_names = list(map(str, feature_names))
    return LoadedEstimator(clone(estimator), scope, feature_names)
