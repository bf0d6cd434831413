"""Compare small trees by their test accuracy (percent) at 4, 8, 16 and 32 leaves.

python benchmarks/small_trees.py TABLES --output records.csv --peer-python PYTHON --plot trees.png

PYTHON is an interpreter that has imodels and pystreed. Without it, FIGS and STreeD are left out.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from protocol import Split, make_split, warm_up
from records import Record, create_parser, print_table, run_cases
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow import SelectedClassifier

LEAF_COUNTS = (4, 8, 16, 32)
GRID = {"criterion": ["gini", "entropy"], "min_samples_leaf": [1, 2, 5, 10, 20, 50]}
PEER_METHODS = ("FIGS", "STreeD")
PEER_SCRIPT = Path(__file__).with_name("peer_trees.py")
SELECTION = "Instance selection"
METHODS: dict[str, Callable[[Any], Any]] = {
    SELECTION: partial(SelectedClassifier, scoring="accuracy"),
    "All rows": lambda tree: tree,
    "Grid search": partial(GridSearchCV, param_grid=GRID),
}


def evaluate_methods(split: Split) -> Iterator[Record]:
    """Yield a record for each size and each method that fits a scikit-learn tree."""
    for leaf_count, (method, make_model) in product(LEAF_COUNTS, METHODS.items()):
        start_time = time.process_time()
        tree = DecisionTreeClassifier(max_leaf_nodes=leaf_count, random_state=0)
        model = make_model(tree).fit(split.X, split.y)
        seconds = time.process_time() - start_time
        accuracy = 100 * model.score(split.X_test, split.y_test)
        yield {"method": method, "leaves": leaf_count, "accuracy": accuracy, "seconds": seconds}


def evaluate_peers(split: Split, python: Path, time_limit: float) -> Iterator[Record]:
    """Yield a record for each size and each peer, which the interpreter `python` fits."""
    cases = list(product(PEER_METHODS, LEAF_COUNTS))
    with tempfile.TemporaryDirectory() as directory:
        path = str(Path(directory, "split.npz"))
        np.savez(path, X=split.X, y=split.y, X_test=split.X_test, y_test=split.y_test)
        requests = [
            {"split_path": path, "method": method, "leaf_count": count, "time_limit": time_limit}
            for method, count in cases
        ]
        output = subprocess.check_output([python, PEER_SCRIPT, json.dumps(requests)], text=True)
    for (method, count), result in zip(cases, json.loads(output.splitlines()[-1]), strict=True):
        yield {"method": method, "leaves": count, **result}


def plot_accuracy(accuracy: pd.DataFrame, path: Path) -> None:
    """Draw one line for each row of `accuracy`, whose columns are leaf counts."""
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for (method, values), marker in zip(accuracy.iterrows(), "osD^v", strict=False):
        axes.plot(values, marker=marker, label=method, linewidth=3 if method == SELECTION else 1.2)
    axes.set_xscale("log", base=2)
    axes.set_xticks(LEAF_COUNTS, map(str, LEAF_COUNTS))
    axes.set(xlabel="Maximum number of leaves", ylabel="Mean test accuracy (%)")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=120)


def run_case(table: Path, seed: int, python: Path | None, time_limit: float) -> Iterator[Record]:
    """Yield the records of one split."""
    warm_up(f"decision_tree:{LEAF_COUNTS[0]}")
    split = make_split(table, "decision_tree", seed)
    yield from evaluate_methods(split)
    if python:
        yield from evaluate_peers(split, python, time_limit)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--peer-python", type=Path)
    parser.add_argument("--time-limit", type=float, default=20, help="seconds for a fit of STreeD")
    parser.add_argument("--plot", type=Path, help="a PNG file of accuracy against leaves")
    args = parser.parse_args()

    run_split = partial(run_case, python=args.peer_python, time_limit=args.time_limit)
    results = run_cases(run_split, args)
    accuracy = results.pivot_table("accuracy", "method", "leaves", sort=False)
    seconds = results.groupby("method")["seconds"].mean()
    print_table("Test accuracy by leaf count", accuracy.join(seconds), decimals=1)
    by_split = results.pivot_table("accuracy", ["table", "seed"], "method")
    differences = by_split.rsub(by_split[SELECTION], axis=0).drop(columns=SELECTION)
    print_table(f"{SELECTION} minus each method", differences.agg(["mean", "sem"]).T)
    if args.plot:
        plot_accuracy(accuracy, args.plot)


if __name__ == "__main__":
    main()
