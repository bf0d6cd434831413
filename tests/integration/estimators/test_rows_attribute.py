"""The lazily computed attribute `rows_`, and its serialization."""

import pickle
from unittest.mock import Mock

import numpy as np
import pytest

from isel_mlflow import SelectedClassifier
from isel_mlflow.estimator_base import fit_record
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset

SENTINEL_VALUE = 1.2345678901234


@pytest.fixture
def dataset():
    X, y = make_mixed_dataset()
    X.loc[7, "income"] = SENTINEL_VALUE
    return X, y


def test_fit_dir_and_html_repr_do_not_compute_rows(dataset, monkeypatch):
    compute_row_diagnostics = Mock()
    monkeypatch.setattr(fit_record, "compute_row_diagnostics", compute_row_diagnostics)
    model = SelectedClassifier(**FAST_PARAMS).fit(*dataset)
    assert "sample_indices_" in dir(model)
    assert "SelectedClassifier" in model._repr_html_()
    compute_row_diagnostics.assert_not_called()


def test_pickle_contains_no_training_rows(dataset):
    pickled_model = pickle.dumps(SelectedClassifier(**FAST_PARAMS).fit(*dataset))
    assert np.float64(SENTINEL_VALUE).tobytes() not in pickled_model
    assert len(pickled_model) < 100_000
    with pytest.raises(AttributeError, match="before copying or saving"):
        _ = pickle.loads(pickled_model).rows_


def test_rows_match_selection_persist_in_pickle_and_reset_on_refit(dataset):
    X, y = dataset
    model = SelectedClassifier(**FAST_PARAMS).fit(X, y)
    np.testing.assert_array_equal(model.rows_.query("kept")["row"], model.sample_indices_)
    assert model.rows_["label"].tolist() == y.tolist()
    assert pickle.loads(pickle.dumps(model)).rows_.equals(model.rows_)
    assert len(model.fit(X[:100], y[:100]).rows_) == 100


def test_rows_have_the_index_of_x(dataset):
    X, y = dataset
    X = X.set_axis([f"customer {index}" for index in range(len(X))])
    model = SelectedClassifier(**FAST_PARAMS).fit(X, y.to_numpy())
    joined = X.join(model.rows_)
    assert joined.index[joined["kept"]].equals(X.index[model.sample_indices_])
