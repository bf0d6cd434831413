"""Compare the audit's estimate of the labels still wrong with the truth, over rounds of review.

python benchmarks/audit_review.py TABLES --output records.csv

Each round corrects the unreviewed rows with the lowest label quality. The audit gets validation
rows unless the errors are random. The exit status is 1 if, after any round, the mean estimate is
off by more than a factor of 1.5.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from corruption import CORRUPTIONS, load_corrupted_table
from records import Record, create_parser, print_table, run_cases

from isel_mlflow import audit_labels

ROUND_COUNT = 3
MAX_ESTIMATE_FACTOR = 1.5


def simulate_review(
    table: Path, corruption: str, seed: int, review_fraction: float
) -> Iterator[Record]:
    """Yield the estimated and true error rate, in percent, before and after each round."""
    rows = load_corrupted_table(table, corruption, seed)
    options = {} if corruption == "random" else {"X_val": rows.X_val, "y_val": rows.y_val}
    is_reviewed = np.zeros(len(rows.y), bool)
    for round_index in range(ROUND_COUNT + 1):
        reviewed_labels = np.where(is_reviewed, rows.true_y, np.nan)
        audit = audit_labels(
            rows.X, rows.y, random_state=seed, reviewed_labels=reviewed_labels, **options
        )
        quality = audit["label_quality"].to_numpy()
        yield {
            "round": round_index,
            "estimated": 100 * (1 - quality.mean()),
            "wrong": 100 * np.mean((rows.y != rows.true_y) & ~is_reviewed),
        }
        review_order = np.lexsort([quality, is_reviewed])
        is_reviewed[review_order[: round(review_fraction * len(quality))]] = True


def is_within_factor(rates: pd.DataFrame) -> pd.Series:
    """Return whether each `estimated` is within `MAX_ESTIMATE_FACTOR` of `wrong`."""
    ratios = rates["estimated"] / rates["wrong"]
    return ratios.between(1 / MAX_ESTIMATE_FACTOR, MAX_ESTIMATE_FACTOR)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--corruptions", nargs="+", choices=CORRUPTIONS, default=["random"])
    parser.add_argument(
        "--review-fraction", type=float, default=0.05, help="of all rows, per round"
    )
    arguments = parser.parse_args()
    run_case = partial(simulate_review, review_fraction=arguments.review_fraction)
    rates = run_cases(run_case, arguments, corruption=arguments.corruptions).drop(columns="seed")
    rates["audits_within_factor"] = is_within_factor(rates)
    means = rates.groupby(["corruption", "round"]).mean(numeric_only=True)
    print_table("Labels still wrong, in percent", means)
    sys.exit(int(not is_within_factor(means).all()))


if __name__ == "__main__":
    main()
