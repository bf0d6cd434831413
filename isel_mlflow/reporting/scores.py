"""Formats the scores of one run, all with the same number of decimals."""

from dataclasses import dataclass
from typing import Self

from isel_mlflow.metrics.confidence_intervals import CONFIDENCE_LEVEL, ConfidenceInterval
from isel_mlflow.model_selection.summary import SelectionSummary

MIN_DECIMALS = 3
MAX_DECIMALS = 6
INTERVAL_NAME = f"{CONFIDENCE_LEVEL:.0%} interval"


@dataclass(frozen=True)
class ScoreFormatter:
    """Formats scores, their differences and their confidence intervals."""

    decimals: int = MIN_DECIMALS

    @classmethod
    def from_summary(cls, summary: SelectionSummary) -> Self:
        """Use the fewest decimals that show the sign of the gain and of both its bounds."""
        gain = summary.metrics.gain_interval
        nonzero_values = [value for value in (gain.estimate, gain.lower, gain.upper) if value]
        for decimals in range(MIN_DECIMALS, MAX_DECIMALS):
            if all(round(value, decimals) for value in nonzero_values):
                return cls(decimals)
        return cls(MAX_DECIMALS)

    def format_score(self, score: float) -> str:
        """Return text such as "0.852"."""
        return f"{score:z.{self.decimals}f}"

    def format_bounds(self, interval: ConfidenceInterval) -> str:
        """Return the bounds of a score, such as "95% interval 0.820 to 0.884"."""
        lower, upper = (f"{bound:z.{self.decimals}f}" for bound in (interval.lower, interval.upper))
        return f"{INTERVAL_NAME} {lower} to {upper}"

    def format_difference(self, difference: ConfidenceInterval) -> str:
        """Return text such as "+0.072; 95% interval +0.035 to +0.108"."""
        signed_format = f"+.{self.decimals}f"
        estimate = f"{difference.estimate:{signed_format}}"
        if difference.lower is None or difference.upper is None:
            return f"{estimate}; too few independent test rows for an interval"
        if difference.lower == difference.upper:
            return estimate if difference.estimate else "no difference"
        bounds = f"{difference.lower:{signed_format}} to {difference.upper:{signed_format}}"
        return f"{estimate}; {INTERVAL_NAME} {bounds}"
