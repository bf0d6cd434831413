"""Fit FIGS and STreeD for small_trees.py, which starts this file with `--peer-python`.

It does not import isel_mlflow, because pystreed has no wheel for Python 3.15.
Its argument is a JSON list of requests, and its last output line lists their results.
"""

import json
import math
import sys
import time
from typing import Any

import numpy as np
from imodels import FIGSClassifier
from pystreed import STreeDClassifier

STREED_MAX_DEPTH = 5


def make_model(method: str, leaf_count: int, time_limit: float) -> Any:
    """Return an unfitted model with at most `leaf_count - 1` splits."""
    if method == "FIGS":
        return FIGSClassifier(max_rules=leaf_count - 1, random_state=0)
    # One level more than a complete tree needs lets the solver choose the shape.
    depth = min(math.ceil(math.log2(leaf_count)) + 1, leaf_count - 1, STREED_MAX_DEPTH)
    return STreeDClassifier(max_depth=depth, max_num_nodes=leaf_count - 1, time_limit=time_limit)


def evaluate_request(split_path: str, **model_arguments: Any) -> dict[str, float]:
    """Fit one model on the split in the file `split_path`, and score it on the test rows."""
    with np.load(split_path) as split:
        start_time = time.process_time()
        model = make_model(**model_arguments).fit(split["X"], split["y"])
        seconds = time.process_time() - start_time
        is_correct = model.predict(split["X_test"]) == split["y_test"]
    return {"accuracy": 100 * float(is_correct.mean()), "seconds": seconds}


def main() -> None:
    requests = json.loads(sys.argv[1])
    print(json.dumps([evaluate_request(**request) for request in requests]))


if __name__ == "__main__":
    main()
