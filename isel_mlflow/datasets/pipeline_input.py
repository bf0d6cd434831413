"""The table as pandas reads it, which is the input of a user's Pipeline."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from isel_mlflow.schema.input_columns import OPTIONAL_BOOLEAN, InputColumn
from isel_mlflow.schema.parsing import FeatureSchema


@dataclass(frozen=True)
class PipelineInput:
    """The columns that a user's Pipelines read.

    Attributes
    ----------
    columns : list of InputColumn
        All columns that the classifier or the teacher reads.
    classifier_names, teacher_names : list of str or None
        The columns of each, in order; None if it has the presets' preprocessing.
    cells : DataFrame
        The cells of `columns` as typed, indexed by row id.
    """

    columns: list[InputColumn]
    classifier_names: list[str] | None
    teacher_names: list[str] | None
    cells: pd.DataFrame

    @property
    def classifier_columns(self) -> list[InputColumn] | None:
        """The classifier's input; None if it has the presets' preprocessing."""
        return None if self.classifier_names is None else self.get_columns(self.classifier_names)

    def get_columns(self, names: list[str]) -> list[InputColumn]:
        """Return the columns `names`, in that order."""
        columns_by_name = {column["name"]: column for column in self.columns}
        return [columns_by_name[name] for name in names]


def infer_input_column(
    feature: FeatureSchema, cells: pd.Series, source_dtypes: Mapping[str, Any] | None
) -> InputColumn:
    """Describe how pandas reads a column; `source_dtypes` is None for a format without types."""
    name = feature["name"]
    decimal_mark = feature.get("decimal", ".")
    if source_dtypes is None:
        values = _read_with_pandas(cells.drop_duplicates(), decimal_mark)
        dtype = np.dtype(float) if feature.get("percent_cells") else values.dtype
    else:
        values, dtype = cells, source_dtypes[name]
    is_optional_boolean = dtype == "object" and pd.api.types.infer_dtype(values) == "boolean"
    category_dtype = str(dtype.categories.dtype) if isinstance(dtype, pd.CategoricalDtype) else None
    return InputColumn(
        name=name,
        heading=feature.get("heading", name),
        dtype=OPTIONAL_BOOLEAN if is_optional_boolean else str(dtype),
        category_dtype=category_dtype,
        decimal=decimal_mark,
        has_missing_tokens=source_dtypes is None,
    )


def is_changed_by_type_inference(strings: pd.Series) -> bool:
    """Return True if a reader of a few rows could turn a value into another, such as 007 into 7."""
    unique_strings = strings.dropna().drop_duplicates()
    is_number = pd.to_numeric(unique_strings, errors="coerce").notna()
    is_plain_integer = unique_strings.str.fullmatch(r"0|-?[1-9]\d{0,14}")
    is_boolean = unique_strings.isin(["true", "false", "TRUE", "FALSE"])
    return bool((is_number & ~is_plain_integer | is_boolean).any())


def _read_with_pandas(cells: pd.Series, decimal_mark: str) -> pd.Series:
    text = io.StringIO(cells.rename("value").to_csv(index_label="row"))
    return pd.read_csv(text, decimal=decimal_mark, low_memory=False)["value"]
