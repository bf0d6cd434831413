"""`accelerate_prediction` gives the predictions of scikit-learn's own search."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier

from isel_mlflow.utils.fast_neighbour_prediction import accelerate_prediction

TRANSFORMS = {
    "continuous": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "tied": np.sign,
    "near ties": lambda X: np.sign(X) + 1e-7 * X,
    "offset": lambda X: X + 1e4,
    "unequal scales": lambda X: X * np.logspace(-4, 4, X.shape[1]),
    "float32 overflow": lambda X: X * 1e30,
}


def make_rows(feature_count=20, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(1500, feature_count)), rng.integers(0, 3, 1500)


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("feature_count", [6, 20])
def test_probabilities_equal_those_of_scikit_learn(transform, weights, feature_count):
    X, y = make_rows(feature_count)
    X, queries = np.split(transform(X), [1200])
    model = KNeighborsClassifier(weights=weights).fit(X, y[:1200])
    fast_model = accelerate_prediction(model)
    assert fast_model is not model
    expected_proba = model.predict_proba(queries)
    np.testing.assert_allclose(fast_model.predict_proba(queries), expected_proba, atol=1e-5)


def test_wrapper_keeps_its_own_classifier():
    X, y = make_rows()
    model = CalibratedClassifierCV(FrozenEstimator(KNeighborsClassifier().fit(X, y))).fit(X, y)
    assert np.array_equal(accelerate_prediction(model).predict_proba(X), model.predict_proba(X))
    assert type(model.estimator.estimator) is KNeighborsClassifier


def test_cached_search_is_not_used_for_changed_queries_or_a_refitted_model():
    X, y = make_rows()
    queries, model = X[:100].copy(), KNeighborsClassifier().fit(X, y)
    accelerate_prediction(model).predict(queries)
    queries *= -1
    assert np.array_equal(accelerate_prediction(model).predict(queries), model.predict(queries))
    model.fit(*make_rows(seed=1))
    assert np.array_equal(accelerate_prediction(model).predict(queries), model.predict(queries))


@pytest.mark.parametrize(
    ("params", "convert"),
    [({"p": 1}, np.asarray), ({"n_neighbors": 1500}, np.asarray), ({}, sparse.csr_array)],
)
def test_unsupported_classifier_is_returned_unchanged(params, convert):
    X, y = make_rows()
    model = KNeighborsClassifier(**params).fit(convert(X), y)
    assert accelerate_prediction(model) is model
