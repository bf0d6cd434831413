"""Summarizes two models' SHAP values by original feature."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata, spearmanr, ttest_ind

from isel_mlflow.inspection.encoded_features import (
    EncodedFeature,
    FeatureKind,
    format_level,
    format_rounded_value,
)
from isel_mlflow.parallel import isolate_fit

MIN_SUPPORT_ROWS = 5  # for any claim about a direction
EFFECT_TOLERANCE = 1e-9
MIN_CORRELATION = 0.3
SIGNIFICANCE_LEVEL = 0.05
BIN_COUNT = 4
MISSING_LEVEL = "missing"
INFREQUENT_LEVEL = "a rare or new category"
OTHER_FEATURES = "(other features)"


@dataclass(frozen=True)
class ShapComparison:
    """SHAP values on the scale of class probability, for the stages "before" and "after".

    Attributes
    ----------
    X : DataFrame
        The explained test rows.
    values : dict of ndarray of shape (n_rows, n_features, n_classes)
        If `X` has only some of the features, one more entry has the joint value of the others.
    base_values : dict of ndarray of shape (n_rows, n_classes)
        The mean probabilities on the background.
    """

    X: pd.DataFrame
    classes: np.ndarray
    encoded_features: list[EncodedFeature]
    values: dict[str, np.ndarray]
    base_values: dict[str, np.ndarray]

    @isolate_fit()
    def build_importance_table(self) -> pd.DataFrame:
        """Return each feature's importance, rank and direction, ordered by its rank after."""
        table = pd.DataFrame({"feature": self.X.columns})
        for stage, values in self.values.items():
            table[f"importance_{stage}"] = np.abs(values).mean((0, 2))[: len(table)]
        table["importance_change"] = table["importance_after"] - table["importance_before"]
        for stage in self.values:
            ranks = table[f"importance_{stage}"].rank(ascending=False, method="min")
            table[f"rank_{stage}"] = ranks.astype(int)
        table["rank_change"] = table["rank_before"] - table["rank_after"]
        table["towards"] = self.classes[[self._get_reference_class(name) for name in self.X]]
        for stage in self.values:
            table[f"direction_{stage}"] = [self._describe_direction(name, stage) for name in self.X]
        return table.sort_values(["rank_after", "rank_before"], kind="stable")

    def build_by_value_table(self) -> pd.DataFrame:
        """Return the mean SHAP value and the row count of each category or numeric bin."""
        records = []
        for name in self.X:
            levels = self._get_levels(name)
            effects = {stage: self._get_effects(name, stage) for stage in self.values}
            towards = self.classes[self._get_reference_class(name)]
            for code in np.unique(levels.codes):
                mask = levels.codes == code
                level = str(levels.categories[code])
                means = [values[mask].mean() for values in effects.values()]
                records.append((name, towards, level, mask.sum(), *means))
        return pd.DataFrame(records, columns=["feature", "towards", "value", "rows", *self.values])

    def build_values_table(self) -> pd.DataFrame:
        """Return every value. With the base value, whose feature is "", they sum to the output."""
        names = [*self.X, OTHER_FEATURES][: self.values["after"].shape[1]]
        index = pd.MultiIndex.from_product(
            [self.X.index, ["", *names], self.classes], names=["row", "feature", "class"]
        )
        columns = {
            stage: np.hstack([self.base_values[stage][:, None], values]).ravel()
            for stage, values in self.values.items()
        }
        return pd.DataFrame(columns, index).reset_index()

    def _get_reference_class(self, name: str) -> int:
        """Return the code of the class that a feature's direction refers to in both stages."""
        if len(self.classes) == 2:
            return 1
        index = self.X.columns.get_loc(name)
        importances = [np.abs(values[:, index]).mean(0) for values in self.values.values()]
        return int(np.argmax(sum(importances)))

    def _get_effects(self, name: str, stage: str) -> np.ndarray:
        return self.values[stage][:, self.X.columns.get_loc(name), self._get_reference_class(name)]

    @cached_property
    def _encodings(self) -> dict[str, list[EncodedFeature]]:
        encodings = defaultdict(list)
        for encoding in self.encoded_features:
            encodings[encoding.feature].append(encoding)
        return encodings

    def _get_levels(self, name: str) -> pd.Categorical:
        """Return each row's category as the model encodes it, or the bin of its number."""
        values, encodings = self.X[name], self._encodings[name]
        kind = encodings[0].kind
        if kind is FeatureKind.WORD:
            return pd.Categorical(["any text"] * len(values))
        if kind is FeatureKind.CATEGORY:
            values = (
                values.map(format_level, na_action="ignore").astype(object).fillna(MISSING_LEVEL)
            )
            is_encoded = values.isin([encoding.level for encoding in encodings])
            return pd.Categorical(values.where(is_encoded, INFREQUENT_LEVEL))
        return _bin_by_quantile(values.to_numpy(float), kind)

    def _describe_direction(self, name: str, stage: str) -> str:
        effects, kind = self._get_effects(name, stage), self._encodings[name][0].kind
        if np.abs(effects).max() < EFFECT_TOLERANCE:
            return "none"
        if kind is FeatureKind.WORD:
            return "by its words"
        if kind is FeatureKind.CATEGORY:
            return _describe_categorical_direction(self._get_levels(name), pd.Series(effects))
        return _describe_numeric_direction(self.X[name].to_numpy(float), effects)


def _bin_by_quantile(values: np.ndarray, kind: FeatureKind) -> pd.Categorical:
    """Return ordered bins of about equal size, each named by its minimum and maximum."""
    is_present = ~np.isnan(values)
    numbers = values[is_present]
    bins = numbers
    if len(np.unique(numbers)) > BIN_COUNT + 1:
        bins = np.ceil(BIN_COUNT * (rankdata(numbers) / len(numbers)))
    names = np.full(len(values), MISSING_LEVEL, object)
    ordered_names = []
    for bin_number in np.unique(bins):
        mask = bins == bin_number
        edges = [format_rounded_value(edge, kind) for edge in np.sort(numbers[mask])[[0, -1]]]
        ordered_names.append(" to ".join(dict.fromkeys(edges)))
        names[np.flatnonzero(is_present)[mask]] = ordered_names[-1]
    return pd.Categorical(names, list(dict.fromkeys([*ordered_names, MISSING_LEVEL])))


def _describe_numeric_direction(values: np.ndarray, effects: np.ndarray) -> str:
    is_present = ~np.isnan(values)
    _, value_counts = np.unique(values[is_present], return_counts=True)
    if value_counts.sum() - value_counts.max(initial=0) < MIN_SUPPORT_ROWS:
        return "too few rows"
    correlation, p_value = spearmanr(values[is_present], effects[is_present])
    if abs(correlation) > MIN_CORRELATION and p_value < SIGNIFICANCE_LEVEL:
        return "up" if correlation > 0 else "down"
    return "mixed"


def _describe_categorical_direction(levels: pd.Categorical, effects: pd.Series) -> str:
    """Name the extreme category only if its effect differs significantly from the next one's."""
    groups = [group for group in effects.groupby(levels) if len(group[1]) >= MIN_SUPPORT_ROWS]
    groups.sort(key=lambda group: group[1].mean(), reverse=True)
    if len(groups) < 2:
        return "too few rows"
    for extreme, ordered_groups in (("most", groups), ("least", groups[::-1])):
        (level, first), (_, second) = ordered_groups[:2]
        if level == INFREQUENT_LEVEL or abs(first.mean() - second.mean()) <= EFFECT_TOLERANCE:
            continue
        if ttest_ind(first, second).pvalue < SIGNIFICANCE_LEVEL:
            return f"{extreme} at {level}"
    return "mixed"
