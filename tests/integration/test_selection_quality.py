"""A selection improves the classifier on unseen rows, for each kind of objective."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import get_scorer, recall_score
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from isel_mlflow import InstanceSelector, SelectedClassifier
from isel_mlflow.classifiers.preset_pipeline import make_preset_pipeline
from isel_mlflow.classifiers.presets import make_classifier
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset, make_noisy_classification

PUBLISHED_METHOD = {"judge": "training", "refine": False}


def split_first_rows(X, y, train_count):
    return X[:train_count], y[:train_count], X[train_count:], y[train_count:]


@pytest.mark.parametrize(
    ("preset", "options"),
    [("naive_bayes", {}), ("decision_tree", {}), ("naive_bayes", PUBLISHED_METHOD)],
    ids=str,
)
def test_selection_improves_test_accuracy(preset, options):
    X, y = make_mixed_dataset(500)
    X_test, y_test = make_mixed_dataset(4000, seed=1)
    baseline = make_preset_pipeline(make_classifier(preset), X.astype({"visits": float})).fit(X, y)
    model = SelectedClassifier(preset, **options).fit(X, y)
    assert model.score(X_test, y_test) > baseline.score(X_test, y_test) + 0.03


def test_refit_evaluation_drops_mislabelled_rows():
    dataset = make_noisy_classification(2400, flip_y=0, class_sep=2)
    X, y, X_test, y_test = split_first_rows(*dataset, train_count=400)
    is_mislabelled = np.random.default_rng(0).random(len(y)) < 0.2
    noisy_labels = y ^ is_mislabelled
    booster = XGBClassifier(n_estimators=30)
    baseline = clone(booster).fit(X, noisy_labels)

    model = SelectedClassifier(booster, **FAST_PARAMS).fit(X, noisy_labels)

    assert is_mislabelled[model.sample_indices_].mean() < 0.08
    assert model.score(X_test, y_test) > baseline.score(X_test, y_test) + 0.04


@pytest.mark.parametrize(
    "scoring",
    ["class_balance_accuracy", "balanced_accuracy", "f1_macro", "mcc", [[0, 1], [9, 0]]],
    ids=str,
)
def test_imbalance_aware_scoring_raises_minority_recall(scoring):
    dataset = make_noisy_classification(3000, weights=[0.92], flip_y=0, class_sep=0.5, seed=3)
    X, y, X_test, y_test = split_first_rows(*dataset, train_count=900)
    baseline = make_classifier("logistic_regression").fit(X, y)
    model = SelectedClassifier("logistic_regression", scoring, **FAST_PARAMS).fit(X, y)
    baseline_recall = recall_score(y_test, baseline.predict(X_test))
    assert recall_score(y_test, model.predict(X_test)) > baseline_recall + 0.1


def test_selection_improves_a_scikit_learn_scorer():
    dataset = make_noisy_classification(2400, flip_y=0.3)
    X, y, X_test, y_test = split_first_rows(*dataset, train_count=400)
    scorer, tree = get_scorer("roc_auc"), DecisionTreeClassifier(random_state=0)
    baseline = clone(tree).fit(X, y)
    model = SelectedClassifier(tree, scorer, **FAST_PARAMS).fit(X, y)
    assert scorer(model, X_test, y_test) > scorer(baseline, X_test, y_test) + 0.02


def test_simplicity_reduces_the_leaf_count_of_a_tree():
    X, y = make_mixed_dataset()
    default_tree, simple_tree = (
        SelectedClassifier("decision_tree", simplicity=simplicity).fit(X, y).estimator_[-1]
        for simplicity in (0, 0.3)
    )
    assert simple_tree.get_n_leaves() < default_tree.get_n_leaves()


def test_simplicity_reduces_the_row_count_of_other_classifiers():
    X, y = make_mixed_dataset()
    default_indices, simple_indices = (
        InstanceSelector(simplicity=simplicity, **FAST_PARAMS).fit(X, y).sample_indices_
        for simplicity in (0, 0.5)
    )
    assert len(simple_indices) < len(default_indices)
