"""The container types of `X` and `y`: data frames, sparse matrices and lists of strings."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from isel_mlflow import InstanceSelector, SelectedClassifier
from isel_mlflow.estimator_base import base
from isel_mlflow.exceptions import InputError
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset, make_noisy_classification

FRAME_CONVERTERS = {
    "arrow_backed_pandas": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "arrow": pa.table,
}


@pytest.fixture(params=FRAME_CONVERTERS)
def convert_frame(request):
    return FRAME_CONVERTERS[request.param]


def make_dataset_with_dates(row_count=200):
    X, y = make_mixed_dataset(row_count)
    offsets = pd.to_timedelta(np.arange(row_count) % 50 + 30 * (y == "yes"), unit="D")
    return X.assign(since=pd.Timestamp("2020-01-01") + offsets, flag=X["visits"] > 4), y


@pytest.fixture(scope="module")
def pandas_model():
    return SelectedClassifier(**FAST_PARAMS).fit(*make_dataset_with_dates())


@pytest.fixture(scope="module", params=["classifier", "pipeline", "teacher"])
def custom_estimator_case(request):
    """Parameters with a user-supplied estimator, a dataset, and the model fitted on pandas."""
    X, y = make_mixed_dataset(150)
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder=StandardScaler())
    X_complete = X.drop(columns="debt").fillna("none")
    params, X = {
        "classifier": ({"estimator": GaussianNB()}, X[["income", "visits"]]),
        "pipeline": ({"estimator": make_pipeline(encoder, GaussianNB())}, X_complete),
        "teacher": ({"teacher": make_pipeline(encoder, SVC())}, X_complete),
    }[request.param]
    return params, X, y, SelectedClassifier(**params, **FAST_PARAMS).fit(X, y)


@pytest.mark.parametrize(
    "index", [[f"r{number}" for number in range(360)], [7, 3] * 180], ids=["strings", "duplicates"]
)
def test_fit_resample_preserves_index_order_and_dtypes(index):
    X, y = make_mixed_dataset()
    X = X.astype({"town": "category", "visits": "Int64"}).set_axis(index)
    X.iloc[5, X.columns.get_loc("visits")] = pd.NA
    y = y.astype("category").set_axis(index)
    selector = InstanceSelector(**FAST_PARAMS)
    X_selected, y_selected = selector.fit_resample(X, y)
    indices = selector.sample_indices_
    assert 0 < len(indices) < len(y)
    assert (np.diff(indices) > 0).all()
    pd.testing.assert_frame_equal(X_selected, X.iloc[indices])
    pd.testing.assert_series_equal(y_selected, y.iloc[indices])


def test_classifier_with_categorical_support_receives_data_frames():
    X, y = make_mixed_dataset()
    classifier = HistGradientBoostingClassifier(max_iter=30, min_samples_leaf=2, learning_rate=0.5)
    selector = InstanceSelector(classifier, **FAST_PARAMS).fit(X.astype({"town": "category"}), y)
    assert len(selector.columns_) > 3
    assert selector.failures_ == []


def test_preset_gives_same_model_for_every_frame_library(convert_frame, pandas_model):
    X, y = make_dataset_with_dates()
    X_converted = convert_frame(X)
    y_converted = convert_frame(y.to_frame())["answer"]
    model = SelectedClassifier(**FAST_PARAMS).fit(X_converted, y_converted)
    assert model.columns_.equals(pandas_model.columns_)
    np.testing.assert_array_equal(model.predict_proba(X_converted), pandas_model.predict_proba(X))
    np.testing.assert_array_equal(pandas_model.predict(X_converted), model.predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(convert_frame(X[X.columns[::-1]]))


def test_fit_resample_returns_input_frame_type(convert_frame, pandas_model):
    X, y = make_dataset_with_dates()
    X_converted = convert_frame(X)
    y_converted = convert_frame(y.to_frame())["answer"]
    X_selected, y_selected = InstanceSelector(**FAST_PARAMS).fit_resample(X_converted, y_converted)
    expected_indices = pandas_model.sample_indices_
    assert type(X_selected) is type(X_converted)
    assert type(y_selected) is type(y_converted)
    assert pl.DataFrame(X_selected).equals(pl.DataFrame(X_converted)[expected_indices])
    assert np.array_equal(y_selected, y.iloc[expected_indices])


def test_custom_estimator_gives_same_model_for_every_frame_library(
    convert_frame, custom_estimator_case
):
    params, X, y, expected_model = custom_estimator_case
    model = SelectedClassifier(**params, **FAST_PARAMS).fit(convert_frame(X), y)
    np.testing.assert_array_equal(model.sample_indices_, expected_model.sample_indices_)
    np.testing.assert_array_equal(model.predict(convert_frame(X)), expected_model.predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(convert_frame(X[X.columns[::-1]]))


def test_pipeline_steps_receive_polars_input_unchanged():
    X, y = make_mixed_dataset(100)
    X = pl.from_pandas(X)
    polars_step = FunctionTransformer(lambda frame: frame.select(pl.col("income").tanh()))
    model = SelectedClassifier(make_pipeline(polars_step, GaussianNB()), **FAST_PARAMS)
    assert model.fit(X, y).score(X, y) > 0.65


def test_text_pipeline_accepts_list_of_strings():
    texts = [f"{word} film number{index}" for index, word in enumerate(["good", "bad"] * 30)]
    estimator = make_pipeline(TfidfVectorizer(), MultinomialNB())
    model = SelectedClassifier(estimator, **FAST_PARAMS).fit(texts, [1, 0] * 30)
    assert model.predict(["a good one", "a bad one"]).tolist() == [1, 0]


def make_sparse_token_counts(row_count=2500, vocabulary_size=200_000):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=row_count)
    random_tokens = rng.integers(vocabulary_size, size=(row_count, 8))
    informative_tokens = rng.integers(20, size=(row_count, 4)) + 12 * y[:, None]
    tokens = np.hstack([random_tokens, informative_tokens])
    coordinates = (np.repeat(np.arange(row_count), tokens.shape[1]), tokens.ravel())
    return sparse.coo_array((np.ones(tokens.size), coordinates), (row_count, vocabulary_size)), y


def test_large_sparse_matrix_is_not_densified():
    X, y = make_sparse_token_counts()
    tracemalloc.start()
    try:
        X_selected, _ = InstanceSelector(MultinomialNB(), **FAST_PARAMS).fit_resample(X, y)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    dense_bytes = X.shape[0] * X.shape[1] * X.dtype.itemsize
    assert X_selected.format == "coo"
    assert peak_bytes < dense_bytes / 8


def test_naive_bayes_preset_rejects_large_sparse_matrix():
    with pytest.raises(InputError, match="MultinomialNB"):
        InstanceSelector("naive_bayes").fit(*make_sparse_token_counts())


def test_densification_limit_does_not_apply_to_predict(monkeypatch):
    X, y = make_noisy_classification()
    monkeypatch.setattr(base, "MAX_DENSIFIED_CELLS", X[:100].size)
    model = SelectedClassifier(**FAST_PARAMS).fit(sparse.csr_array(X[:100]), y[:100])
    np.testing.assert_array_equal(model.predict(sparse.csr_array(X)), model.predict(X))
