"""Time `isel audit` on a generated table, and score its flags against the known label errors.

python benchmarks/audit.py 1000000
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score, f1_score

FEATURE_COUNT = 20
CLASS_COUNT = 4
NOISE_RATE = 0.1
KIB_PER_GIB = 2**20


def write_mislabelled_table(path: Path, row_count: int) -> np.ndarray:
    """Write a table with cyclic label noise, and return the mask of the label errors."""
    X, y = make_classification(
        row_count,
        FEATURE_COUNT,
        n_informative=10,
        n_classes=CLASS_COUNT,
        class_sep=1.5,
        flip_y=0,
        random_state=0,
    )
    is_mislabelled = np.random.default_rng(0).random(row_count) < NOISE_RATE
    table = pd.DataFrame(X.round(3)).add_prefix("x")
    table["label"] = (y + is_mislabelled) % CLASS_COUNT
    table.to_csv(path, index_label="id")
    return is_mislabelled


def time_audit_command(input_path: Path, output_path: Path) -> float:
    """Run `isel audit` on one core in a subprocess, and return the elapsed seconds."""
    directory = input_path.parent
    options = ["--data", str(input_path), "--output", str(output_path), "--n-jobs", "1"]
    command = [sys.executable, "-m", "isel_mlflow", "audit", *options]
    environment = os.environ | {"MLFLOW_TRACKING_URI": f"sqlite:///{directory}/mlflow.db"}
    start_time = time.monotonic()
    subprocess.run(command, cwd=directory, env=environment, check=True)
    return time.monotonic() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("row_count", type=int)
    row_count = parser.parse_args().row_count
    with TemporaryDirectory() as directory:
        input_path = Path(directory, "table.csv")
        output_path = Path(directory, "audited.csv")
        is_mislabelled = write_mislabelled_table(input_path, row_count)
        elapsed_seconds = time_audit_command(input_path, output_path)
        result = pd.read_csv(output_path, usecols=["label_quality", "mislabelled"])
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    f1 = f1_score(is_mislabelled, result["mislabelled"])
    average_precision = average_precision_score(is_mislabelled, -result["label_quality"])
    print(
        f"{row_count:,} rows: {elapsed_seconds:.0f} s, {cpu_seconds:.0f} CPU s, "
        f"{usage.ru_maxrss / KIB_PER_GIB:.1f} GiB; F1 {f1:.3f}, "
        f"average precision {average_precision:.3f}"
    )


if __name__ == "__main__":
    main()
