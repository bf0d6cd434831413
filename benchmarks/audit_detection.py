"""Compare the F1 and average precision of the audit with cleanlab's, on known label errors.

    python benchmarks/audit_detection.py TABLES --output records.csv

cleanlab gets the validation rows as ordinary rows. The exit status is 1 if, under `segment` or
`pairs`, the audit misses more than half of the F1 that the better cleanlab classifier misses.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cleanlab.filter import find_label_issues
from corruption import CORRUPTIONS, VALIDATION_ROW_COUNT, CorruptedTable, load_corrupted_table
from records import Record, create_parser, print_table, run_cases
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from xgboost import XGBClassifier

from isel_mlflow import audit_labels

CHECKED_CORRUPTIONS = ["segment", "pairs"]
MAX_MISSED_F1_RATIO = 0.5


# The flag and the label quality of each row that is not a validation row.
type Detection = tuple[np.ndarray, np.ndarray]


def detect_with_audit(rows: CorruptedTable, seed: int) -> Detection:
    options = {"X_val": rows.X_val, "y_val": rows.y_val} if len(rows.y_val) else {}
    audit = audit_labels(rows.X, rows.y, random_state=seed, **options)
    return audit["mislabelled"].to_numpy(), audit["label_quality"].to_numpy()


def detect_with_cleanlab(classifier: Any, rows: CorruptedTable, seed: int) -> Detection:
    y, row_count = np.append(rows.y, rows.y_val), len(rows.y)
    folds = StratifiedKFold(shuffle=True, random_state=seed)
    proba = cross_val_predict(classifier, rows.X_encoded, y, cv=folds, method="predict_proba")
    return find_label_issues(y, proba, n_jobs=1)[:row_count], proba[np.arange(row_count), rows.y]


METHODS = {
    "audit": detect_with_audit,
    "cleanlab, logistic regression": partial(
        detect_with_cleanlab, LogisticRegression(max_iter=1000)
    ),
    "cleanlab, XGBoost": partial(
        detect_with_cleanlab, XGBClassifier(n_estimators=100, max_bin=64, n_jobs=1, random_state=0)
    ),
}


def run_case(table: Path, seed: int, corruption: str, validation_rows: int) -> Iterator[Record]:
    """Yield the scores of each method, in percent."""
    rows = load_corrupted_table(table, corruption, seed, validation_rows)
    is_wrong = rows.y != rows.true_y
    for name, detect in METHODS.items():
        start_time = time.process_time()
        is_flagged, label_quality = detect(rows, seed)
        yield {
            "method": name,
            "cpu_seconds": time.process_time() - start_time,
            "f1": 100 * f1_score(is_wrong, is_flagged),
            "average_precision": 100 * average_precision_score(is_wrong, -label_quality),
            "flagged": 100 * is_flagged.mean(),
            "wrong": 100 * is_wrong.mean(),
        }


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "--corruptions", nargs="+", choices=CORRUPTIONS, default=CHECKED_CORRUPTIONS
    )
    parser.add_argument("--validation-rows", type=int, default=VALIDATION_ROW_COUNT)
    arguments = parser.parse_args()
    records = run_cases(
        run_case,
        arguments,
        corruption=arguments.corruptions,
        validation_rows=[arguments.validation_rows],
    )
    means = records.drop(columns="seed").groupby(["corruption", "method"]).mean(numeric_only=True)
    print_table("Means", means, decimals=1)
    missed_f1 = 100 - means["f1"].unstack("method")
    ratios = missed_f1.pop("audit") / missed_f1.min(axis=1)
    sys.exit(int((ratios.filter(CHECKED_CORRUPTIONS) > MAX_MISSED_F1_RATIO).any()))


if __name__ == "__main__":
    main()
