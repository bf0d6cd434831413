"""The HTML display of a fitted estimator in a notebook."""

import pandas as pd

from isel_mlflow.metrics.confidence_intervals import ConfidenceInterval
from isel_mlflow.model_selection.formatting import format_metric
from isel_mlflow.reporting.page import render_page
from isel_mlflow.reporting.score_chart import ChartEntry, ScoreChart
from isel_mlflow.reporting.scores import ScoreFormatter

MAX_DISPLAYED_RULES = 5


def render_fit_summary(
    summary: pd.DataFrame, rules: pd.DataFrame | None, full_dataset_reason: str | None
) -> str:
    """Render the results of `get_summary` and `get_rules` as an HTML fragment."""
    metric_name = summary.columns[0]
    baseline, selection = summary.to_dict("records")
    entries = [
        ChartEntry(str(name), str(name), ConfidenceInterval(score))
        for name, score in summary[metric_name].items()
    ]
    return render_page(
        "notebook.html.j2",
        metric_name=format_metric(metric_name, selection.get("positive_class")),
        baseline=baseline,
        selection=selection,
        chart=ScoreChart(entries),
        formatter=ScoreFormatter(),
        full_dataset_reason=full_dataset_reason,
        rules=None if rules is None else rules.nlargest(MAX_DISPLAYED_RULES, "rows"),
    ).decode()
