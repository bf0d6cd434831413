"""`isel main`."""

from isel_mlflow.artifacts import paths
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.stages.dataset import log_dataset
from isel_mlflow.cli.stages.explanation import log_explanation
from isel_mlflow.cli.stages.output import validate_output, write_selected_rows
from isel_mlflow.cli.stages.promotion import get_model_name, promote_model
from isel_mlflow.cli.stages.selection import publish_selection, select_rows
from isel_mlflow.cli.stages.setup import prepare_selection
from isel_mlflow.cli.stages.tuning import run_tuning
from isel_mlflow.parallel import Executor
from isel_mlflow.tracking.registry import get_aliases


def run_main(context: RunContext, executor: Executor) -> list[str]:
    """Tune, select, explain and promote."""
    validate_output(context.config)
    log_dataset(context)
    get_aliases(get_model_name(context))  # rejects an invalid model_name before the search
    if not context.artifacts.exists(paths.SUMMARY):
        _tune_and_select(context, executor)
    summary_lines = [*publish_selection(context), *write_selected_rows(context)]
    log_explanation(context, executor)
    return [*summary_lines, promote_model(context)]


def _tune_and_select(context: RunContext, executor: Executor) -> None:
    """Keep the teacher local to this call, since SHAP and the report need its memory."""
    config = context.config
    selection = prepare_selection(
        context.dataset, context.training_config, config.search, executor, context.estimators
    )
    tuned_selection = run_tuning(context, selection, executor)
    select_rows(context, selection, tuned_selection, executor)
