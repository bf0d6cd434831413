"""Measure the test accuracy gained from validation rows when the training rows are corrupted.

    python benchmarks/validation_rows.py TABLES --output records.csv

The baseline is the classifier fitted on the corrupted rows and the validation rows together. Under
`prior` the labels are correct, but half of the classes keep only 10% of their training rows. The
oracle drops exactly the wrong labels, or under `prior` applies the true class weights.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from corruption import (
    CORRUPTIONS,
    VALIDATION_ROW_COUNT,
    draw_half_of_classes,
    load_corrupted_table,
)
from methods import select_with_cleanlab
from protocol import CLASSIFIERS_HELP, TEST_FRACTION, Split, preprocess_split, warm_up
from records import Record, create_parser, print_table, run_cases
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import train_test_split

PRIOR_SAMPLING_RATE = 0.1
SHAPLEY_NEIGHBOUR_COUNT = 10
DEFAULT_CORRUPTIONS = ["segment", "rule", "pairs", "prior"]


@dataclass(frozen=True)
class Case:
    """A split whose last training rows are the validation rows."""

    split: Split
    is_validation: np.ndarray
    oracle_weights: np.ndarray


def fit_with_validation_rows(case: Case) -> Any:
    X, y, is_validation = case.split.X_raw, case.split.y, case.is_validation
    model = case.split.create_selected_classifier()
    return model.fit(
        X[~is_validation], y[~is_validation], X_val=X[is_validation], y_val=y[is_validation]
    )


def fit_upweighted(case: Case) -> Any:
    """Give the validation rows half of the total weight."""
    validation_weight = (~case.is_validation).sum() / case.is_validation.sum()
    weights = np.where(case.is_validation, validation_weight, 1)
    return case.split.fit(sample_weight=weights / weights.mean())


def fit_after_cleanlab(case: Case) -> Any:
    is_kept = case.is_validation.copy()
    is_kept[select_with_cleanlab(case.split, {})] = True
    return case.split.fit(is_kept)


def compute_knn_shapley_values(
    X: np.ndarray, y: np.ndarray, X_val: np.ndarray, y_val: np.ndarray
) -> np.ndarray:
    """Return each row's exact Shapley value for k-NN on the validation rows (Jia et al., 2019)."""
    order = pairwise_distances(X_val, X).argsort(axis=1)
    matches = (y[order] == y_val[:, None]).astype(float)
    ranks = np.arange(1, len(y) + 1)
    # A row's value is that of the next farther row plus this increment.
    increments = -np.diff(matches, append=0) / np.maximum(ranks, SHAPLEY_NEIGHBOUR_COUNT)
    values = increments[:, ::-1].cumsum(axis=1)[:, ::-1]
    return np.bincount(order.ravel(), values.ravel()) / len(y_val)


def fit_after_knn_shapley(case: Case) -> Any:
    X, y, is_validation = case.split.compute_embeddings(), case.split.y, case.is_validation
    values = compute_knn_shapley_values(
        X[~is_validation], y[~is_validation], X[is_validation], y[is_validation]
    )
    is_kept = is_validation.copy()
    is_kept[~is_validation] = values > 0
    return case.split.fit(is_kept)


def fit_oracle(case: Case) -> Any:
    is_correct = case.oracle_weights > 0
    return case.split.fit(is_correct, case.oracle_weights / case.oracle_weights[is_correct].mean())


METHODS: dict[str, Callable[[Case], Any]] = {
    "selection": fit_with_validation_rows,
    "rows with a positive KNN-Shapley value": fit_after_knn_shapley,
    "validation rows only": lambda case: case.split.fit(case.is_validation),
    "validation rows upweighted": fit_upweighted,
    "cleanlab": fit_after_cleanlab,
    "oracle": fit_oracle,
}


def make_case(
    path: Path, seed: int, corruption: str, classifier: str, validation_row_count: int
) -> Case:
    """Split a corrupted table. The test rows keep their true labels and class proportions."""
    rows = load_corrupted_table(path, corruption, seed, validation_row_count)
    train_indices, test_indices = train_test_split(
        np.arange(len(rows.y)), test_size=TEST_FRACTION, stratify=rows.true_y, random_state=seed
    )
    oracle_weights = (rows.y == rows.true_y).astype(float)
    if corruption == "prior":
        rng = np.random.default_rng(seed)
        sampling_rates = np.where(draw_half_of_classes(rows.y, rng), PRIOR_SAMPLING_RATE, 1)
        is_sampled = rng.random(len(rows.y)) < sampling_rates
        train_indices = train_indices[is_sampled[train_indices]]
        oracle_weights /= sampling_rates
    X = pd.concat([rows.X.iloc[train_indices], rows.X_val], ignore_index=True)
    y = np.append(rows.y[train_indices], rows.y_val)
    X_test, y_test = rows.X.iloc[test_indices], rows.true_y[test_indices]
    return Case(
        preprocess_split(classifier, X, y, X_test, y_test, seed),
        is_validation=np.arange(len(y)) >= len(train_indices),
        oracle_weights=np.append(oracle_weights[train_indices], np.ones(validation_row_count)),
    )


def run_case(
    table: Path, seed: int, corruption: str, classifier: str, validation_rows: int
) -> Iterator[Record]:
    """Run every method on one split; yield one record per method."""
    case = make_case(table, seed, corruption, classifier, validation_rows)
    warm_up(classifier)
    baseline_score = case.split.compute_test_score(case.split.fit())
    for name, fit_method in METHODS.items():
        start_time = time.process_time()
        model = fit_method(case)
        seconds = time.process_time() - start_time
        gain = case.split.compute_test_score(model) - baseline_score
        yield {"method": name, "baseline": baseline_score, "gain": gain, "seconds": seconds}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "--classifiers",
        nargs="+",
        default=["logistic_regression", "xgboost"],
        help=CLASSIFIERS_HELP,
    )
    parser.add_argument(
        "--corruptions", nargs="+", choices=[*CORRUPTIONS, "prior"], default=DEFAULT_CORRUPTIONS
    )
    parser.add_argument("--validation-rows", nargs="+", type=int, default=[VALIDATION_ROW_COUNT])
    arguments = parser.parse_args()
    records = run_cases(
        run_case,
        arguments,
        corruption=arguments.corruptions,
        classifier=arguments.classifiers,
        validation_rows=arguments.validation_rows,
    )
    keys = ["validation_rows", "method"]
    corrupted = records[records["corruption"] != "none"]
    totals = corrupted.groupby(keys).agg(
        all_corruptions=("gain", "mean"),
        standard_error=("gain", "sem"),
        splits=("gain", "size"),
        cpu_seconds=("seconds", "mean"),
    )
    by_corruption = records.pivot_table("gain", keys, "corruption", sort=False)
    print_table("Gain by corruption", by_corruption.join(totals), decimals=1)
    by_classifier = corrupted.pivot_table("gain", keys, "classifier", sort=False)
    print_table("Gain by classifier, over all corruptions", by_classifier, decimals=1)


if __name__ == "__main__":
    main()
