import numpy as np

from isel_mlflow.column_generation.candidate_pool import enforce_class_coverage


def test_row_of_a_missing_class_replaces_the_lowest_priority_row():
    y = np.array([0, 0, 0, 1, 1])
    priorities = np.array([3, 1, 2, -2, -1])
    indices = enforce_class_coverage(np.array([0, 1, 2]), y, priorities, max_size=3)
    assert indices.tolist() == [0, 2, 4]
