"""The `n_jobs` parameter."""

import pytest
from sklearn.ensemble import RandomForestClassifier

from isel_mlflow import InstanceSelector, parallel
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset, make_noisy_classification


@pytest.mark.parametrize(
    "estimator", ["decision_tree", "naive_bayes", RandomForestClassifier(5)], ids=str
)
def test_result_is_independent_of_n_jobs(estimator, monkeypatch):
    monkeypatch.setattr(parallel, "POOL_STARTUP_SECONDS", 0)
    X, y = make_noisy_classification(flip_y=0.3)
    serial_selector = InstanceSelector(estimator, n_jobs=1, effort=0.5).fit(X, y)
    parallel_selector = InstanceSelector(estimator, n_jobs=-1, effort=0.5).fit(X, y)
    assert len(serial_selector.columns_) > 8
    assert parallel_selector.columns_.equals(serial_selector.columns_)


def test_small_selection_starts_no_process_pool(monkeypatch):
    monkeypatch.setattr(parallel, "Parallel", None)  # calling it raises TypeError
    X, y = make_mixed_dataset(150)
    expected_columns = InstanceSelector(n_jobs=1, **FAST_PARAMS).fit(X, y).columns_
    assert InstanceSelector(n_jobs=-1, **FAST_PARAMS).fit(X, y).columns_.equals(expected_columns)
