"""Comparisons of the kept rows with the dropped rows, and of the errors before and after."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.inspection.row_reasons import FINDING_DESCRIPTIONS
from isel_mlflow.model_selection.summary import SelectionSummary

BALANCED_INDICATOR_STD = 0.5
MIN_EFFECT_SIZE = 0.1


@dataclass(frozen=True)
class NumericContrast:
    """A numeric or date feature among the kept and the dropped rows.

    Attributes
    ----------
    effect_size : float
        The sum of the differences in mean and in standard deviation, in standard deviations.
    kept, dropped : Series
        The `mean` and `std`.
    """

    feature: str
    effect_size: float
    kept: pd.Series
    dropped: pd.Series


@dataclass(frozen=True)
class CategoricalContrast:
    """The category whose frequency differs most between the kept and the dropped rows.

    Attributes
    ----------
    effect_size : float
        The difference, in standard deviations of a balanced indicator.
    kept, dropped : float
        The frequencies.
    """

    feature: str
    category: str
    effect_size: float
    kept: float
    dropped: float


type FeatureContrast = NumericContrast | CategoricalContrast


def compute_feature_contrasts(dataset: Dataset, is_kept: np.ndarray) -> list[FeatureContrast]:
    """Compare the kept and the dropped training rows where they differ, largest effect first."""
    if is_kept.all():
        return []
    X, _ = dataset.get_split("train")
    text_features = [feature["name"] for feature in dataset.features if feature["kind"] == "text"]
    contrasts: list[FeatureContrast] = []
    for name, values in X.drop(columns=text_features).items():
        compare = _compare_numbers if values.dtype.kind == "f" else _compare_categories
        contrasts.append(compare(name, values, is_kept))
    contrasts = [contrast for contrast in contrasts if contrast.effect_size >= MIN_EFFECT_SIZE]
    return sorted(contrasts, key=lambda contrast: -contrast.effect_size)


def count_rows_by(rows: pd.DataFrame, column_name: str) -> pd.DataFrame:
    """Count the kept and the dropped rows by a column of `rows`, with their fractions."""
    table = rows.groupby(column_name)["kept"].agg(kept="sum", rows="size")
    table["dropped"] = table["rows"] - table["kept"]
    for group_name in ("kept", "dropped"):
        table[f"{group_name}_fraction"] = table[group_name] / max(table[group_name].sum(), 1)
    if column_name == "finding":
        return table.loc[[finding for finding in FINDING_DESCRIPTIONS if finding in table.index]]
    return table


def count_errors_by_class(summary: SelectionSummary) -> pd.DataFrame:
    """Count each class's test rows, and its errors before and after selection."""
    before = np.array(summary.confusion_matrices.before)
    after = np.array(summary.confusion_matrices.after)
    row_counts = before.sum(1)
    columns = {
        "rows": row_counts,
        "before": row_counts - before.diagonal(),
        "after": row_counts - after.diagonal(),
    }
    return pd.DataFrame(columns, pd.Index(summary.classes, dtype=object))


def _compare_numbers(name: str, values: pd.Series, is_kept: np.ndarray) -> FeatureContrast:
    kept, dropped = (
        pd.Series({"mean": values[mask].mean(), "std": values[mask].std(ddof=0)})
        for mask in (is_kept, ~is_kept)
    )
    effect_size = (kept - dropped).abs().sum() / (values.std() or 1)
    return NumericContrast(name, effect_size, kept, dropped)


def _compare_categories(name: str, values: pd.Series, is_kept: np.ndarray) -> FeatureContrast:
    values = values.fillna("missing")
    kept, dropped = (values[mask].value_counts(normalize=True) for mask in (is_kept, ~is_kept))
    differences = kept.sub(dropped, fill_value=0).abs()
    category = differences.idxmax()
    effect_size = differences[category] / BALANCED_INDICATOR_STD
    return CategoricalContrast(
        name, category, effect_size, kept.get(category, 0), dropped.get(category, 0)
    )
