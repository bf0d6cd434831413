"""`isel rollback`."""

from isel_mlflow.cli.command_specs import CommandConfig
from isel_mlflow.tracking.registry import roll_back_champion
from isel_mlflow.tracking.state import create_lock


def run_rollback(config: CommandConfig) -> list[str]:
    """Move the champion alias back to the previous champion."""
    model_name = str(config.registry.model_name)
    with create_lock("registry"):
        replaced_version, restored_version = roll_back_champion(model_name)
    return [
        f"Version {restored_version} of {model_name} is champion again, "
        f"in place of version {replaced_version}."
    ]
