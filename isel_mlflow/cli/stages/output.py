"""Writes the selected rows to `output`."""

from pathlib import Path

from isel_mlflow.artifacts import paths
from isel_mlflow.cli.command_specs import CommandConfig
from isel_mlflow.cli.input_tables import TABLE_OPTIONS, write_input_rows
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.escaping import describe_escaped_cells
from isel_mlflow.io.writing import check_output_path


def validate_output(config: CommandConfig) -> None:
    """Raise InputError if `output` cannot be written, or is one of the input tables."""
    if config.output.output is not None:
        input_paths = [getattr(config.table, name) for name in TABLE_OPTIONS]
        check_output_path(Path(config.output.output), input_paths)


def write_selected_rows(context: RunContext) -> list[str]:
    """Copy the selected rows from the input tables to any `output`; return the lines to print."""
    output, table_config, dataset = (
        context.config.output.output,
        context.config.table,
        context.dataset,
    )
    if output is None:
        return []
    # The run stores no ignored column, so the rows are read again by number.
    if context.read_input_dataset().digest != dataset.digest:
        raise InputError(
            f"output was not written, because an input table changed after run {context.run.id} "
            f"read it. The run has the selected rows in {paths.SELECTED_ROWS}."
        )
    row_ids = context.artifacts.read_table(paths.SELECTED_INDICES)["row"]
    selections = [(table_config.data, row_ids.tolist())]
    if (first_id := dataset.first_validation_row_id) is not None:
        selections = [
            (table_config.data, row_ids[row_ids < first_id].tolist()),
            (table_config.validation_data, (row_ids[row_ids >= first_id] - first_id).tolist()),
        ]
    escaped_count = write_input_rows(selections, table_config, Path(output))
    lines = [f"Wrote the {len(row_ids):,} selected rows to {output}."]
    if corrected_count := dataset.is_corrected.loc[row_ids].sum():
        lines.append(
            f"For {corrected_count:,} of them, the correct label is in reviewed_label and not in "
            f"{dataset.target!r}."
        )
    return [*lines, *describe_escaped_cells(escaped_count)]
