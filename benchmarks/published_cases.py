"""The published study's two main cases: naive Bayes on Credit, logistic regression on Landsat.

python benchmarks/published_cases.py CREDIT.csv LANDSAT.csv
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from protocol import Split, make_split
from records import print_table
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from isel_mlflow import InstanceSelector
from isel_mlflow.parallel import isolate_fit

METHOD_OPTIONS = {"defaults": {}, "published": {"judge": "training", "refine": False}}
OUTLIER_Z_SCORE = 3


@isolate_fit()
def evaluate_selection(split: Split, options: dict[str, Any]) -> dict[str, float]:
    """Return the test accuracies, and the fractions of outliers and inliers that are selected."""
    selector = InstanceSelector(split.classifier, random_state=split.seed, **options)
    row_indices = selector.fit(split.X, split.y).sample_indices_
    is_selected = np.isin(np.arange(len(split.y)), row_indices)
    is_outlier = np.abs(split.X).max(1) > OUTLIER_Z_SCORE
    return {
        "baseline accuracy": split.compute_test_score(split.fit()),
        "selection accuracy": split.compute_test_score(split.fit(row_indices)),
        "outliers selected": is_selected[is_outlier].mean(),
        "inliers selected": is_selected[~is_outlier].mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("credit", type=Path)
    parser.add_argument("landsat", type=Path)
    args = parser.parse_args()

    cases = [
        (args.credit, GaussianNB(var_smoothing=0.01), 8),
        (args.credit, GaussianNB(), 8),
        (args.landsat, LogisticRegression(C=np.inf), 4),
    ]
    records = []
    for path, classifier, replication_count in cases:
        for seed in range(replication_count):
            split = replace(make_split(path, "naive_bayes", seed), classifier=classifier)
            for method, options in METHOD_OPTIONS.items():
                keys = {"case": f"{path.stem} {classifier}", "method": method}
                records.append(keys | evaluate_selection(split, options))
    print_table("Means", pd.DataFrame(records).groupby(["case", "method"], sort=False).mean())


if __name__ == "__main__":
    main()
