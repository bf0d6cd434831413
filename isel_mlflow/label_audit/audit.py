"""The public function of the label audit."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_consistent_length, column_or_1d

from isel_mlflow.datasets import containers
from isel_mlflow.datasets.duplicates import find_duplicates
from isel_mlflow.datasets.reviews import apply_reviews
from isel_mlflow.datasets.splitting import SplitConstraints
from isel_mlflow.datasets.superseded_rows import match_superseded_rows
from isel_mlflow.datasets.validation_rows import check_validation_labels, concatenate_containers
from isel_mlflow.exceptions import InputError
from isel_mlflow.label_audit.pipeline import AuditInputs, run_label_audit
from isel_mlflow.label_audit.results import tabulate_verified_rows
from isel_mlflow.label_audit.reviews import restore_overwritten_rows
from isel_mlflow.parallel import Executor
from isel_mlflow.schema.features import AUDIT_COLUMNS, REVIEWED_LABEL_COLUMN
from isel_mlflow.schema.parsing import FeatureSchema, apply_schema
from isel_mlflow.utils.indexing import take_rows

CALLER_STACKLEVEL = 3  # from `_parse_features` to the caller of `audit_labels`


def audit_labels(
    X: Any,
    y: Any,
    groups: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = 1,
    *,
    X_val: Any = None,
    y_val: Any = None,
    reviewed_labels: Any = None,
) -> pd.DataFrame:
    """Find the rows whose labels are probably incorrect.

    Each row is evaluated by a teacher that was not fitted on that row, its group or its
    duplicates. The results are model-labelled: they identify rows to review, and are not ground
    truth.

    Parameters
    ----------
    X : data frame, array or sparse matrix of shape (n_rows, n_features)
        Raw features. They are parsed and preprocessed as for a preset classifier. The columns
        of an earlier audit are not used as features, but its reviewed labels are applied.
    y : array-like of shape (n_rows,)
        The labels to audit, as they were before any review.
    groups : array-like of shape (n_rows,), default=None
        Group identifiers. The rows of a group are always in the same fold.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the teacher.
    n_jobs : int, default=1
        The number of CPU cores; -1 uses all. The result does not depend on it.
    X_val : data frame, array or sparse matrix, default=None
        Validation rows: a random sample of the population, in the format of `X`. They reveal
        errors that depend on the features, which cross-validation on `y` cannot show. A row of
        `X` that is also in `X_val` is compared with its label in `y_val`.
    y_val : array-like of shape (n_validation_rows,), default=None
        The correct labels of `X_val`.
    reviewed_labels : array-like of shape (n_rows,), default=None
        The correct label of each reviewed row, confirmed or corrected, in the order of `X`, and a
        missing value for any other row. A reviewed row is never flagged.

    Returns
    -------
    pandas.DataFrame
        A table with the index of `X` and three columns:

        - ``label_quality``: the estimated probability that the label, after any review, is
          correct. One minus its mean is the estimated label error rate.
        - ``suggested_label``: the most probable other class of a flagged row, and the label,
          after any review, of any other row.
        - ``mislabelled``: whether the row is flagged.

        ``attrs["rules"]`` lists where the errors concentrate, as one dict for each rule.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from isel_mlflow import audit_labels
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> y[0] = 2
    >>> audit_labels(X, y).loc[0, ["suggested_label", "mislabelled"]].tolist()
    [np.int64(0), np.True_]
    """
    X = containers.to_feature_matrix(X)
    original_labels = containers.validate_labels(y)
    check_consistent_length(X, original_labels, groups)
    row_count = len(original_labels)
    index = X.index if isinstance(X, pd.DataFrame) else None
    reviews = _read_reviews(X, original_labels, reviewed_labels)
    X, labels = _append_validation_rows(X, reviews["label"], X_val, y_val)
    is_validation = np.arange(len(labels)) >= row_count
    X, schema = _parse_features(X)

    replacements = _match_validation_rows(X, labels, is_validation)
    used_indices = np.delete(np.arange(len(labels)), replacements.index)
    audited_indices = used_indices[used_indices < row_count]
    if is_validation.any():
        check_validation_labels(labels[audited_indices], labels[is_validation])
    X_used, used_labels = take_rows(X, used_indices), labels[used_indices]
    constraints = SplitConstraints(
        groups=None if groups is None else _encode_groups(groups, len(labels))[used_indices],
        duplicate_ids=find_duplicates(X_used, used_labels),
    )
    inputs = AuditInputs(
        X=X_used,
        schema=schema,
        labels=used_labels,
        constraints=constraints,
        reviews=reviews.iloc[audited_indices],
        validation_row_count=int(is_validation.sum()),
    )
    with Executor(n_jobs) as executor:
        audit = run_label_audit(inputs, containers.resolve_seed(random_state), executor)

    verified_rows = tabulate_verified_rows(
        labels[replacements.index], labels[replacements], replacements.index
    )
    table = pd.concat([audit.issues.to_frame(audit.classes, audited_indices), verified_rows])
    table = table.sort_index().set_axis(pd.RangeIndex(row_count) if index is None else index)
    table.attrs["rules"] = audit.summarize_rules().to_dict("records")
    return table


def _read_reviews(X: Any, labels: np.ndarray, reviewed_labels: Any) -> pd.DataFrame:
    """Return the result of `apply_reviews` for `reviewed_labels` and any audit columns of `X`."""
    cells = pd.DataFrame(index=range(len(labels)))
    if isinstance(X, pd.DataFrame):
        cells = X.filter(AUDIT_COLUMNS).reset_index(drop=True)
    if reviewed_labels is not None:
        values = np.asarray(reviewed_labels, dtype=object)
        if values.shape != labels.shape:
            raise InputError(
                f"reviewed_labels must have one value for each of the {len(labels):,} rows, "
                f"missing where a row is not reviewed; got shape {values.shape}."
            )
        cells[REVIEWED_LABEL_COLUMN] = pd.Series(values).astype("str")
    reviews = apply_reviews(cells, pd.Series(labels), "row {}".format)
    return restore_overwritten_rows(reviews, cells) if "is_reviewed" in reviews else reviews


def _append_validation_rows(
    X: Any, labels: pd.Series, X_val: Any, y_val: Any
) -> tuple[Any, np.ndarray]:
    """Return the features, without audit columns, and the labels of both kinds of rows."""
    if (X_val is None) != (y_val is None):
        raise InputError("X_val and y_val must be passed together.")
    X = _drop_audit_columns(X)
    if X_val is None:
        return X, labels.to_numpy()
    X_val = _drop_audit_columns(containers.to_feature_matrix(X_val))
    validation_labels = pd.Series(containers.validate_labels(y_val))
    check_consistent_length(X_val, validation_labels)
    check_validation_labels(labels.to_numpy(), validation_labels.to_numpy())
    all_labels = pd.concat([labels, validation_labels]).to_numpy()
    return concatenate_containers(X, X_val, "X_val"), all_labels


def _drop_audit_columns(X: Any) -> Any:
    if not isinstance(X, pd.DataFrame):
        return X
    return X.drop(columns=list(AUDIT_COLUMNS), errors="ignore").reset_index(drop=True)


def _parse_features(X: Any) -> tuple[Any, list[FeatureSchema]]:
    """Infer and apply the schema of `X`. A sparse matrix is returned unchanged, without one."""
    if sparse.issparse(X):
        return X, []
    has_feature_names = isinstance(X, pd.DataFrame) and X.columns.inferred_type == "string"
    feature_names = list(X.columns) if has_feature_names else None
    schema = containers.infer_schema_with_warning(X, feature_names, stacklevel=CALLER_STACKLEVEL)
    frame = containers.to_named_frame(X, feature_names).reset_index(drop=True)
    return apply_schema(frame, schema), schema


def _match_validation_rows(X: Any, labels: np.ndarray, is_validation: np.ndarray) -> pd.Series:
    """Return the index of the validation row that duplicates each such row, by that row's index."""
    matches = pd.Series(index=pd.Index([], dtype=int), dtype=int)
    if not is_validation.any():
        return matches
    if not sparse.issparse(X):
        return match_superseded_rows(X, pd.Series(labels), is_validation, None, False)
    if (duplicate_ids := find_duplicates(X)) is None:
        return matches
    validation_indices = np.flatnonzero(is_validation)
    indices_by_id = dict(zip(duplicate_ids[is_validation], validation_indices, strict=True))
    return pd.Series(duplicate_ids[~is_validation]).map(indices_by_id).dropna().astype(int)


def _encode_groups(groups: Any, total_row_count: int) -> np.ndarray:
    """Return the group codes, followed by a code of its own for each validation row."""
    codes, _ = pd.factorize(column_or_1d(groups), use_na_sentinel=False)
    return np.append(codes, np.arange(len(codes), total_row_count))
