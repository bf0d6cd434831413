"""The kernels and classifiers of the ensemble teacher."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC
from xgboost import XGBClassifier

from isel_mlflow.problem import FittedClassifier
from isel_mlflow.teacher.laplacian_ridge import LaplacianRidge, compute_manhattan_distances
from isel_mlflow.teacher.rbf_svm import RbfSvm


def make_features(row_count, feature_count, seed=0):
    return np.random.default_rng(seed).normal(size=(row_count, feature_count)).astype(np.float32)


def test_manhattan_distances_match_scipy():
    queries, X = make_features(30, 7), make_features(50, 7, seed=1)
    expected = cdist(queries, X, "cityblock")
    assert compute_manhattan_distances(queries, X.T.copy()) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("class_count", [2, 3, 5])
def test_rbf_svm_matches_scikit_learn(class_count):
    queries, X = make_features(30, 7), make_features(80, 7, seed=1)
    y = X[:, :class_count].argmax(1)
    expected = SVC(C=5, gamma=0.2).fit(X, y).decision_function(queries)
    scores = RbfSvm(C=5, gamma=0.2).fit(X, y).decision_function(queries)
    assert scores == pytest.approx(expected, abs=5e-3)  # the solver's tolerance is 1e-3


def test_laplacian_ridge_learns_interaction_among_irrelevant_features():
    X = make_features(1400, 8)
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    model = LaplacianRidge().fit(X[:400], y[:400])
    predictions = model.decision_function(X[400:]).argmax(1)
    assert np.mean(predictions == y[400:]) > 0.85


def test_laplacian_ridge_returns_class_prior_if_no_split_reduces_impurity():
    X = np.repeat(np.float32([[0], [1]]), 8, axis=0)
    y = np.tile([0, 1, 1, 1], 4)
    scores = LaplacianRidge().fit(X, y).decision_function(X[[0, -1]])
    assert scores == pytest.approx(np.array([[0.25, 0.75]] * 2), abs=1e-6)  # solved in float32


def test_xgboost_fitted_on_one_class_assigns_it_probability_one():
    X = make_features(6, 2)
    model = XGBClassifier().fit(X, np.zeros(6))
    classifier = FittedClassifier(model, class_codes=np.array([2]), n_classes=3)
    assert classifier.predict_proba(X).tolist() == [[0, 0, 1]] * 6
