"""Renders `report.html` of a selection."""

import pandas as pd

from isel_mlflow.inspection.row_diagnostics import TOP_COLUMN_COUNT
from isel_mlflow.inspection.row_geometry import NEIGHBOUR_COUNT
from isel_mlflow.inspection.rules import Branch, TreeRules
from isel_mlflow.model_selection.summary import SelectionSummary
from isel_mlflow.reporting import page, search_plots, shap_plots, verdict
from isel_mlflow.reporting.contrasts import format_contrasts
from isel_mlflow.reporting.data_notes import format_data_notes
from isel_mlflow.reporting.report_data import ReportData, ShapSection
from isel_mlflow.reporting.row_table import RowTable, build_row_table, get_max_listed_rows
from isel_mlflow.reporting.score_chart import build_test_score_chart
from isel_mlflow.reporting.scores import ScoreFormatter

MAX_TREE_BRANCHES = 60
# A selection is tiny if it is below any of these sizes, and below half of the rows.
TINY_ROW_COUNT = 30
TINY_ROWS_PER_CLASS = 3
TINY_ROW_FRACTION = 0.05
MAX_TINY_ROW_COUNT = 500  # limits the size that `TINY_ROW_FRACTION` gives
DIAGNOSTIC_DECIMALS = 4
COLUMN_ROLES = {
    "label": "choice",
    "status": "choice",
    "part": "choice",
    "finding": "choice",
    "reason": "reason",
    "effect": "evidence",
    "label_quality": "evidence",
    "weight": "evidence",
    "isolation": "detail",
    "overlap": "detail",
    "in_good_columns": "detail",
    "dual": "detail",
}
SEARCH_COLUMNS = ["in_good_columns", "dual"]


def render_report(report: ReportData) -> bytes:
    """Return the HTML page."""
    summary, model = report.summary, report.model
    class_colours = search_plots.assign_class_colours(report.rows.diagnostics["label"])
    selection_name = verdict.get_selection_name(summary)
    stage_names = {"before": "baseline", "after": selection_name}
    return page.render_page(
        "report.html.j2",
        **vars(report),
        notes=format_data_notes(report.dataset),
        verdict=verdict.build_verdict(summary),
        chart=build_test_score_chart(summary),
        formatter=ScoreFormatter.from_summary(summary),
        metric_name=verdict.format_metric_name(summary),
        dummy_name=verdict.get_dummy_name(summary),
        selection_name=selection_name,
        stage_names=stage_names if selection_name else {"after": "baseline"},
        is_tiny_selection=_is_tiny_selection(summary),
        class_colours=class_colours,
        default_class_colour=search_plots.DEFAULT_CLASS_COLOUR,
        plots=_render_plots(report, class_colours),
        contrasts=format_contrasts(report.rows.contrasts, report.dataset),
        top_features=model.shap and shap_plots.select_top_features(model.shap.importance),
        feature_effects=_get_feature_effects(model.shap),
        tree_branches={stage: _truncate_tree(rules) for stage, rules in model.tree_rules.items()},
        row_table=_tabulate_training_rows(report),
        top_column_count=TOP_COLUMN_COUNT,
        neighbour_count=NEIGHBOUR_COUNT,
    )


def _render_plots(report: ReportData, class_colours: dict[str, str]) -> dict[str, bytes]:
    summary, search, diagnostics = report.summary, report.search, report.rows.diagnostics
    plots = {"kept_rows": search_plots.plot_row_map(diagnostics, True, class_colours)}
    if not summary.full_dataset_reason:
        plots["dropped_rows"] = search_plots.plot_row_map(diagnostics, False, class_colours)
    if summary.has_searched:
        plots["column_scores"] = search_plots.plot_column_scores(search)
        plots["pareto_front"] = search_plots.plot_pareto_front(search)
    if len(search.master_values) > 1:
        plots["master_values"] = search_plots.plot_master_values(search)
        plots["duals"] = search_plots.plot_duals(search)
    return plots


def _is_tiny_selection(summary: SelectionSummary) -> bool:
    counts = summary.row_counts
    min_row_count = max(
        TINY_ROW_COUNT,
        TINY_ROWS_PER_CLASS * len(summary.classes),
        min(TINY_ROW_FRACTION * counts.train, MAX_TINY_ROW_COUNT),
    )
    return counts.selected < min(min_row_count, counts.train / 2)


def _get_feature_effects(shap: ShapSection | None) -> list[pd.DataFrame]:
    if shap is None:
        return []
    top_features = shap_plots.select_top_features(shap.importance, shap_plots.MAX_DETAILED_RANK)
    names = top_features["feature"]
    return [shap_plots.get_most_frequent_values(shap.by_value, name) for name in names]


def _truncate_tree(rules: TreeRules) -> list[Branch]:
    """Return the branches of as many complete levels as `MAX_TREE_BRANCHES` allows."""
    if len(rules.branches) <= MAX_TREE_BRANCHES:
        return rules.branches
    level_count = sorted(branch.depth for branch in rules.branches)[MAX_TREE_BRANCHES]
    return [branch for branch in rules.branches if branch.depth < level_count]


def _tabulate_training_rows(report: ReportData) -> RowTable:
    """List the lowest label qualities first. Kept rows have priority for half of the capacity."""
    dataset, diagnostics = report.dataset, report.rows.diagnostics
    capacity = get_max_listed_rows(dataset)
    rows = diagnostics.set_index("row").sort_values(
        ["label_quality", "label_probability", "overlap"], ascending=[True, True, False]
    )
    has_priority = rows["kept"] & (rows["kept"].cumsum() <= capacity // 2)
    rows = rows[has_priority | ((~has_priority).cumsum() <= capacity - has_priority.sum())]
    rows = rows.assign(
        status=rows["kept"].map({True: "kept", False: "dropped"}),
        weight=dataset.get_sample_weight(rows.index.to_numpy()),
    )
    rows = rows.round(dict.fromkeys(diagnostics.columns, DIAGNOSTIC_DECIMALS))
    if not report.summary.has_searched:
        rows = rows.drop(columns=SEARCH_COLUMNS)
    rows = rows.dropna(axis="columns", how="all")
    roles = {name: role for name, role in COLUMN_ROLES.items() if name in rows}
    return build_row_table(dataset, rows, roles, len(diagnostics))
