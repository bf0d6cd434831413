"""The text of a score difference in a promotion decision."""

import pytest

from isel_mlflow.metrics.confidence_intervals import ConfidenceInterval
from isel_mlflow.model_selection.formatting import format_interval


@pytest.mark.parametrize(
    ("interval", "expected"),
    [
        (
            ConfidenceInterval(0.1, -0.05, 0.25),
            "difference +0.1000, 95% interval -0.0500 to +0.2500",
        ),
        (ConfidenceInterval(0.0, 0.0, 0.0), "difference +0.0000"),
    ],
)
def test_bounds_are_given_unless_they_are_equal(interval, expected):
    assert format_interval(interval) == expected
