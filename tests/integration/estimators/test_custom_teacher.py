"""The `teacher` parameter, and the validation set that a teacher labels."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow import InstanceSelector, SelectedClassifier
from isel_mlflow.config import SearchConfig
from isel_mlflow.datasets.splitting import make_folds
from isel_mlflow.exceptions import InputError
from isel_mlflow.parallel import Executor
from isel_mlflow.selection import (
    SelectionConfig,
    TrainingData,
    build_selection_context,
    resample_objective,
)
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset, make_noisy_classification


def build_context(X, y, estimator, teacher=None, **search_options):
    search_config = SearchConfig(**search_options)
    config = SelectionConfig(estimator, search_config=search_config, teacher=teacher)
    return build_selection_context(config, TrainingData(X, y, make_folds(y, seed=0)), Executor())


def test_synthetic_samples_are_wider_for_nearest_neighbours_unless_budget_is_small():
    X, y = make_noisy_classification(400)

    def compute_mean_distances(estimator, **search_options):
        context = build_context(X, y, estimator, **search_options)
        objectives = context.objective, resample_objective(context, seed=1)
        sample_sets = [objective.validation_set.X[len(y) :] for objective in objectives]
        return np.array([cdist(samples, X).min(1).mean() for samples in sample_sets])

    default_distances = compute_mean_distances(GaussianNB())
    assert (compute_mean_distances(KNeighborsClassifier()) > 1.1 * default_distances).all()
    small_budget_distances = compute_mean_distances(KNeighborsClassifier(), max_rows=0.05)
    np.testing.assert_array_equal(small_budget_distances, default_distances)


def test_custom_teacher_labels_synthetic_samples():
    X, y = make_noisy_classification(300)
    stump = DecisionTreeClassifier(max_depth=1, random_state=0)
    validation_set = build_context(X, y, GaussianNB(), teacher=stump).objective.validation_set
    synthetic_rows = slice(len(y), None)
    expected = stump.fit(X, y).predict(validation_set.X[synthetic_rows])
    np.testing.assert_array_equal(validation_set.soft_labels[synthetic_rows].argmax(1), expected)


def test_teacher_without_predict_proba_improves_test_score():
    X, y = make_noisy_classification(2400, class_sep=1.5, n_clusters_per_class=2, seed=3)
    X_train, y_train, X_test, y_test = X[:400], y[:400], X[400:], y[400:]
    teacher = make_pipeline(StandardScaler(), SVC())
    model = SelectedClassifier("naive_bayes", teacher=teacher, **FAST_PARAMS).fit(X_train, y_train)
    baseline = GaussianNB(var_smoothing=0.01).fit(X_train, y_train)
    assert model.score(X_test, y_test) > baseline.score(X_test, y_test) + 0.01
    default_selector = InstanceSelector("naive_bayes", **FAST_PARAMS).fit(X_train, y_train)
    assert default_selector.columns_["score"][0] != model.columns_["score"][0]


def test_custom_teacher_receives_raw_features_and_labels():
    X, y = make_mixed_dataset()
    is_complete = X.notna().all(axis=1)
    X, y = X[is_complete], y[is_complete]
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder=StandardScaler())
    teacher = make_pipeline(encoder, SVC(class_weight={"yes": 1.1}))
    selector = InstanceSelector("decision_tree", teacher=teacher, **FAST_PARAMS).fit(X, y)
    assert len(selector.sample_indices_) < len(y)
    assert selector.failures_ == []


def test_custom_teacher_accepts_list_of_strings():
    texts = [f"{word} film number{index}" for index, word in enumerate(["good", "bad"] * 30)]
    estimator = make_pipeline(TfidfVectorizer(), MultinomialNB())
    teacher = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model = SelectedClassifier(estimator, teacher=teacher, **FAST_PARAMS).fit(texts, [1, 0] * 30)
    assert model.predict(["a good one", "a bad one"]).tolist() == [1, 0]


def test_teacher_that_is_not_classifier_raises():
    with pytest.raises(InputError, match="teacher must be a classifier"):
        InstanceSelector(teacher=StandardScaler()).fit(*make_noisy_classification(40))
