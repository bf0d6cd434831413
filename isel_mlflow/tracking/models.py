"""MLflow models in the scikit-learn flavor, whose Pipeline accepts raw rows."""

import shutil
import warnings
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
import pandas as pd
from mlflow.entities import LoggedModelOutput, Metric
from mlflow.environment_variables import MLFLOW_ALLOW_MODEL_CODE_EXECUTION
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import FORMAT_VERSION, ArtifactDirectory
from isel_mlflow.artifacts.fingerprints import (
    FINGERPRINT_DIRECTORY,
    attach_fingerprints,
    save_fingerprints,
)
from isel_mlflow.artifacts.models import (
    CODE_DIRECTORY,
    SavedPipeline,
    load_logged_model,
    load_pipeline,
    save_logged_model,
)
from isel_mlflow.artifacts.served_package import LOADER_PACKAGE, LOADER_PREFIX, get_loader_sources
from isel_mlflow.artifacts.summary import load_summary
from isel_mlflow.exceptions import InputError
from isel_mlflow.model_selection.logged_model import LoggedModel
from isel_mlflow.schema.features import get_signature_inputs
from isel_mlflow.schema.parsing import METADATA_FILE, PyfuncModel
from isel_mlflow.tracking.requirements import infer_requirements
from isel_mlflow.tracking.runs import Run
from isel_mlflow.tracking.state import get_state_directory

FORMAT_KEY = "isel_format"  # in the metadata of the MLmodel file
LOCAL_MODEL_DIRECTORY = "final_model"  # in a staging directory; it is not uploaded
OUTPUT_TYPE_BY_DTYPE_KIND = {"b": "boolean", "i": "long"}
UNREADABLE_RUN_ERROR_CODES = ("RESOURCE_DOES_NOT_EXIST", "PERMISSION_DENIED")
# `mlflow.models.evaluate` takes probabilities only from MLflow's own loaders, and their `predict`
# drops `params`. This attribute of that loader's wrapper is the `ServedPipeline`, a callable.
PYFUNC_PREDICT_ATTRIBUTE = "sklearn_model"


@dataclass(frozen=True)
class RunModels:
    """The models of a finished selection run.

    Attributes
    ----------
    baseline, selection : PyfuncModel
        The classifier fitted on all training rows, and on the selected rows.
    final : PyfuncModel
        The logged model: one of those two, an alternative, or a refit.
    """

    baseline: PyfuncModel
    selection: PyfuncModel
    final: PyfuncModel


def log_model(
    run: Run, artifacts: ArtifactDirectory, logged_model: LoggedModel, input_example: pd.DataFrame
) -> str:
    """Log a model as the output of `run`, with its fingerprints in the run; return its URI."""
    local_directory = artifacts.get_subdirectory(LOCAL_MODEL_DIRECTORY)
    saved_pipeline = save_logged_model(local_directory, logged_model)
    save_fingerprints(artifacts.get_subdirectory(FINGERPRINT_DIRECTORY), logged_model)
    run.upload_artifacts(artifacts, FINGERPRINT_DIRECTORY)

    client = run.client
    entity = client.create_logged_model(
        run.experiment_id, "model", source_run_id=run.id, model_type="classifier"
    )
    mlflow_model = Model(
        artifact_path=entity.artifact_location, run_id=run.id, model_id=entity.model_id
    )
    signature = _build_signature(logged_model.model)
    try:
        with TemporaryDirectory() as temporary_directory, warnings.catch_warnings(action="ignore"):
            path = Path(temporary_directory, "model")
            _save_mlflow_model(path, mlflow_model, saved_pipeline, signature, input_example)
            shutil.copytree(local_directory.root, path, dirs_exist_ok=True)
            client.log_model_artifacts(entity.model_id, str(path))
    except Exception:
        client.finalize_logged_model(entity.model_id, "FAILED")
        raise
    client.log_outputs(run.id, [LoggedModelOutput(entity.model_id, step=0)])
    client.finalize_logged_model(entity.model_id, "READY")
    return entity.model_uri


def copy_run_data_to_model(run: Run, model_uri: str) -> None:
    """Give the run's model the run's parameters and latest metrics that it does not have yet."""
    client = run.client
    run_data = client.get_run(run.id).data
    model_id = model_uri.removeprefix("models:/")
    entity = client.get_logged_model(model_id)
    params = {key: value for key, value in run_data.params.items() if key not in entity.params}
    if params:
        client.log_model_params(model_id, params)
    linked_keys = {metric.key for metric in entity.metrics or ()}
    # With the original timestamp and step, the run's own history gains no second entry.
    metrics = [
        Metric(metric.key, metric.value, metric.timestamp, metric.step, model_id=model_id)
        for metric in map(Metric.from_proto, run_data.to_proto().metrics)
        if metric.key not in linked_keys
    ]
    client.log_batch(run.id, metrics=metrics)


def is_own_model(mlflow_model: Model) -> bool:
    """Return True if this package logged the model with this MLmodel file, in any format."""
    loader_module = mlflow_model.flavors.get(mlflow.pyfunc.FLAVOR_NAME, {}).get("loader_module", "")
    return FORMAT_KEY in (mlflow_model.metadata or {}) or loader_module.startswith(LOADER_PREFIX)


def check_model_loading_allowed() -> None:
    """Raise InputError if the user forbade MLflow to load stored models."""
    if not MLFLOW_ALLOW_MODEL_CODE_EXECUTION.get():
        raise InputError(
            f"{MLFLOW_ALLOW_MODEL_CODE_EXECUTION.name} is false, and loading a stored model can "
            "execute code from it. If you trust the model, set the variable to true."
        )


def load_model(uri: str) -> LoggedModel | None:
    """Load the model at `uri`; return None if this package did not log it.

    It has no fingerprint if its run is gone or not readable.
    """
    check_model_loading_allowed()
    with TemporaryDirectory() as model_directory, TemporaryDirectory() as run_directory:
        path = mlflow.artifacts.download_artifacts(uri, dst_path=model_directory)
        logged_model = load_logged_model(ArtifactDirectory(Path(path)))
        if logged_model is None or logged_model.fingerprint is not None:
            return logged_model
        _download_fingerprints(Model.load(path).run_id, run_directory)
        fingerprint_directory = ArtifactDirectory(Path(run_directory, FINGERPRINT_DIRECTORY))
        return attach_fingerprints(fingerprint_directory, logged_model)


def load_final_model(directory: ArtifactDirectory) -> LoggedModel:
    """Load the logged model of the finished run whose artifacts are in `directory`."""
    uri = load_summary(directory).model_uri
    if _is_staging_directory(directory) and directory.exists(LOCAL_MODEL_DIRECTORY):
        logged_model = load_logged_model(directory.get_subdirectory(LOCAL_MODEL_DIRECTORY))
    else:
        logged_model = load_model(uri)
    if logged_model is None:
        raise InputError(f"The model {uri} is incomplete: {METADATA_FILE} is missing.")
    return attach_fingerprints(directory.get_subdirectory(FINGERPRINT_DIRECTORY), logged_model)


def load_run_models(directory: ArtifactDirectory) -> RunModels:
    """Load all models of the finished run whose artifacts are in `directory`."""
    # This call comes first, since it checks that stored models may be loaded.
    selection = final = load_final_model(directory).model
    # The selection model is stored separately only if it is not the final model.
    if directory.exists(paths.SELECTION_MODEL_DIRECTORY):
        selection = load_pipeline(directory.get_subdirectory(paths.SELECTION_MODEL_DIRECTORY))
    baseline = load_pipeline(directory.get_subdirectory(paths.BASELINE_MODEL_DIRECTORY))
    return RunModels(baseline, selection, final)


def _is_staging_directory(directory: ArtifactDirectory) -> bool:
    """Return True if a run on this machine wrote `directory`, so that it is no download."""
    return directory.root.parent == get_state_directory() / "runs"


def _download_fingerprints(run_id: str | None, output_directory: str) -> None:
    client = mlflow.MlflowClient()
    try:
        if run_id and client.list_artifacts(run_id, FINGERPRINT_DIRECTORY):
            client.download_artifacts(run_id, FINGERPRINT_DIRECTORY, output_directory)
    except MlflowException as error:
        if error.error_code not in UNREADABLE_RUN_ERROR_CODES:
            raise


def _build_signature(model: PyfuncModel) -> ModelSignature:
    # With a narrower type than AnyType, MLflow rejects integers in a float column, and missing
    # values in an integer column.
    inputs: list[Any] = []
    for column in get_signature_inputs(model.features):
        column_type: Any = "string" if column.as_text else AnyType()
        inputs.append(ColSpec(column_type, column.name, required=column.required))
    output_type = OUTPUT_TYPE_BY_DTYPE_KIND.get(model.classes.dtype.kind, "string")
    params = ParamSchema([ParamSpec("probabilities", "boolean", False)])
    return ModelSignature(Schema(inputs), Schema([ColSpec(output_type)]), params)


def _save_mlflow_model(
    path: Path,
    mlflow_model: Model,
    saved_pipeline: SavedPipeline,
    signature: ModelSignature,
    input_example: pd.DataFrame,
) -> None:
    """Save the scikit-learn flavor to `path`, with `LOADER_PACKAGE` in its code directory."""
    code_directory = ArtifactDirectory(path.with_name(CODE_DIRECTORY))
    for source_path, source in get_loader_sources().items():
        code_directory.write_bytes(source_path, source)
    serialization_format = "cloudpickle" if saved_pipeline.trusted_types is None else "skops"
    mlflow.sklearn.save_model(
        saved_pipeline.estimator,
        str(path),
        mlflow_model=mlflow_model,
        signature=signature,
        input_example=input_example,
        serialization_format=serialization_format,
        skops_trusted_types=saved_pipeline.trusted_types,
        pip_requirements=infer_requirements({serialization_format, *saved_pipeline.packages}),
        code_paths=[str(code_directory.root / LOADER_PACKAGE)],
        metadata={FORMAT_KEY: FORMAT_VERSION},
    )
    mlflow_model.flavors[mlflow.pyfunc.FLAVOR_NAME]["predict_fn"] = PYFUNC_PREDICT_ATTRIBUTE
    mlflow_model.save(str(path / "MLmodel"))
