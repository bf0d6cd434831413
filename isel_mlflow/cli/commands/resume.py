"""`isel resume`."""

from isel_mlflow.cli.command_specs import CommandConfig
from isel_mlflow.cli.dispatch import execute_in_run
from isel_mlflow.cli.run_lifecycle import resume_run


def run_resume(config: CommandConfig) -> list[str]:
    """Call the handler of an interrupted run again; its stages skip the work that was saved."""
    with resume_run(str(config.run.run_id)) as context:
        return execute_in_run(context)
