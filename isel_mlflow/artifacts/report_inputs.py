"""Loads the stored tables and plots from which a run's report is rendered."""

from dataclasses import dataclass

import pandas as pd

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.upgrade import FORMAT_1_TUNING_PLOT, upgrade_row_diagnostics

ROW_TEXT_COLUMNS = ("id", "label", "suggested_label", "teacher_label")
SHAP_TEXT_COLUMNS = ("feature", "towards", "value", "direction_before", "direction_after")
REPORTED_TUNING_PLOTS = ("score_against_rows", FORMAT_1_TUNING_PLOT)


@dataclass(frozen=True)
class PromotionRecord:
    """A past promotion decision. The aliases may have moved since."""

    model_name: str
    version: str
    promoted: bool
    reason: str


def load_promotion(directory: ArtifactDirectory) -> PromotionRecord | None:
    """Return the promotion decision, or None if the run's model has not been registered."""
    if not directory.exists(paths.PROMOTION):
        return None
    content = directory.read_json(paths.PROMOTION)
    reason = content.get("reason")
    if reason is None:  # formats 1 and 2 have one sentence, which says "is champion, because ..."
        clause = content["outcome"].partition(", because ")[2]
        reason = clause[:1].upper() + clause[1:]
    return PromotionRecord(content["model"], content["version"], content["promoted"], reason)


def load_row_diagnostics(directory: ArtifactDirectory) -> pd.DataFrame:
    """Return the diagnostics of each training row, in the current format."""
    table = directory.read_table(paths.ROW_DIAGNOSTICS, text_columns=ROW_TEXT_COLUMNS)
    return upgrade_row_diagnostics(table)


def load_shap_tables(directory: ArtifactDirectory) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """Return the SHAP importance and by-value tables, or None unless the run has both."""
    if not directory.exists(paths.SHAP_BY_VALUE):
        return None
    importance = directory.read_table(paths.SHAP_IMPORTANCE, text_columns=SHAP_TEXT_COLUMNS)
    by_value = directory.read_table(paths.SHAP_BY_VALUE, text_columns=SHAP_TEXT_COLUMNS)
    return importance, by_value


def load_tuning_plots(directory: ArtifactDirectory) -> dict[str, bytes]:
    """Return the PNG content of each of `REPORTED_TUNING_PLOTS` that the run has, by name."""
    return {
        name: directory.read_bytes(path)
        for name in REPORTED_TUNING_PLOTS
        if directory.exists(path := paths.TUNING_PLOT.format(name=name))
    }
