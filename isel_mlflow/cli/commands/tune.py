"""`isel tune`."""

from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.stages.dataset import log_dataset
from isel_mlflow.cli.stages.setup import prepare_selection
from isel_mlflow.cli.stages.tuning import run_tuning
from isel_mlflow.parallel import Executor


def run_tune(context: RunContext, executor: Executor) -> list[str]:
    """Tune, and log the best settings."""
    config = context.config
    log_dataset(context)
    selection = prepare_selection(
        context.dataset, context.training_config, config.search, executor, context.estimators
    )
    run_tuning(context, selection, executor)
    return []
