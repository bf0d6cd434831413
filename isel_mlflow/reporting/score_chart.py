"""The layout of the chart of scores and intervals, which the templates draw with CSS."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from isel_mlflow.metrics.confidence_intervals import ConfidenceInterval
from isel_mlflow.model_selection.summary import CandidateKind, SelectionSummary
from isel_mlflow.reporting.verdict import get_selection_name

MIN_AXIS_SPAN = 0.05  # so that a negligible difference does not fill the chart


@dataclass(frozen=True)
class ChartEntry:
    """One model's score. `role` is a CSS class: "baseline", "selection" or "alternative"."""

    name: str
    role: str
    score: ConfidenceInterval
    is_final_model: bool = False


@dataclass(frozen=True)
class ScoreChart:
    """Entries on a common axis. The first is the baseline."""

    entries: Sequence[ChartEntry]

    @property
    def axis_limits(self) -> tuple[float, float]:
        """The range of all finite scores and bounds."""
        values = [
            value
            for entry in self.entries
            for value in (entry.score.estimate, entry.score.lower, entry.score.upper)
            if value is not None and math.isfinite(value)
        ]
        lowest, highest = min(values, default=0), max(values, default=0)
        return min(lowest, highest - MIN_AXIS_SPAN), highest

    def get_offset(self, value: float) -> str:
        """Return the position of `value` on the axis, as a CSS percentage."""
        lower_limit, upper_limit = self.axis_limits
        return f"{(value - lower_limit) / (upper_limit - lower_limit):.1%}"


def build_test_score_chart(summary: SelectionSummary) -> ScoreChart:
    """Chart the baseline, the selection and the alternatives. Formats 1 and 2 have no bounds."""
    metrics, intervals, kind = summary.metrics, summary.score_intervals, summary.final_model.kind
    selection_name = get_selection_name(summary)
    is_alternative_final = kind is CandidateKind.ALTERNATIVE
    is_selection_final = kind is CandidateKind.SELECTION or (
        kind is CandidateKind.ALL_ROWS and summary.full_dataset_reason is not None
    )
    baseline_score = intervals.get("baseline", ConfidenceInterval(metrics.test_before))
    is_baseline_final = not is_alternative_final and not (selection_name and is_selection_final)
    entries = [ChartEntry("baseline (all rows)", "baseline", baseline_score, is_baseline_final)]
    if selection_name is not None:
        score = intervals.get("selection", ConfidenceInterval(metrics.test_after))
        entries.append(ChartEntry(selection_name, "selection", score, is_selection_final))
    for rank, result in enumerate(summary.alternatives):
        score = result.score_interval or ConfidenceInterval(result.test_score)
        is_final_model = is_alternative_final and rank == 0
        entries.append(ChartEntry(result.name, "alternative", score, is_final_model))
    return ScoreChart(entries)
