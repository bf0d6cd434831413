"""The labelled rows of a run, with their train/test split and feature schema."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from isel_mlflow.datasets.pipeline_input import PipelineInput
from isel_mlflow.datasets.splitting import Split, SplitConstraints, make_folds
from isel_mlflow.datasets.validation_rows import add_validation_rows_to_folds
from isel_mlflow.schema.parsing import FeatureSchema, PyfuncModel, apply_schema, cast_columns
from isel_mlflow.schema.percentages import get_percent_columns, restore_stored_fractions

type SplitName = Literal["train", "validation", "test"]

# Validation rows are candidates for selection, so the training split includes them.
PARTS_BY_SPLIT = {"train": ["train", "validation"], "validation": ["validation"], "test": ["test"]}


@dataclass(frozen=True)
class Dataset:
    """Labelled rows, indexed by row id.

    Row ids count from 0 through the rows of `data`, then of `test_data`, then of
    `validation_data`, so the validation rows are the last rows of the training split.

    Attributes
    ----------
    name : str
        The file name of the table, without suffixes.
    target : str
        The name of the label column.
    digest : str
        The SHA-256 hash of all cells.
    features : list of FeatureSchema
        The schema, inferred from the training rows.
    excluded_row_counts : dict of str to int
        The number of excluded rows, by reason.
    raw_features : DataFrame
        The feature cells. Unambiguous numbers are parsed; other cells are stripped text.
    row_metadata : DataFrame
        The columns `label` and `part` (train, validation or test), and optionally `id`, `line`,
        `group`, `time`, `weight`, `copy_of` (the duplicate id) and those of `apply_reviews`.
    roles : dict of str to str
        The column name for each of the roles "id", "group", "time" and "weight" that is assigned.
    is_id_inferred : bool
        Whether the id column was inferred from its values, in which case it may be a row counter.
    declared_features : list of str
        The features that the user declared numeric, categorical or text.
    first_validation_row_id : int or None
        The id of the first row of `validation_data`.
    pipeline_input : PipelineInput or None
        The columns that a user's Pipeline reads; None if there is no such Pipeline.
    cells : DataFrame or None
        The cells as typed, in all columns. This and the following attributes are not stored.
    source_dtypes : dict or None
        The dtype of each column in `data`; None if its format has no types, like CSV.
    superseded_rows : Series
        The id of the validation row that replaces a row of `data`, by the id of that row.
    superseded_labels : Series
        The labels that those rows have in `data`.
    """

    name: str
    target: str
    digest: str
    features: list[FeatureSchema]
    excluded_row_counts: dict[str, int]
    raw_features: pd.DataFrame
    row_metadata: pd.DataFrame
    roles: dict[str, str] = field(default_factory=dict)
    is_id_inferred: bool = False
    declared_features: list[str] = field(default_factory=list)
    first_validation_row_id: int | None = None
    pipeline_input: PipelineInput | None = None
    cells: pd.DataFrame | None = None
    source_dtypes: dict[str, Any] | None = None
    superseded_rows: pd.Series = field(default_factory=lambda: pd.Series(dtype=np.int64))
    superseded_labels: pd.Series = field(default_factory=pd.Series)

    @cached_property
    def X(self) -> pd.DataFrame:
        """The parsed features, which are the input of a preset pipeline."""
        return apply_schema(self.raw_features, self.features)

    @cached_property
    def classes(self) -> np.ndarray:
        """The sorted unique labels."""
        return np.sort(np.asarray(self.row_metadata["label"].unique()))

    @property
    def validation_row_count(self) -> int:
        """The number of validation rows, which are the last rows of the training split."""
        return int(self._get_split_mask("validation").sum())

    @property
    def is_corrected(self) -> pd.Series:
        """For each row, whether `reviewed_label` replaces the label in its target cell."""
        labels = self.row_metadata["label"]
        return labels != self.row_metadata.get("original_label", labels)

    def get_row_ids(self, split: SplitName) -> np.ndarray:
        """Return the ids of the rows in `split`."""
        return self.row_metadata.index[self._get_split_mask(split)].to_numpy()

    def get_split(self, split: SplitName) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the parsed features and the labels of the rows in `split`."""
        mask = self._get_split_mask(split)
        return self.X[mask], self.row_metadata["label"][mask].to_numpy()

    def get_cells(self) -> pd.DataFrame:
        """Return the cells as typed. A stored dataset has only those that a Pipeline reads."""
        if self.cells is not None:
            return self.cells
        if self.pipeline_input is not None:
            return self.pipeline_input.cells
        return self.row_metadata[[]]

    def get_classifier_input(self, row_ids: np.ndarray) -> pd.DataFrame:
        """Return the rows `row_ids` as the first step of the run's classifier takes them."""
        if self.pipeline_input is None or self.pipeline_input.classifier_columns is None:
            return self.X.loc[row_ids]
        return cast_columns(self.get_cells().loc[row_ids], self.pipeline_input.classifier_columns)

    def get_teacher_input(self, row_ids: np.ndarray) -> pd.DataFrame:
        """Return the rows `row_ids` as the first step of the run's custom teacher takes them."""
        if self.pipeline_input is None:
            return self.X.loc[row_ids]
        return cast_columns(self.get_cells().loc[row_ids], self.pipeline_input.columns)

    def get_model_input(self, model: PyfuncModel, row_ids: np.ndarray) -> pd.DataFrame:
        """Return the input of `model.pipeline`; raise ValueError if its schema does not apply."""
        if model.input_columns is not None:
            return cast_columns(self.get_cells().loc[row_ids], model.input_columns)
        cells = restore_stored_fractions(
            self.raw_features.loc[row_ids], get_percent_columns(self.features), model.features
        )
        return apply_schema(cells, model.features)

    def get_sample_weight(self, row_ids: np.ndarray) -> np.ndarray | None:
        """Return the weights of the rows `row_ids`, or None if the rows are not weighted."""
        if "weight" not in self.row_metadata:
            return None
        return self.row_metadata["weight"].loc[row_ids].to_numpy(copy=True)

    def get_row_references(self, row_ids: np.ndarray) -> pd.DataFrame:
        """Return the columns by which a user finds the rows `row_ids` in the input tables."""
        row_metadata = self.row_metadata.loc[row_ids].rename_axis("row").reset_index()
        references = row_metadata.filter(["row", "id", "line"])
        if self.first_validation_row_id is None:
            return references
        offsets = references["row"].astype("Int64") - self.first_validation_row_id
        return references.assign(part=row_metadata["part"], validation_row=offsets[offsets >= 0])

    def merge_test_rows(self) -> Dataset:
        """Return a dataset without a test split. Rows of `validation_data` are validation rows."""
        row_metadata = self.row_metadata.assign(part="train")
        if self.first_validation_row_id is not None:
            is_validation = row_metadata.index >= self.first_validation_row_id
            row_metadata.loc[is_validation, "part"] = "validation"
        return replace(self, row_metadata=row_metadata)

    def make_folds(
        self,
        seed: int,
        fold_count: int | None = None,
        train_indices: np.ndarray | slice = slice(None),
    ) -> list[Split]:
        """Fold the training rows at `train_indices`, respecting groups, duplicates and time."""
        row_metadata = self.row_metadata[self._get_split_mask("train")].iloc[train_indices]
        is_validation = (row_metadata["part"] == "validation").to_numpy()
        y = encode_labels(row_metadata)
        constraints = SplitConstraints.from_row_metadata(row_metadata[~is_validation])
        folds = make_folds(y[~is_validation], seed, fold_count, constraints)
        if not is_validation.any():
            return folds
        return add_validation_rows_to_folds(folds, int(np.sum(~is_validation)), y[is_validation])

    def _get_split_mask(self, split: SplitName) -> pd.Series:
        return self.row_metadata["part"].isin(PARTS_BY_SPLIT[split])


def encode_labels(row_metadata: pd.DataFrame) -> np.ndarray:
    """Return the index of each row's label among the sorted unique labels."""
    return pd.factorize(row_metadata["label"], sort=True)[0]
