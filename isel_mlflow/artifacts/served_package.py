"""The package of standalone modules that every logged model carries in its code directory."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from sklearn.pipeline import Pipeline

from isel_mlflow.artifacts.directory import FORMAT_VERSION
from isel_mlflow.schema import parsing
from isel_mlflow.schema.parsing import PyfuncModel

# One process may load models of several formats, so each format has its own package name.
LOADER_PREFIX = "isel_model_loader"
LOADER_PACKAGE = f"{LOADER_PREFIX}_{FORMAT_VERSION}"
SOURCE_DIRECTORY = Path(parsing.__file__).parent
SOURCE_FILES = ("input_columns.py", "parsing.py", "served_pipeline.py")


def import_served_pipeline() -> Any:
    """Return `ServedPipeline` from `LOADER_PACKAGE`, which is the module that a saved model names.

    The package is imported from the installed sources, not from the copy in any model.
    """
    if LOADER_PACKAGE not in sys.modules:
        package = sys.modules[LOADER_PACKAGE] = ModuleType(LOADER_PACKAGE)
        package.__path__ = [str(SOURCE_DIRECTORY)]
    return import_module(f"{LOADER_PACKAGE}.served_pipeline").ServedPipeline


def get_loader_sources() -> dict[str, bytes]:
    """Return the content of each file of `LOADER_PACKAGE`, by its path in a code directory."""
    sources = {name: (SOURCE_DIRECTORY / name).read_bytes() for name in SOURCE_FILES}
    sources["__init__.py"] = b'"""Parses raw rows for this model."""\n'
    return {f"{LOADER_PACKAGE}/{name}": content for name, content in sources.items()}


def unwrap_served_pipeline(served_pipeline: Any, metadata: dict[str, Any]) -> PyfuncModel:
    """Invert `ServedPipeline.from_pyfunc_model`, with the schema in a model's `metadata`."""
    _, *transformer_steps, (name, classifier) = served_pipeline.steps
    calibrated = None
    if served_pipeline.calibrated_classifier_ is not None:
        calibrated = Pipeline([*transformer_steps, (name, served_pipeline.calibrated_classifier_)])
    return PyfuncModel(
        Pipeline([*transformer_steps, (name, classifier)]),
        metadata["features"],
        metadata["classes"],
        calibrated,
        metadata["input_columns"],
    )
