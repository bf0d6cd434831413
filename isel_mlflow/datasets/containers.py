"""Conversion and validation of in-memory inputs: data frames, arrays, labels and weights."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.utils import _safe_indexing, check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, is_multilabel

from isel_mlflow.exceptions import InputError
from isel_mlflow.schema.features import get_ignored_features
from isel_mlflow.schema.inference import infer_schema

SEED_UPPER_BOUND = 2**31


def is_dataframe(X: Any) -> bool:
    """Return True for an eager data frame of pandas, Polars, Arrow or a similar library."""
    return isinstance(X, pd.DataFrame) or nw.dependencies.is_into_dataframe(X)


def to_feature_matrix(X: Any) -> Any:
    """Convert to a DataFrame without Arrow dtypes, a CSR matrix or an array, avoiding copies."""
    if not is_dataframe(X):
        return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    if not isinstance(X, pd.DataFrame):
        return nw.from_native(X).to_arrow().to_pandas(date_as_object=False)
    frame = X.copy(deep=False)
    for column_index, dtype in enumerate(X.dtypes):
        if isinstance(dtype, pd.ArrowDtype):
            values = pa.array(X.iloc[:, column_index]).to_pandas(date_as_object=False)
            frame.isetitem(column_index, values.set_axis(X.index))
    return frame


def to_named_frame(X: Any, feature_names: Sequence[str] | None) -> pd.DataFrame:
    """Convert a feature matrix to a dense DataFrame, with columns x0, x1, ... by default."""
    if sparse.issparse(X):
        X = X.toarray()
    if feature_names is None:
        feature_names = [f"x{index}" for index in range(X.shape[1])]
    return pd.DataFrame(X, copy=False).infer_objects().set_axis(feature_names, axis=1)


def infer_schema_with_warning(
    X: Any, feature_names: Sequence[str] | None, text: Any = None, stacklevel: int = 2
) -> list[Any]:
    """Infer the schema as the commands do, and warn about ignored features.

    Parameters
    ----------
    X : DataFrame, sparse matrix or array
        The result of `to_feature_matrix`.
    feature_names : sequence of str or None
        If None, no numeric feature is treated as an identifier.
    text : str, list of str or None
        The names of free-text features.
    stacklevel : int
        The warning's stack level, relative to the caller.
    """
    schema = infer_schema(
        to_named_frame(X, feature_names),
        text_features=to_tuple(text),
        has_column_names=feature_names is not None,
    )
    if ignored_features := get_ignored_features(schema):
        reasons = ", ".join(f"{name!r} ({reason})" for name, reason in ignored_features.items())
        warnings.warn(f"These features of X are ignored: {reasons}.", stacklevel=stacklevel + 1)
    return schema


def take_rows(container: Any, indices: np.ndarray) -> Any:
    """Select rows by position, preserving the container type, index, dtypes and sparse format."""
    if sparse.issparse(container):
        return container.tocsr()[indices].asformat(container.format)
    return _safe_indexing(container, indices)


def is_row_aligned(value: Any, row_count: int) -> bool:
    """Return True if the fit parameter `value` has one entry per row."""
    if hasattr(value, "shape"):
        return value.shape[:1] == (row_count,)
    return isinstance(value, list) and len(value) == row_count


def validate_labels(y: Any) -> np.ndarray:
    """Convert `y` to a one-dimensional array of class labels, or raise ValueError."""
    labels = column_or_1d(y, warn=True)
    if missing_count := pd.isna(labels).sum():
        raise InputError(f"y contains NaN: {missing_count} rows have no label. Remove those rows.")
    if labels.dtype == object and isinstance(next(iter(labels), ""), Integral | np.bool_):
        labels = np.array(labels.tolist())  # scikit-learn rejects integers of dtype object
    check_classification_targets(labels)
    return labels


def decode_one_hot(y: Any) -> Any:
    """Convert one-hot labels to class indices, and return other labels unchanged."""
    if not is_multilabel(y):
        return y
    indicators = np.asarray(y)
    if (indicators.sum(axis=1) != 1).any():
        # imbalanced-learn's estimator checks match the first sentence.
        raise InputError(
            "Multilabel and multioutput targets are not supported. y must have one class per row."
        )
    return indicators.argmax(axis=1)


def validate_sample_weight(sample_weight: Any) -> np.ndarray | None:
    """Convert `sample_weight` to a float array or None, or raise ValueError."""
    if sample_weight is None:
        return None
    weights = column_or_1d(sample_weight, dtype=float)
    if not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise InputError("sample_weight must be finite, non-negative and not all zero.")
    return weights


def resolve_seed(random_state: Any) -> int:
    """Return an integer `random_state` unchanged, and draw a seed from any other."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(SEED_UPPER_BOUND))


def to_tuple(values: Any) -> tuple[Any, ...]:
    """Convert None, a scalar or a collection to a tuple. A string is a scalar."""
    if values is None:
        return ()
    if pd.api.types.is_list_like(values):
        return tuple(values)
    return (values,)
