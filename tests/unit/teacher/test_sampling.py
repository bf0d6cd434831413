"""The folds and importance weights of the teacher's sample."""

import numpy as np
import pytest

from isel_mlflow.exceptions import InputError
from isel_mlflow.teacher.sampling import compute_importance_weights, restrict_folds


def test_importance_weights_restore_class_counts():
    y = np.array([0, 0, 0, 0, 0, 0, 1])
    assert compute_importance_weights(y, np.array([0, 3, 6])).tolist() == [3, 3, 1]


def test_restricted_folds_index_sample_and_omit_folds_with_empty_side():
    folds = [([0, 1, 2, 3], [4, 5]), ([0, 1, 4, 5], [2, 3])]
    ((train_indices, validation_indices),) = restrict_folds(folds, np.array([0, 1, 5]))
    assert train_indices.tolist() == [0, 1]
    assert validation_indices.tolist() == [2]


def test_restrict_folds_raises_if_no_fold_remains():
    with pytest.raises(InputError, match="cv must yield at least one fold"):
        restrict_folds([([0, 1], [2])], np.array([0, 1]))
