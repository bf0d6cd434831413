"""`isel promote`."""

from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.stages.promotion import promote_model
from isel_mlflow.parallel import Executor


def run_promote(context: RunContext, executor: Executor) -> list[str]:
    """Register a finished selection's model, and promote it if the policy allows."""
    return [promote_model(context)]
