"""Measures the CPU time to load a clean CSV file, and to reject files that exceed a size limit."""

import argparse
import gzip
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from isel_mlflow.cli.input_tables import load_dataset
from isel_mlflow.config import TableConfig
from isel_mlflow.exceptions import InputError

OVERSIZED_FILES = {  # a block of text and its repeat count
    "a line of 3 GB": (b"x" * 10_000_000, 300),
    "4,000 cells of 1 MB": (b"x" * 1_000_000 + b",a\n", 4000),
    "100 million rows": (b"1,a\n2,b\n" * 500_000, 100),
}


def make_clean_table(row_count: int) -> pd.DataFrame:
    """Return eight numeric features, two categorical features and a label."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(row_count, 6)).round(4)).add_prefix("x")
    return table.assign(
        visits=rng.poisson(4, row_count),
        age=rng.integers(18, 90, row_count),
        town=rng.choice(["north", "south", "east"], row_count),
        plan=rng.choice(list("abcdef"), row_count),
        answer=rng.choice(["yes", "no"], row_count),
    )


def measure_load_time(case_name: str, path: Path) -> None:
    """Print the CPU time to read and split `path` and infer its schema, or to reject it."""
    start_time, status = time.process_time(), "read"
    try:
        load_dataset(TableConfig(data=str(path)), seed=0)
    except InputError as error:
        status = str(error)
    print(f"{case_name}: {time.process_time() - start_time:.1f} s ({status})")


def main() -> None:
    """Run the cases that the command-line arguments select."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--limits", action="store_true", help="also time the oversized files")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory, "clean.csv")
        make_clean_table(arguments.rows).to_csv(path, index=False)
        measure_load_time(f"{arguments.rows:,} clean rows", path)
        if arguments.limits:
            path = Path(temporary_directory, "oversized.csv.gz")
            for case_name, (block, repeat_count) in OVERSIZED_FILES.items():
                path.write_bytes(gzip.compress(b"x,y\n") + gzip.compress(block) * repeat_count)
                measure_load_time(case_name, path)


if __name__ == "__main__":
    main()
