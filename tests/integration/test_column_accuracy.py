"""The `accuracy` of the logged columns."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from isel_mlflow import InstanceSelector

ROW_COUNT = 4500


@pytest.mark.parametrize(
    ("estimator", "stride"), [(GaussianNB(), 1), (KNeighborsClassifier(), 2)], ids=repr
)
def test_accuracy_uses_all_rows_unless_prediction_time_is_quadratic(estimator, stride):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(ROW_COUNT, 2)), rng.integers(2, size=ROW_COUNT)
    selector = InstanceSelector(estimator, judge="training", max_iterations=0, effort=0.01)
    expected = estimator.fit(X, y).score(X[::stride], y[::stride])
    assert selector.fit(X, y).columns_["accuracy"][0] == pytest.approx(expected)
