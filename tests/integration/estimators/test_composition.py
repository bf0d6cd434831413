"""The estimators with user-supplied classifiers, and inside scikit-learn meta-estimators."""

import imblearn.pipeline
import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from isel_mlflow import InstanceSelector, SelectedClassifier
from tests.support.datasets import FAST_PARAMS, make_noisy_classification


class MinRowsClassifier(GaussianNB):
    def __init__(self, min_rows=0):
        super().__init__()
        self.min_rows = min_rows

    def fit(self, X, y):
        if len(y) < self.min_rows:
            raise ArithmeticError("too few rows")
        return super().fit(X, y)


def test_classifier_with_class_weight_and_without_predict_proba():
    X, class_codes = make_noisy_classification(class_count=3)
    y = np.array(["a", "b", "c"])[class_codes]
    classifier = LinearSVC(class_weight={"a": 2})
    model = SelectedClassifier(classifier, approximation="information", **FAST_PARAMS).fit(X, y)
    assert not hasattr(model, "predict_proba")
    assert model.decision_function(X).shape == (200, 3)
    assert model.failures_ == []


def test_failed_fits_are_reported_and_never_selected():
    X, y = make_noisy_classification()
    with pytest.warns(FitFailedWarning, match="too few rows"):
        selector = InstanceSelector(MinRowsClassifier(90), **FAST_PARAMS).fit(np.sinh(X), y)
    failed_columns = selector.columns_.query("size < 90")
    assert not failed_columns.empty
    assert len(selector.failures_) == len(failed_columns)
    assert failed_columns["score"].isna().all()
    assert not failed_columns["accepted"].any()
    assert len(selector.sample_indices_) >= 90


def test_baseline_fit_exception_propagates():
    with pytest.raises(ArithmeticError, match="too few rows"):
        InstanceSelector(MinRowsClassifier(10**6)).fit(*make_noisy_classification())


def test_selector_is_cross_validated_in_imbalanced_learn_pipeline():
    X, y = make_noisy_classification(class_sep=2)
    selector = InstanceSelector(GaussianNB(), **FAST_PARAMS)
    pipeline = imblearn.pipeline.make_pipeline(StandardScaler(), selector, GaussianNB())
    assert cross_val_score(pipeline, X, y, cv=2, error_score="raise").min() > 0.7


def test_grid_search_sets_estimator_params():
    X, y = make_noisy_classification(class_sep=2)
    model = SelectedClassifier(LogisticRegression(), **FAST_PARAMS)
    param_grid = {"estimator__C": [1e-9, 1], "column_budget": [0.5]}
    search = GridSearchCV(model, param_grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_params_["estimator__C"] == 1


@pytest.mark.parametrize(
    "param_grid",
    [
        {"classifier_params": [{"max_depth": 1}, {"max_depth": 4}]},
        {"classifier_params__max_depth": [1, 4]},
    ],
    ids=["dict", "nested"],
)
def test_grid_search_sets_preset_params(param_grid):
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = (X > -0.5).all(axis=1)  # not separable at max_depth=1
    model = SelectedClassifier("decision_tree", **FAST_PARAMS)
    search = GridSearchCV(model, param_grid, cv=2).fit(X, y)
    assert search.best_estimator_.estimator_[-1].max_depth == 4


def test_selected_classifier_is_valid_adaboost_base_estimator():
    X, y = make_noisy_classification(class_sep=2)
    stump = SelectedClassifier("decision_tree", classifier_params={"max_depth": 1}, **FAST_PARAMS)
    ensemble = AdaBoostClassifier(stump, n_estimators=2, random_state=0).fit(X, y)
    assert np.ptp(ensemble.estimators_[1].sample_weight_) > 0
    assert ensemble.score(X, y) > 0.7
