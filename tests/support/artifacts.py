"""Command-line flags, and access to the artifacts of a run."""

from pathlib import Path

import pandas as pd
lazy import mlflow

PROJECT_ROOT = Path(__file__).parents[2]


def format_flags(options):
    """Return `options` as `--name=value` arguments."""
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def download_artifact(run, path):
    """Return the local path of the artifact `path` of `run`."""
    return Path(mlflow.artifacts.download_artifacts(run_id=run.info.run_id, artifact_path=path))


def read_artifact_table(run, path, **options):
    """Read a CSV artifact of `run`, passing `options` to `pandas.read_csv`."""
    return pd.read_csv(download_artifact(run, path), **options)
