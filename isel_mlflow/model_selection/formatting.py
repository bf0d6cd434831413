"""Text fragments that promotion decisions and reports share."""

from collections.abc import Sequence
from typing import Any

from isel_mlflow.metrics.confidence_intervals import CONFIDENCE_LEVEL, ConfidenceInterval

MAX_LISTED_NAMES = 10


def format_names(names: Sequence[Any]) -> str:
    """Quote the first `MAX_LISTED_NAMES` names or labels, and count the remainder."""
    text = ", ".join(map(repr, names[:MAX_LISTED_NAMES]))
    if len(names) > MAX_LISTED_NAMES:
        return f"{text} and {len(names) - MAX_LISTED_NAMES} more"
    return text


def format_metric(metric_name: str, positive_class: Any) -> str:
    """Name a metric with the class that it scores, such as "recall of 'fraud'"."""
    return metric_name if positive_class is None else f"{metric_name} of {positive_class!r}"


def format_interval(interval: ConfidenceInterval) -> str:
    """Format a score difference with its bounds."""
    if interval.lower is None or interval.upper is None:
        return "too few independent test rows for an interval"
    difference = f"difference {interval.estimate:+z.4f}"
    if interval.lower == interval.upper:
        return difference
    bounds = f"{interval.lower:+.4f} to {interval.upper:+.4f}"
    return f"{difference}, {CONFIDENCE_LEVEL:.0%} interval {bounds}"
