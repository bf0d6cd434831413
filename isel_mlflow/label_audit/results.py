"""The results of a label audit, and their tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from isel_mlflow.label_audit.error_rules import ErrorRule
from isel_mlflow.label_audit.observed_labels import ObservedLabels

GROUP_RATE_PRIOR_ROW_COUNT = 10  # keeps the smallest groups from leading the ranking


@dataclass(frozen=True)
class LabelIssues:
    """The estimated correctness of each label.

    Attributes
    ----------
    label_quality : ndarray of shape (n_rows,)
        The posterior probability that the label, after any review, is correct.
    is_flagged : ndarray of shape (n_rows,)
        Whether the row is reported as mislabelled.
    suggested_classes : ndarray of shape (n_rows,)
        The most probable other class code of a flagged row, and the given one of any other row.
    expected_error_counts : ndarray of shape (n_classes, n_classes)
        The expected number of label errors, indexed by given label and true class.
    has_systematic_errors : bool
        Whether validation rows showed errors that cross-validation on the labels alone misses.
    """

    label_quality: np.ndarray
    is_flagged: np.ndarray
    suggested_classes: np.ndarray
    expected_error_counts: np.ndarray
    has_systematic_errors: bool

    @property
    def estimated_error_rate(self) -> float:
        """The estimated fraction of incorrect labels."""
        return float(1 - self.label_quality.mean())

    def to_frame(self, classes: np.ndarray, index: Any = None) -> pd.DataFrame:
        """Return the table of `audit_labels`, with class codes decoded by `classes`."""
        columns = {
            "label_quality": self.label_quality,
            "suggested_label": classes[self.suggested_classes],
            "mislabelled": self.is_flagged,
        }
        return pd.DataFrame(columns, index=index)


def tabulate_verified_rows(labels: np.ndarray, true_labels: np.ndarray, index: Any) -> pd.DataFrame:
    """Return the columns of `LabelIssues.to_frame` for rows whose `true_labels` are known."""
    is_correct = labels == true_labels
    columns = {
        "label_quality": is_correct.astype(float),
        "suggested_label": true_labels,
        "mislabelled": ~is_correct,
    }
    return pd.DataFrame(columns, index=index)


@dataclass(frozen=True)
class LabelAudit:
    """The results for the audited rows, which exclude the validation rows.

    Attributes
    ----------
    classes : ndarray
        The sorted labels.
    rules : list of ErrorRule
        The regions in which the label errors concentrate.
    """

    classes: np.ndarray
    labels: ObservedLabels
    issues: LabelIssues
    rules: list[ErrorRule]

    @property
    def y(self) -> np.ndarray:
        """The class codes after any review."""
        return self.labels.current

    def summarize_rules(self) -> pd.DataFrame:
        """Return the text and the counts of each rule."""
        columns = ["rule", "rows", "flagged", "estimated_wrong", "estimated_wrong_share"]
        records = [
            (
                rule.text,
                len(rule.row_indices),
                int(self.issues.is_flagged[rule.row_indices].sum()),
                round(rule.error_rate * len(rule.row_indices), 1),
                round(rule.error_rate, 3),
            )
            for rule in self.rules
        ]
        return pd.DataFrame(records, columns=columns)

    def summarize_groups(self, group_names: np.ndarray) -> pd.DataFrame:
        """Return the counts of each group, the highest smoothed error rate first."""
        columns = {
            "rows": 1,
            "flagged": self.issues.is_flagged,
            "estimated_wrong": 1 - self.issues.label_quality,
        }
        table = pd.DataFrame({"group": group_names} | columns).groupby("group").sum()
        table["estimated_wrong_share"] = table["estimated_wrong"] / table["rows"]
        prior_errors = GROUP_RATE_PRIOR_ROW_COUNT * self.issues.estimated_error_rate
        smoothed_errors = table["estimated_wrong"] + prior_errors
        smoothed_rates = smoothed_errors / (table["rows"] + GROUP_RATE_PRIOR_ROW_COUNT)
        table = table.loc[smoothed_rates.sort_values(ascending=False, kind="stable").index]
        return table.round({"estimated_wrong": 1, "estimated_wrong_share": 3}).reset_index()

    def summarize_classes(self) -> pd.DataFrame:
        """Return the row count, flagged count and expected error count of each label."""
        n_classes = len(self.classes)
        return pd.DataFrame(
            {
                "label": self.classes,
                "rows": np.bincount(self.y, minlength=n_classes),
                "flagged": np.bincount(self.y[self.issues.is_flagged], minlength=n_classes),
                "estimated_wrong": self.issues.expected_error_counts.sum(1).round(1),
            }
        )

    def summarize_confused_pairs(self) -> pd.DataFrame:
        """Return the (label, suggested label) pairs of the flagged rows, most frequent first."""
        pairs = np.column_stack([self.y, self.issues.suggested_classes])[self.issues.is_flagged]
        unique_pairs, flagged_counts = np.unique(pairs, axis=0, return_counts=True)
        label_codes, suggested_codes = unique_pairs.T
        error_counts = self.issues.expected_error_counts[label_codes, suggested_codes]
        table = pd.DataFrame(
            {
                "label": self.classes[label_codes],
                "suggested_label": self.classes[suggested_codes],
                "flagged": flagged_counts,
                "estimated_wrong": error_counts.round(1),
            }
        )
        return table.sort_values("flagged", ascending=False, kind="stable", ignore_index=True)
