"""A selector keeps all rows if selection would only add risk, and accepts a real improvement."""

import numpy as np
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow import InstanceSelector
from isel_mlflow.objective.acceptance import NO_SIGNAL_REASON
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset, make_noisy_classification


def test_all_rows_are_kept_if_baseline_is_already_correct():
    X, y = make_noisy_classification(flip_y=0, class_sep=5, n_clusters_per_class=1)
    selector = InstanceSelector("logistic_regression", **FAST_PARAMS).fit(X, y)
    assert len(selector.sample_indices_) == len(y)
    assert selector.kept_all_reason_
    assert selector.columns_.query("chosen")["origin"].tolist() == ["all"]


def test_shuffled_labels_are_usually_rejected_before_search():
    X, y = make_mixed_dataset(200)
    permutations = [np.random.default_rng(seed).permutation(y) for seed in range(10)]
    selectors = [
        InstanceSelector("decision_tree", **FAST_PARAMS).fit(X, labels) for labels in permutations
    ]
    rejected = [selector for selector in selectors if selector.kept_all_reason_ == NO_SIGNAL_REASON]
    assert len(rejected) >= 8
    assert {len(selector.columns_) for selector in rejected} == {1}


def test_teacher_worse_than_baseline_is_rejected():
    X, y = make_noisy_classification(600, flip_y=0, class_sep=1.5)
    stump = DecisionTreeClassifier(max_depth=1)
    selector = InstanceSelector("decision_tree", teacher=stump, **FAST_PARAMS).fit(X, y)
    assert "is no better than the classifier" in selector.kept_all_reason_


def test_constant_teacher_keeps_all_rows():
    X, y = make_noisy_classification(600, flip_y=0, class_sep=1.5)
    selector = InstanceSelector("decision_tree", teacher=DummyClassifier(), **FAST_PARAMS).fit(X, y)
    assert len(selector.sample_indices_) == len(y)


def test_overfitted_logistic_regression_improves_on_wide_dataset():
    X, y = make_classification(
        5300, 100, n_informative=10, n_redundant=10, flip_y=0.05, random_state=1
    )
    X_train, y_train, X_test, y_test = X[:300], y[:300], X[300:], y[300:]
    row_indices = InstanceSelector(LogisticRegression()).fit(X_train, y_train).sample_indices_
    baseline = LogisticRegression().fit(X_train, y_train)
    selected = LogisticRegression().fit(X_train[row_indices], y_train[row_indices])
    assert selected.score(X_test, y_test) > baseline.score(X_test, y_test) + 0.01
