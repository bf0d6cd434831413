"""`isel audit`."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from isel_mlflow.artifacts import paths
from isel_mlflow.cli.command_specs import CommandConfig
from isel_mlflow.cli.console import print_status
from isel_mlflow.cli.input_tables import open_location, read_optional_table, read_table
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.stages.dataset import log_dataset_metadata
from isel_mlflow.cli.stages.report import load_run_metadata
from isel_mlflow.datasets.builder import build_unsplit_dataset
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.appending import write_with_added_columns
from isel_mlflow.io.escaping import describe_escaped_cells
from isel_mlflow.io.table import Table
from isel_mlflow.io.writing import check_output_path, write_table_chunks
from isel_mlflow.label_audit.dataset_audit import DatasetAudit, audit_dataset
from isel_mlflow.parallel import Executor
from isel_mlflow.reporting.audit import (
    format_audit_notes,
    format_audit_summary,
    render_audit_report,
)


def run_audit(context: RunContext, executor: Executor) -> list[str]:
    """Audit every label of the table, log the issues and their report, and write `output`."""
    config = context.config
    output_path = _validate_output_path(config)
    name, table = read_table(config.table.data, config.table)
    validation_table = read_optional_table(config.table.validation_data, config.table, table)
    dataset = build_unsplit_dataset(name, table, config.table, validation_table)
    for line in format_audit_notes(dataset):
        print_status(line)

    result = audit_dataset(dataset, config.training.seed, executor)
    _log_audit(context, dataset, result)

    lines = format_audit_summary(dataset, result)
    if output_path is None:
        return lines
    columns = result.build_output_columns()
    dropped_row_ids = columns.index[columns["mislabelled"] & config.output.drop_flagged]
    escaped_count = _write_output(table, config.table.data, columns, output_path, dropped_row_ids)
    if config.output.drop_flagged:
        lines.append(f"Wrote {output_path}, without the {len(dropped_row_ids):,} flagged rows.")
    else:
        lines.append(f"Wrote {output_path}. Type each checked row's label in reviewed_label.")
    return [*lines, *describe_escaped_cells(escaped_count)]


def _validate_output_path(config: CommandConfig) -> Path | None:
    if config.output.output is None:
        if config.output.drop_flagged:
            raise InputError("drop_flagged requires --output.")
        return None
    output_path = Path(config.output.output)
    check_output_path(output_path, [config.table.data, config.table.validation_data])
    return output_path


def _log_audit(context: RunContext, dataset: Dataset, result: DatasetAudit) -> None:
    """Log the results but not the input table, whose ignored features are often personal data."""
    run, artifacts, audit = context.run, context.artifacts, result.audit
    log_dataset_metadata(context, dataset)
    metrics = {
        "audited_rows": len(result.rows),
        "flagged_rows": result.rows["mislabelled"].sum(),
        "reviewed_rows": audit.labels.is_reviewed.sum(),
        "estimated_wrong_share": result.estimated_error_rate,
    }
    run.log_batch(metrics=metrics)
    artifacts.write_table(paths.AUDIT_ROWS, result.rows.rename_axis("row").reset_index())
    artifacts.write_table(paths.AUDIT_CLASSES, audit.summarize_classes())
    artifacts.write_table(paths.AUDIT_CONFUSED_CLASSES, audit.summarize_confused_pairs())
    artifacts.write_table(paths.AUDIT_RULES, audit.summarize_rules())
    if result.groups is not None:
        artifacts.write_table(paths.AUDIT_GROUPS, result.groups)
    report = render_audit_report(load_run_metadata(context), dataset, result)
    artifacts.write_bytes(paths.REPORT, report)
    run.upload_artifacts(artifacts, paths.AUDIT_DIRECTORY, paths.REPORT)


def _write_output(
    table: Table,
    location: str | None,
    columns: pd.DataFrame,
    output_path: Path,
    excluded_row_ids: Collection[int],
) -> int:
    """Write the input's cells unchanged, with `columns`; return the count of escaped cells."""
    if location is None:
        rows = table.cells.join(columns).drop(index=list(excluded_row_ids))
        return write_table_chunks([rows], output_path)
    with open_location(location) as source_path:
        return write_with_added_columns(table, source_path, columns, output_path, excluded_row_ids)
