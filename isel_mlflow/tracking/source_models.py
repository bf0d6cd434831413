"""Loads the estimator of the MLflow model that `classifier` or `teacher` names."""

from pathlib import Path
from typing import Any

import mlflow
import skops.io
from mlflow.exceptions import MlflowException
from mlflow.models import Model
from sklearn.pipeline import Pipeline

from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.models import load_pipeline
from isel_mlflow.artifacts.trusted_types import check_trusted_types
from isel_mlflow.exceptions import InputError, format_error
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from isel_mlflow.tracking.models import check_model_loading_allowed, is_own_model


def download_model(uri: str, output_directory: Path) -> Path:
    """Download the model at `uri`, and return its directory."""
    check_model_loading_allowed()
    try:
        path = Path(mlflow.artifacts.download_artifacts(uri, dst_path=str(output_directory)))
        Model.load(path)
    except (MlflowException, OSError) as error:
        raise InputError(
            f"There is no readable MLflow model at {uri}. {format_error(error)}"
        ) from None
    return path


def load_source_estimator(model_directory: Path) -> Any:
    """Return the fitted estimator of a downloaded model. The scope of its code must be active."""
    mlflow_model = Model.load(model_directory)
    if is_own_model(mlflow_model):
        return _load_own_estimator(model_directory)
    if flavor := mlflow_model.flavors.get("sklearn"):
        if flavor.get("serialization_format") == "skops":
            model_path = model_directory / flavor["pickled_model"]
            check_trusted_types(skops.io.get_untrusted_types(file=model_path))
        return mlflow.sklearn.load_model(str(model_directory))
    if "xgboost" in mlflow_model.flavors:
        return mlflow.xgboost.load_model(str(model_directory))
    raise InputError(
        f"The model must have the flavor sklearn or xgboost; it has {sorted(mlflow_model.flavors)}."
    )


def _load_own_estimator(model_directory: Path) -> Any:
    """Return the user's Pipeline, or the bare classifier if the preprocessing is a preset's."""
    model = load_pipeline(ArtifactDirectory(model_directory), is_scope_active=True)
    *transformer_steps, (name, final_step) = model.pipeline.steps
    classifier = unwrap_classifier(final_step)
    if model.input_columns is None:
        return classifier
    return Pipeline([*transformer_steps, (name, classifier)])
