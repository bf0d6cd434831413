"""Run a benchmark's cases, append their records to a CSV file, and print Markdown tables."""

import argparse
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from isel_mlflow.parallel import isolate_fit

type Record = dict[str, Any]
# Receives the path of a table, `seed` and the value of each factor; yields a record per method.
type CaseRunner = Callable[..., Iterable[Record]]


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the arguments that `run_cases` reads."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "tables", nargs="+", type=Path, help="CSV files with the label last, or their directories"
    )
    parser.add_argument(
        "--output",
        type=Path,
        required=True,
        help="the CSV file of records; its cases are not run again, and all are summarised",
    )
    parser.add_argument("--reps", type=int, default=3, help="splits per table; 0 only summarises")
    parser.add_argument("--jobs", type=int, default=1, help="the number of concurrent cases")
    return parser


def find_tables(paths: list[Path]) -> list[Path]:
    """Return `paths` with each directory replaced by its CSV files."""
    table_paths = []
    for path in paths:
        table_paths.extend(sorted(path.glob("*.csv*")) if path.is_dir() else [path])
    return table_paths


def run_cases(
    run_case: CaseRunner, arguments: argparse.Namespace, **factors: Iterable[Any]
) -> pd.DataFrame:
    """Run each missing combination of seed, table and `factors`; return all stored records."""
    output_path = arguments.output
    key_names = ["seed", "table", *factors]
    completed_keys = set()
    if output_path.exists():
        stored = pd.read_csv(output_path, dtype=str, keep_default_na=False)
        completed_keys = set(stored[key_names].itertuples(index=False, name=None))
    # The seed varies slowest, so an interrupted run covers the tables evenly.
    keys = product(range(arguments.reps), find_tables(arguments.tables), *factors.values())
    tasks = (
        delayed(_collect_records)(run_case, dict(zip(key_names, key, strict=True)))
        for key in keys
        if tuple(map(str, key)) not in completed_keys
    )
    for records in Parallel(arguments.jobs, return_as="generator_unordered")(tasks):
        records.to_csv(output_path, mode="a", header=not output_path.exists(), index=False)
    return pd.read_csv(output_path)


def _collect_records(run_case: CaseRunner, case: dict[str, Any]) -> pd.DataFrame:
    with isolate_fit():
        return pd.DataFrame([case | record for record in run_case(**case)])


def print_table(title: str, table: pd.DataFrame, decimals: int = 2) -> None:
    """Print `table` with its index as Markdown."""
    rows = table.dropna(axis="columns", how="all").reset_index()
    print(f"\n{title}\n\n{rows.to_markdown(index=False, floatfmt=f'.{decimals}f')}")
