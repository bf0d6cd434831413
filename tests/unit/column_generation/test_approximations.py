import numpy as np
import pytest

from isel_mlflow.column_generation.approximations import (
    compute_frequency_weights,
    compute_information_score,
    compute_information_weights,
)
from isel_mlflow.column_generation.column import Column

FULL_COLUMN = Column(np.arange(4), "all", information_score=2.0)
COLUMNS = [
    Column(np.array([0, 1]), "random", information_score=1.0),
    Column(np.array([0, 1, 2]), "random", information_score=3.0),
]


def test_frequency_weights_count_the_columns_that_contain_each_row():
    assert compute_frequency_weights(COLUMNS, np.arange(4)).tolist() == [1, 1, 0.5, 0]


def test_information_weights_divide_the_loss_among_the_excluded_rows():
    # Excluding rows 2 and 3 loses 1, and excluding only row 3 gains 1.
    weights = compute_information_weights(COLUMNS, np.arange(4), FULL_COLUMN)
    assert weights.tolist() == [0.5, 0.5, 1, 0]


@pytest.mark.parametrize(("proba", "expected"), [([1, 0], 1), ([0, 1], -1), ([0.5, 0.5], 0.1)])
def test_information_score_reflects_confidence_and_correctness(proba, expected):
    score = compute_information_score(np.array([proba], float), np.array([0]))
    assert score == pytest.approx(expected)
