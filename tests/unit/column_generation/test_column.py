import numpy as np
import pytest

from isel_mlflow.column_generation.column import Column


@pytest.mark.parametrize(("min_distance", "expected"), [(1, False), (2, False), (3, True)])
def test_near_duplicate_is_closer_than_min_hamming_distance(min_distance, expected):
    column = Column(np.array([0, 1, 2]), "random")
    assert column.is_near_duplicate(np.array([0, 1, 5]), min_distance) is expected
