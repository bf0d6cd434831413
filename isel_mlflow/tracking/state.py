"""Machine-local state: unfinished runs, lock files and the default Optuna storage."""

import os
from pathlib import Path

import mlflow
from filelock import FileLock
from sqlalchemy import URL, make_url


def get_state_directory() -> Path:
    """Create and return ``ISEL_HOME``, or else ``.isel`` beside a SQLite store or in ``~``."""
    tracking_uri = mlflow.get_tracking_uri()
    parent = Path.home()
    if tracking_uri.startswith("sqlite"):
        parent = Path(make_url(tracking_uri).database or "").absolute().parent
    directory = Path(os.environ.get("ISEL_HOME") or parent / ".isel")
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def get_default_storage_url() -> str:
    """Return the URL of the SQLite database that stores Optuna studies by default."""
    path = get_state_directory() / "optuna.db"
    return URL.create("sqlite", database=str(path)).render_as_string()


def create_lock(name: str) -> FileLock:
    """Return an inter-process lock; `name` must be valid in a file name."""
    return FileLock(get_state_directory() / f"{name}.lock")
