"""`isel select`."""

from isel_mlflow.artifacts import paths
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.stages.dataset import log_dataset
from isel_mlflow.cli.stages.output import validate_output, write_selected_rows
from isel_mlflow.cli.stages.selection import publish_selection, select_rows
from isel_mlflow.cli.stages.setup import prepare_selection
from isel_mlflow.parallel import Executor


def run_select(context: RunContext, executor: Executor) -> list[str]:
    """Select rows without tuning, and log the search and the model."""
    config = context.config
    validate_output(config)
    log_dataset(context)
    if not context.artifacts.exists(paths.SUMMARY):
        selection = prepare_selection(
            context.dataset, context.training_config, config.search, executor, context.estimators
        )
        select_rows(context, selection, selection, executor)
    return [*publish_selection(context), *write_selected_rows(context)]
