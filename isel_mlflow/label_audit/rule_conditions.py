"""Conditions on one feature, in the user's units, for the rules of `error_rules`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isel_mlflow.schema.features import get_used_features
from isel_mlflow.schema.parsing import FeatureSchema

THRESHOLD_QUANTILES = np.linspace(0, 1, 21)[1:-1]
THRESHOLD_DIGITS = 4
MAX_LISTED_CATEGORIES = 5
MIN_CATEGORY_ROWS = 5
MISSING_TEXT = "missing"


@dataclass(frozen=True, eq=False)
class Condition:
    """Holds for the rows in the bins `bin_ids` of `feature`.

    `score` is the sum of the searched rows' excess errors over the square root of their count.
    """

    feature: RuleFeature
    bin_ids: np.ndarray
    text: str
    score: float

    def match(self) -> np.ndarray:
        """Return the mask of the rows for which the condition holds."""
        return np.isin(self.feature.row_bins, self.bin_ids)


class RuleFeature(ABC):
    """A feature whose rows are assigned to `bin_count` bins."""

    name: str
    is_ordered: bool
    row_bins: np.ndarray
    bin_count: int

    def find_best_condition(
        self, row_indices: np.ndarray, excess: np.ndarray, min_row_count: int
    ) -> Condition | None:
        """Return the condition with the highest score, given each row's `excess` error."""
        row_counts = np.bincount(self.row_bins[row_indices], minlength=self.bin_count)
        excess_sums = np.bincount(self.row_bins[row_indices], excess, self.bin_count)
        subsets = self._propose_subsets(row_counts, excess_sums)
        subset_counts = subsets @ row_counts
        is_valid = (subset_counts >= min_row_count) & (subset_counts < len(row_indices))
        if not is_valid.any():
            return None
        scores = subsets[is_valid] @ excess_sums / np.sqrt(subset_counts[is_valid])
        bin_ids = np.flatnonzero(subsets[is_valid][scores.argmax()])
        return Condition(self, bin_ids, self._format_condition(bin_ids), scores.max())

    @abstractmethod
    def _propose_subsets(self, row_counts: np.ndarray, excess_sums: np.ndarray) -> np.ndarray:
        """Return masks of shape (n_subsets, bin_count)."""

    @abstractmethod
    def _format_condition(self, bin_ids: np.ndarray) -> str: ...


class _OrderedFeature(RuleFeature):
    """A number or date, binned at rounded quantiles. The last bin has the missing values."""

    is_ordered = True

    def __init__(self, name: str, values: np.ndarray, is_date: bool) -> None:
        self.name, self._is_date = name, is_date
        is_present = np.isfinite(values)
        quantiles = pd.Series(values[is_present]).quantile(THRESHOLD_QUANTILES, "lower").dropna()
        # The thresholds are rounded first, so that a rule's text selects exactly its rows.
        self._thresholds = np.unique([self._round(quantile) for quantile in quantiles])
        self.bin_count = len(self._thresholds) + 2
        bins = np.searchsorted(self._thresholds, np.floor(values) if is_date else values)
        self.row_bins = np.where(is_present, bins, self.bin_count - 1).astype(np.uint8)

    def _round(self, value: float) -> float:
        if self._is_date or abs(value) >= 10**THRESHOLD_DIGITS:
            return float(np.floor(value))
        return float(f"{value:.{THRESHOLD_DIGITS}g}")

    def _propose_subsets(self, row_counts: np.ndarray, excess_sums: np.ndarray) -> np.ndarray:
        is_missing = np.arange(self.bin_count) == self.bin_count - 1
        is_below = np.tri(len(self._thresholds), self.bin_count, dtype=bool)
        return np.vstack([is_missing, is_below, ~is_below & ~is_missing])

    def _format_condition(self, bin_ids: np.ndarray) -> str:
        if bin_ids[0] == self.bin_count - 1:
            return f"{self.name} is {MISSING_TEXT}"
        if bin_ids[0] == 0:
            return f"{self.name} ≤ {self._format_threshold(bin_ids[-1])}"
        return f"{self.name} > {self._format_threshold(bin_ids[0] - 1)}"

    def _format_threshold(self, index: int) -> str:
        threshold = self._thresholds[index]
        if self._is_date:
            return str(np.datetime64(int(threshold), "D"))
        return np.format_float_positional(threshold, trim="-")


class _CategoricalFeature(RuleFeature):
    """A feature with one bin for each category."""

    is_ordered = False

    def __init__(self, name: str, values: pd.Series) -> None:
        self.name = name
        self.row_bins, self._categories = pd.factorize(values.fillna(MISSING_TEXT), sort=True)
        self.bin_count = len(self._categories)

    def _propose_subsets(self, row_counts: np.ndarray, excess_sums: np.ndarray) -> np.ndarray:
        order = np.argsort(-excess_sums / (row_counts + MIN_CATEGORY_ROWS), kind="stable")
        order = order[row_counts[order] >= MIN_CATEGORY_ROWS][:MAX_LISTED_CATEGORIES]
        subsets = np.zeros((len(order), self.bin_count), bool)
        subsets[:, order] = np.tri(len(order), dtype=bool)
        return subsets

    def _format_condition(self, bin_ids: np.ndarray) -> str:
        return f"{self.name} is {' or '.join(map(str, self._categories[bin_ids]))}"


def make_rule_features(X: pd.DataFrame, schema: Sequence[FeatureSchema]) -> list[RuleFeature]:
    """Bin the features of `X`, which `schema` has parsed, except free text."""
    features: list[RuleFeature] = []
    for feature in get_used_features(schema):
        name, kind = feature["name"], feature["kind"]
        if kind in ("numeric", "date"):
            features.append(_OrderedFeature(name, X[name].to_numpy(float), kind == "date"))
        elif kind == "categorical":
            features.append(_CategoricalFeature(name, X[name]))
    return features
