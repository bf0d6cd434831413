"""Builds a `Dataset`: splits the labelled rows, and infers the schema from the training rows."""

import hashlib

import numpy as np
import pandas as pd

from isel_mlflow.config import TableConfig
from isel_mlflow.datasets.dataset import Dataset, encode_labels
from isel_mlflow.datasets.labelled_rows import LabelledRows, load_labelled_rows
from isel_mlflow.datasets.source_tables import SourceTables
from isel_mlflow.datasets.splitting import (
    Split,
    SplitConstraints,
    split_train_test,
    split_validation_rows,
    validate_user_split,
)
from isel_mlflow.datasets.validation_rows import MIN_VALIDATION_ROWS, check_validation_labels
from isel_mlflow.datasets.weights import check_total_weights
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.table import Table
from isel_mlflow.schema.categories import describe_possible_typos
from isel_mlflow.schema.cells import UNPARSABLE_VALUE_ADVICE
from isel_mlflow.schema.features import find_id_feature
from isel_mlflow.schema.inference import infer_schema
from isel_mlflow.schema.labels import check_test_labels
from isel_mlflow.schema.parsing import FeatureSchema, normalize_name

# These are stored keys.
SPLIT_EXCLUSION_REASON = "copies or later rows of a training record or group"
TEST_DUPLICATE_REASON = "duplicates of a training row in test_data"
TEST_OVERLAP_REASON = "of the same group as a test row, or not earlier than the test rows"


def build_dataset(
    name: str,
    table: Table,
    test_table: Table | None,
    options: TableConfig,
    seed: int,
    validation_table: Table | None = None,
    for_pipeline: bool = False,
) -> Dataset:
    """Build a dataset whose test rows are `test_table`, or else a holdout.

    The holdout is taken from `validation_table` if there is one, since its labels are correct.
    `for_pipeline` is as in `LabelledRows`.
    """
    rows = load_labelled_rows(
        SourceTables.from_tables(table, test_table, validation_table), options, for_pipeline
    )
    constraints = SplitConstraints.from_row_metadata(rows.row_metadata)
    labels, parts = rows.row_metadata["label"], rows.row_metadata["part"]
    y = encode_labels(rows.row_metadata)
    _check_validation_rows(rows)
    if test_table is not None:
        is_test = (parts == "test").to_numpy()
        check_test_labels(labels[~is_test], labels[is_test])
        split = validate_user_split(rows.candidate_features, is_test, constraints)
        return _assemble_dataset(name, rows, split, TEST_DUPLICATE_REASON)
    if validation_table is None:
        split = split_train_test(y, options.test_share, seed, constraints)
        return _assemble_dataset(name, rows, split, SPLIT_EXCLUSION_REASON)

    is_validation = (parts == "validation").to_numpy()
    split = split_validation_rows(y, is_validation, options.test_share, seed, constraints)
    train_indices, _ = split
    if (kept_count := is_validation[train_indices].sum()) < MIN_VALIDATION_ROWS:
        raise InputError(
            f"validation_data has {is_validation.sum():,} labelled rows, and test_share="
            f"{options.test_share} leaves {kept_count} of them for validation; at least "
            f"{MIN_VALIDATION_ROWS} are required. Add rows, or pass test_data."
        )
    return _assemble_dataset(name, rows, split, TEST_OVERLAP_REASON)


def build_unsplit_dataset(
    name: str, table: Table, options: TableConfig, validation_table: Table | None = None
) -> Dataset:
    """Build a dataset without test rows."""
    rows = load_labelled_rows(SourceTables.from_tables(table, None, validation_table), options)
    _check_validation_rows(rows)
    indices = np.arange(len(rows.row_metadata))
    return _assemble_dataset(name, rows, (indices, indices[:0]), SPLIT_EXCLUSION_REASON)


def _check_validation_rows(rows: LabelledRows) -> None:
    """Raise InputError if `validation_data` is too small, or has other classes than `data`."""
    if "validation" not in rows.sources.tables:
        return
    labels, parts = rows.row_metadata["label"], rows.row_metadata["part"]
    data_labels, validation_labels = labels[parts == "train"], labels[parts == "validation"]
    check_test_labels(data_labels, validation_labels, "validation")
    check_validation_labels(data_labels.to_numpy(), validation_labels.to_numpy())


def _assemble_dataset(
    name: str, rows: LabelledRows, split: Split, exclusion_reason: str
) -> Dataset:
    train_indices, test_indices = split
    column_roles = rows.column_roles
    if rows.row_metadata["label"].iloc[train_indices].nunique() < 2:
        raise InputError(
            f"The target {column_roles.target!r} has only one class in the training rows; "
            "at least two are required."
        )
    features = _infer_features(rows, train_indices)

    row_metadata, roles = rows.row_metadata.copy(deep=False), dict(column_roles.roles)
    if id_column := roles.get("id") or find_id_feature(features):
        roles["id"] = id_column
        row_metadata["id"] = _get_unparsed_ids(rows, id_column)
    is_test = np.zeros(len(row_metadata), dtype=bool)
    is_test[test_indices] = True
    row_metadata["part"] = row_metadata["part"].mask(is_test, "test")

    used_indices = np.sort(np.concatenate(split))
    unused_count = len(row_metadata) - len(used_indices)
    dataset = Dataset(
        name=name,
        target=column_roles.target,
        digest=_compute_digest(rows.cells),
        features=features,
        excluded_row_counts=rows.excluded_row_counts | {exclusion_reason: unused_count},
        raw_features=_cast_mixed_columns(rows.raw_features.iloc[used_indices]),
        row_metadata=row_metadata.iloc[used_indices],
        roles=roles,
        is_id_inferred=roles.get("id") != column_roles.roles.get("id"),
        declared_features=column_roles.get_columns_of_kind("numeric", "categorical", "text"),
        first_validation_row_id=rows.sources.first_row_ids.get("validation"),
        cells=_cast_mixed_columns(rows.cells.loc[row_metadata.index[used_indices]]),
        source_dtypes=None if rows.table.column_count else dict(rows.table.cells.dtypes),
        superseded_rows=rows.superseded_rows,
        superseded_labels=rows.superseded_labels,
    )
    if "weight" in roles:
        check_total_weights(roles["weight"], dataset.row_metadata)
    _check_parsable(dataset)
    return dataset


def _infer_features(rows: LabelledRows, train_indices: np.ndarray) -> list[FeatureSchema]:
    features = infer_schema(
        rows.raw_features.iloc[train_indices],
        rows.column_roles.type_overrides,
        hints=rows.table.hints,
        quantity_schemas=rows.quantity_schemas,
        allow_empty=rows.for_pipeline,
    )
    _add_original_headings(features, rows.table)
    for feature in features:
        if feature["kind"] == "categorical" and not feature["reason"]:
            # The note covers the test rows too; it does not affect parsing.
            feature["reason"] = describe_possible_typos(rows.raw_features[feature["name"]])
    return features


def _add_original_headings(features: list[FeatureSchema], table: Table) -> None:
    """Record unnormalized column names, so that a served model accepts the file's header."""
    headings = table.header.headings if table.header else {}
    for feature in features:
        heading = headings.get(feature["name"], "")
        if heading != feature["name"] and normalize_name(heading) == feature["name"]:
            feature["heading"] = heading


def _get_unparsed_ids(rows: LabelledRows, id_column: str) -> pd.Series:
    """Return the id cells unparsed, so that 007 is not displayed as 7.0."""
    ids = rows.cells[id_column]
    return ids.astype("str") if ids.dtype == object else ids


def _compute_digest(cells: pd.DataFrame) -> str:
    digest = hashlib.sha256(repr(list(cells)).encode())
    for _, values in cells.items():
        hashable = values.astype(str) if values.dtype == object else values
        hashes = pd.util.hash_pandas_object(hashable, index=False, categorize=False)
        digest.update(hashes.to_numpy().tobytes())
    return digest.hexdigest()


def _cast_mixed_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Cast mixed-type columns, which JSON input allows and Parquet does not, to text."""
    mixed_columns = [
        name
        for name, values in frame.items()
        if values.dtype == object and pd.api.types.infer_dtype(values).startswith("mixed")
    ]
    return frame.astype(dict.fromkeys(mixed_columns, "str")) if mixed_columns else frame


def _check_parsable(dataset: Dataset) -> None:
    """Raise InputError if the schema cannot parse a row of either split."""
    try:
        _ = dataset.X
    except ValueError as error:
        raise InputError(f"{error} {UNPARSABLE_VALUE_ADVICE}") from None
