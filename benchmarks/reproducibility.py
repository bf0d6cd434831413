"""Record seeded selections, or compare them with a recording made by another commit.

    python benchmarks/reproducibility.py record selections.pickle
    python benchmarks/reproducibility.py compare selections.pickle

Only the public API is used, so any release can make the recording. Times are CPU seconds; run
twice for a warm numba cache.
"""

import argparse
import pickle
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.svm import SVC

from isel_mlflow import SelectedClassifier

ROW_COUNT = 400
EFFORT = 0.25
PRESETS = ("naive_bayes", "logistic_regression", "decision_tree", "xgboost", "nearest_neighbours")
CASES: dict[str, dict[str, Any]] = {
    **{preset: {"estimator": preset} for preset in PRESETS},
    **{f"{preset}, max_rows": {"estimator": preset, "max_rows": 0.1} for preset in PRESETS},
    "published method": {"judge": "training", "refine": False, "approximation": "information"},
    "roc_auc": {"scoring": "roc_auc", "formulation": "single"},
    "cost matrix": {"estimator": "logistic_regression", "scoring": 5 - 5 * np.eye(3)},
    "balanced, protect": {"scoring": "balanced_accuracy", "protect": [2]},
    "tree simplicity": {"estimator": "decision_tree", "simplicity": 0.03},
    "row simplicity": {"estimator": SVC(), "simplicity": 0.03},
    "custom teacher": {"teacher": ExtraTreesClassifier(20)},
    "tuning": {"trials": 6},
}


def run_selection(params: dict[str, Any]) -> dict[str, Any]:
    """Fit one case, and return its outputs with the CPU time."""
    X, y = make_classification(
        ROW_COUNT, 8, n_informative=5, n_classes=3, flip_y=0.15, random_state=0
    )
    start_time = time.process_time()
    model = SelectedClassifier(**params, effort=EFFORT).fit(X, y)
    return {
        "seconds": time.process_time() - start_time,
        "sample_indices": pd.Series(model.sample_indices_),
        "columns": model.columns_,
        "duals": model.duals_,
        "probabilities": pd.DataFrame(model.decision_function(X))
        if isinstance(model.estimator, SVC)
        else pd.DataFrame(model.predict_proba(X)),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("recording", type=Path)
    parser.add_argument("--match", default="", help="compare only the cases with this in the name")
    arguments = parser.parse_args()
    if arguments.action == "record":
        results = {name: run_selection(params) for name, params in CASES.items()}
        arguments.recording.write_bytes(pickle.dumps(results))
        return 0
    mismatch_count = 0
    for name, expected in pickle.loads(arguments.recording.read_bytes()).items():
        if arguments.match not in name:
            continue
        actual = run_selection(CASES[name])
        time_ratio = actual.pop("seconds") / expected["seconds"]
        mismatches = [key for key, value in actual.items() if not value.equals(expected[key])]
        mismatch_count += len(mismatches)
        print(f"{name:32} time ratio {time_ratio:5.2f}  {', '.join(mismatches) or 'identical'}")
    return int(mismatch_count > 0)


if __name__ == "__main__":
    sys.exit(main())
