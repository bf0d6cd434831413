"""The audit of a command's `Dataset`, with its results by row id."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.splitting import SplitConstraints
from isel_mlflow.label_audit.pipeline import AuditInputs, run_label_audit
from isel_mlflow.label_audit.results import LabelAudit, tabulate_verified_rows
from isel_mlflow.label_audit.reviews import get_dataset_reviews, mark_reviewed_rows
from isel_mlflow.label_audit.rule_conditions import MISSING_TEXT
from isel_mlflow.parallel import Executor
from isel_mlflow.schema.features import AUDIT_COLUMNS, OVERRIDE_REASON, get_ignored_features

LABEL_QUALITY_DECIMALS = 6


@dataclass(frozen=True)
class DatasetAudit:
    """The results for the labelled rows of `data`.

    Attributes
    ----------
    audit : LabelAudit
        Omits the rows that validation rows replace.
    rows : DataFrame
        By row id, including those rows: any `id` and `line`, `label`, and the result columns.
    groups : DataFrame or None
        The counts of each group, if the rows are grouped.
    reviews : DataFrame or None
        The result of `get_dataset_reviews`.
    """

    audit: LabelAudit
    rows: pd.DataFrame
    groups: pd.DataFrame | None
    reviews: pd.DataFrame | None

    @property
    def estimated_error_rate(self) -> float:
        """The estimated fraction of incorrect labels, after any review."""
        return float(1 - self.rows["label_quality"].mean())

    @property
    def expected_precision(self) -> float:
        """The estimated fraction of incorrect labels among the flagged rows; NaN without any."""
        return float(1 - self.rows["label_quality"][self.rows["mislabelled"]].mean())

    def build_output_columns(self) -> pd.DataFrame:
        """Return the columns to write beside the input's cells."""
        return mark_reviewed_rows(self.rows.filter(AUDIT_COLUMNS), self.reviews)


def audit_dataset(dataset: Dataset, seed: int, executor: Executor) -> DatasetAudit:
    """Audit a dataset without test rows."""
    X, labels = dataset.get_split("train")
    reviews = get_dataset_reviews(dataset)
    inputs = AuditInputs(
        X=X,
        schema=dataset.features,
        labels=labels,
        constraints=SplitConstraints.from_row_metadata(dataset.row_metadata),
        reviews=reviews,
        validation_row_count=dataset.validation_row_count,
    )
    audit = run_label_audit(inputs, seed, executor)

    row_metadata = dataset.row_metadata.iloc[: len(audit.y)]
    issues = audit.issues.to_frame(audit.classes, row_metadata.index)
    rows = row_metadata.filter(["id", "line", "label"]).join(issues)
    if len(dataset.superseded_rows):
        rows = pd.concat([rows, _compare_rows(dataset)]).sort_index()
        rows = rows.astype({"line": "Int64"}) if "line" in rows else rows
    groups = None
    if "group" in row_metadata:
        groups = audit.summarize_groups(_get_group_names(dataset, row_metadata))
    rows = rows.round({"label_quality": LABEL_QUALITY_DECIMALS})
    return DatasetAudit(audit, rows, groups, reviews)


def stores_group_names(dataset: Dataset) -> bool:
    """Return True if the rows are grouped by a column that the user did not pass to `ignore`."""
    name = dataset.roles.get("group")
    return name is not None and get_ignored_features(dataset.features).get(name) != OVERRIDE_REASON


def _compare_rows(dataset: Dataset) -> pd.DataFrame:
    """Return the results of the rows of `data` that validation rows replace."""
    row_ids, labels = dataset.superseded_rows.index, dataset.superseded_labels.to_numpy()
    true_labels = dataset.row_metadata["label"].loc[dataset.superseded_rows].to_numpy()
    return tabulate_verified_rows(labels, true_labels, row_ids).assign(label=labels)


def _get_group_names(dataset: Dataset, row_metadata: pd.DataFrame) -> np.ndarray:
    """Name each row's group by its first row: by the group cell, or else by the record number."""
    if stores_group_names(dataset) and dataset.cells is not None:
        cells = dataset.cells[dataset.roles["group"]].loc[row_metadata.index]
        names = cells.astype("str").fillna(MISSING_TEXT)
    else:
        names = "the group of record " + (row_metadata.index.to_series() + 1).astype("str")
    return names.groupby(row_metadata["group"]).transform("first").to_numpy()
