"""Logs the rules or parameters of the final model as a table."""

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.summary import load_summary
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.inspection.model_export import ModelParameterTable, export_model
from isel_mlflow.tracking.models import load_run_models


def log_model_export(context: RunContext) -> None:
    """Log the final model's parameter table, if its family has one."""
    export = export_final_model(context)
    if export is not None:
        path = paths.SERVED_MODEL_TABLE.format(name=export.name)
        context.artifacts.write_table(path, export.table)
        context.run.upload_artifacts(context.artifacts, paths.SERVED_MODEL_DIRECTORY)


def export_final_model(context: RunContext) -> ModelParameterTable | None:
    """Tabulate the final model against the rows that it was selected from."""
    dataset, model = context.dataset, load_run_models(context.artifacts).final
    if load_summary(context.artifacts).final_model.refit_row_count is not None:
        dataset = dataset.merge_test_rows()
    row_ids, (_, labels) = dataset.get_row_ids("train"), dataset.get_split("train")
    X = dataset.get_classifier_input(row_ids)
    return export_model(model, X, labels, dataset.get_sample_weight(row_ids))
