"""Measure a command in a subprocess. This module imports no large library, because a child
process inherits the peak memory of its parent."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

KIB_PER_GIB = 2**20
PROJECT_ROOT = Path(__file__).resolve().parents[1]
LOG_FILE = "output.log"


def get_store_uri(directory: Path) -> str:
    return f"sqlite:///{directory / 'mlflow.db'}"


def create_store(directory: Path) -> None:
    """Create the tables of an MLflow store, which a user does only once."""
    code = "import mlflow; mlflow.search_experiments()"
    measure_process([sys.executable, "-c", code], directory)


def build_mlflow_command(project: Path, entry_point: str, options: Mapping[str, Any]) -> list[str]:
    flags = [f"-P{name}={value}" for name, value in options.items()]
    arguments = [str(project), "-e", entry_point, "--env-manager=local", *flags]
    return [sys.executable, "-m", "mlflow", "run", *arguments]


def measure_process(command: list[str], directory: Path, **variables: Any) -> dict[str, float]:
    """Run `command` with the store in `directory`, and with further environment `variables`.

    The CPU time is that of all its processes, and the memory that of the largest.
    """
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    environment["MLFLOW_TRACKING_URI"] = get_store_uri(directory)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has bytecode
    log_path = directory / LOG_FILE
    with log_path.open("w") as log:
        start_time = time.perf_counter()
        process = subprocess.Popen(command, cwd=directory, env=environment, stdout=log, stderr=log)
        _, wait_status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start_time
    process.returncode = os.waitstatus_to_exitcode(wait_status)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{log_path.read_text()}")
    return {
        "wall_s": round(wall_seconds, 1),
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_gb": round(usage.ru_maxrss / KIB_PER_GIB, 2),
    }
