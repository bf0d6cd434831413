"""`isel predict`."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from isel_mlflow.cli.command_specs import CommandConfig
from isel_mlflow.cli.input_tables import read_scoring_chunks
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.escaping import describe_escaped_cells
from isel_mlflow.io.writing import check_output_path, write_table_chunks
from isel_mlflow.parallel import isolate_fit
from isel_mlflow.schema.features import find_id_feature
from isel_mlflow.schema.parsing import PyfuncModel
from isel_mlflow.tracking import registry
from isel_mlflow.tracking.models import load_model
from isel_mlflow.tracking.runs import Run


def run_predict(config: CommandConfig) -> list[str]:
    """Write each row's id, prediction and probabilities, in chunks and atomically."""
    location, output_path = str(config.table.data), Path(str(config.output.output))
    check_output_path(output_path, [location])
    model_uri, model_description = _resolve_model(config)
    logged_model = load_model(model_uri)
    if logged_model is None:
        raise InputError(
            f"Cannot score with {model_description}: it was not logged by this package, "
            "so it has no feature schema."
        )
    model = logged_model.model
    row_count = 0

    def generate_predictions() -> Iterator[pd.DataFrame]:
        nonlocal row_count
        for chunk in read_scoring_chunks(location, config.table, model.features):
            row_count += len(chunk)
            yield _predict_chunk(chunk, model, config.table.id)

    escaped_count = write_table_chunks(generate_predictions(), output_path)
    return [
        f"Scored {row_count:,} rows with {model_description}, into {output_path}.",
        *describe_escaped_cells(escaped_count),
    ]


def _resolve_model(config: CommandConfig) -> tuple[str, str]:
    """Return the model's URI and its description for messages."""
    model_name, version = config.registry.model_name, config.registry.version
    run_id = config.run.run_id
    if run_id and not (model_name or version):
        run = Run.from_id(run_id)
        if model_uri := run.client.get_run(run.id).data.tags.get("isel.model_uri"):
            return model_uri, f"the model of run {run.id}"
        raise InputError(
            f"Run {run.id} has no model. run_id must identify a `select` or `main` run."
        )
    if run_id or not model_name:
        raise InputError(
            "`predict` requires either --model-name, with an optional --version, or --run-id."
        )
    resolved_version = str(version or registry.get_champion_version(model_name))
    model_uri = registry.get_version_uri(model_name, resolved_version)
    return model_uri, f"version {resolved_version} of {model_name}"


@isolate_fit()
def _predict_chunk(chunk: pd.DataFrame, model: PyfuncModel, id_column: str | None) -> pd.DataFrame:
    row_ids = _get_row_ids(chunk, model, id_column)
    try:
        columns = {"prediction": model.predict(chunk)}
        if hasattr(model.calibrated or model.pipeline, "predict_proba"):
            proba = model.predict(chunk, {"probabilities": True})
            for label, class_proba in zip(model.classes.tolist(), proba.T, strict=True):
                columns[f"probability_{label}"] = class_proba
    except ValueError as error:
        raise InputError(str(error)) from None
    return pd.concat([row_ids, pd.DataFrame(columns, chunk.index)], axis=1)


def _get_row_ids(chunk: pd.DataFrame, model: PyfuncModel, id_column: str | None) -> pd.Series:
    """Return the id column verbatim, or the row numbers if the table has none."""
    columns_by_key = {str(column).casefold(): column for column in chunk}
    candidate_names = [id_column] if id_column else [find_id_feature(model.features), "id"]
    for name in filter(None, candidate_names):
        key = name.strip().casefold()
        if key in columns_by_key:
            return chunk[columns_by_key[key]]
    if id_column:
        raise InputError(f"id must name a feature of the table; got {id_column!r}.")
    return chunk.index.to_series(name="row")
