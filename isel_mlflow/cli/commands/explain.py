"""`isel explain`."""

from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.stages.explanation import log_explanation
from isel_mlflow.cli.stages.report import log_report
from isel_mlflow.parallel import Executor


def run_explain(context: RunContext, executor: Executor) -> list[str]:
    """Add the SHAP comparison and the report to a finished selection."""
    log_explanation(context, executor)
    log_report(context)
    return []
