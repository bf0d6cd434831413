"""Compare methods on the same splits, by their gain over the classifier fitted on all rows.

    python benchmarks/compare.py TABLES --methods grid-search --output records.csv

Gains are points of the test metric; a point of cost is one false alarm per 100 rows. A cell is one
table with one classifier. It is a win or a loss if the paired t-test of its gains has p < 0.05.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from corruption import corrupt_labels
from methods import METHOD_GROUPS, Results
from protocol import CLASSIFIERS_HELP, METRICS, Split, make_split, warm_up
from records import Record, create_parser, print_table, run_cases

from isel_mlflow.model_selection.study_statistics import SIGNIFICANCE_LEVEL, compute_p_value

DEFAULT_CLASSIFIERS = ["naive_bayes", "logistic_regression", "decision_tree"]


def run_case(
    table: Path, seed: int, methods: str, classifier: str, metric: str, corruption: str
) -> Iterator[Record]:
    """Run every method of a group on one split; yield one record per method."""
    split = make_split(table, classifier, seed)
    if metric == "cost" and split.y.max() > 1:
        raise ValueError(f"--metric cost needs two classes; {table} has {split.y.max() + 1}.")
    split = replace(split, metric=metric, y=corrupt_labels(corruption, split.X, split.y, seed))
    warm_up(classifier)
    baseline = split.fit()
    baseline_score = split.compute_test_score(baseline)
    baseline_auc = split.compute_test_auc(baseline)
    results: Results = {}
    for name, method in METHOD_GROUPS[methods].items():
        start_time = time.process_time()
        model, selected_count = fit_method_output(split, method(split, results))
        seconds = time.process_time() - start_time
        results[name] = {
            "gain": split.compute_test_score(model) - baseline_score,
            "auc_change": split.compute_test_auc(model) - baseline_auc,
            "selected_fraction": selected_count / len(split.y),
            "seconds": seconds,
        }
        difference = results[name]["gain"] - next(iter(results.values()))["gain"]
        yield {"method": name, "baseline": baseline_score, "difference": difference} | results[name]


def fit_method_output(split: Split, output: Any) -> tuple[Any, int]:
    """Return the model and its training row count, for row indices or for a fitted model."""
    if isinstance(output, np.ndarray):
        return split.fit(output), len(output)
    return output, len(getattr(output, "sample_indices_", split.y))


def summarize_records(records: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return a row per value of `keys`. `difference` is paired, from the group's first method."""
    cells = records.groupby(["classifier", "method", "table"]).agg(
        gain=("gain", "mean"), p_value=("gain", compute_p_value), auc=("auc_change", "mean")
    )
    is_significant = cells["p_value"] < SIGNIFICANCE_LEVEL
    cells["is_win"] = is_significant & (cells["gain"] > 0)
    cells["is_loss"] = is_significant & (cells["gain"] < 0)
    by_cell = cells.groupby(keys).agg(
        wins=("is_win", "sum"),
        losses=("is_loss", "sum"),
        cells=("gain", "size"),
        worst_cell=("gain", "min"),
        worst_auc=("auc", "min"),
    )
    by_split = records.groupby(keys, sort=False).agg(
        splits=("gain", "size"),
        gain=("gain", "mean"),
        gain_se=("gain", "sem"),
        difference=("difference", "mean"),
        difference_se=("difference", "sem"),
        auc_change=("auc_change", "mean"),
        selected_fraction=("selected_fraction", "mean"),
        cpu_seconds=("seconds", "mean"),
    )
    return by_split.join(by_cell)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--methods", choices=METHOD_GROUPS, required=True)
    parser.add_argument(
        "--classifiers", nargs="+", default=DEFAULT_CLASSIFIERS, help=CLASSIFIERS_HELP
    )
    parser.add_argument("--metric", choices=METRICS, default="accuracy")
    parser.add_argument("--corruption", choices=["none", "random"], default="none")
    arguments = parser.parse_args()
    records = run_cases(
        run_case,
        arguments,
        methods=[arguments.methods],
        classifier=arguments.classifiers,
        metric=[arguments.metric],
        corruption=[arguments.corruption],
    )
    print_table("All classifiers", summarize_records(records, ["method"]))
    print_table("By classifier", summarize_records(records, ["classifier", "method"]))


if __name__ == "__main__":
    main()
