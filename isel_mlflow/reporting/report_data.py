"""The records from which a selection's report is rendered."""

from dataclasses import dataclass

import pandas as pd

from isel_mlflow.artifacts.report_inputs import PromotionRecord
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.inspection.contrasts import FeatureContrast
from isel_mlflow.inspection.model_export import ModelParameterTable
from isel_mlflow.inspection.rules import TreeRules
from isel_mlflow.inspection.search_progress import SearchProgress
from isel_mlflow.model_selection.summary import SelectionSummary
from isel_mlflow.reporting.page import RunMetadata


@dataclass(frozen=True)
class RowsSection:
    """The kept and the dropped rows.

    Attributes
    ----------
    diagnostics : DataFrame
        The content of `selection/rows.csv`.
    counts : dict of str to DataFrame
        The result of `count_rows_by` for "finding", "label" and, with validation rows, "part".
    """

    diagnostics: pd.DataFrame
    counts: dict[str, pd.DataFrame]
    contrasts: list[FeatureContrast]


@dataclass(frozen=True)
class ShapSection:
    """The content of `shap/importance.csv` and `shap/by_value.csv`."""

    importance: pd.DataFrame
    by_value: pd.DataFrame


@dataclass(frozen=True)
class ModelSection:
    """The baseline (stage "before"), the selection (stage "after") and the final model.

    Attributes
    ----------
    is_user_pipeline : bool
        Whether rules and coefficients refer to the transformed inputs of a user's Pipeline.
    errors : DataFrame
        The result of `count_errors_by_class`.
    shap : ShapSection or None
        None until `explain` has run.
    tree_rules : dict of str to TreeRules
        By stage; empty unless the classifier is a tree.
    """

    is_user_pipeline: bool
    errors: pd.DataFrame
    shap: ShapSection | None
    tree_rules: dict[str, TreeRules]
    odds_ratios: pd.DataFrame | None
    final_model_export: ModelParameterTable | None


@dataclass(frozen=True)
class ReportData:
    """The content of a report. `tuning_plots` holds PNG files by name."""

    run: RunMetadata
    dataset: Dataset
    summary: SelectionSummary
    promotion: PromotionRecord | None
    rows: RowsSection
    model: ModelSection
    search: SearchProgress
    tuning_plots: dict[str, bytes]
