"""Reads the sparse LIBSVM format, with lines like ``1 3:0.5 7:1``."""

import io
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
lazy from sklearn.datasets import load_svmlight_file

from isel_mlflow.io.line_batches import generate_line_batches
from isel_mlflow.io.table import MAX_CHUNK_CELLS, NumberedLine, Table
from isel_mlflow.schema.limits import check_size

SUFFIXES = (".libsvm", ".svm")
LINE_PATTERN = re.compile(r"[-+]?[\d.]+(\s+qid:\d+)?(\s+\d+:[-+.\w]+)*\s*(#.*)?")
TARGET_COLUMN = "label"


def is_libsvm(content_lines: list[str]) -> bool:
    """Return True if the stripped, non-comment lines are in the LIBSVM format."""
    has_features = any(":" in line for line in content_lines)
    return has_features and all(map(LINE_PATTERN.fullmatch, content_lines))


def read_libsvm(lines: Iterable[NumberedLine]) -> Iterator[Table]:
    """Yield dense chunks of the features that occur. Index 3 becomes the column ``feature3``."""
    for batch in generate_line_batches(lines):
        stream = io.BytesIO("\n".join(batch.values()).encode())
        X, y = load_svmlight_file(stream, zero_based=True)
        feature_indices = np.unique(X.indices)
        check_size(features=len(feature_indices))
        X = X[:, feature_indices]
        line_numbers = np.array(list(batch))
        names = [f"feature{index}" for index in feature_indices]
        chunk_row_count = 1 + MAX_CHUNK_CELLS // (len(names) + 1)
        for start in range(0, len(y), chunk_row_count):
            row_slice = slice(start, start + chunk_row_count)
            cells = pd.DataFrame(X[row_slice].toarray(), columns=names)
            cells[TARGET_COLUMN] = y[row_slice]
            yield Table(cells, line_numbers[row_slice], target=TARGET_COLUMN, fill_value=0.0)
