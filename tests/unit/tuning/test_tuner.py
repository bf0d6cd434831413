import pytest

from isel_mlflow.tuning.trial import TrialResult
from isel_mlflow.tuning.tuner import choose_best_trial


@pytest.mark.parametrize(
    ("results", "expected_number"),
    [
        pytest.param([(500, 90, 0.80), (500, 90, 0.85), (100, 90, 0.83)], 1, id="highest score"),
        pytest.param([(500, 90, 0.80), (500, 90, 0.85), (100, 90, 0.845)], 2, id="smaller budget"),
        pytest.param([(500, 90, 0.80), (500, 90, 0.805)], 0, id="tie with the defaults"),
        pytest.param([(500, 500, 0.80), (100, 500, 0.80)], 0, id="all rows selected"),
        pytest.param([(500, None, None), (100, 90, 0.5)], 1, id="defaults failed"),
        pytest.param([(500, None, None), (100, None, None)], 0, id="all failed"),
    ],
)
def test_best_trial_has_the_smallest_budget_within_tolerance(results, expected_number):
    trials = [
        TrialResult(number, {"column_budget": column_budget}, 0, 0, score, row_count)
        for number, (column_budget, row_count, score) in enumerate(results)
    ]
    assert choose_best_trial(trials, tolerance=0.01).number == expected_number
