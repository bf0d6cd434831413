"""Status output."""

from tqdm import tqdm

from isel_mlflow.exceptions import redact_secrets


def print_status(line: str) -> None:
    """Print `line` without secrets, above any progress bar."""
    tqdm.write(redact_secrets(line))
