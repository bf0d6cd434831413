"""Selection preserves the ranking, and probabilities are calibrated to the population."""

import pickle

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow import InstanceSelector, SelectedClassifier
from isel_mlflow.classifiers.presets import make_classifier
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset, make_noisy_classification

PRESETS = ["naive_bayes", "logistic_regression", "decision_tree"]
TEST_ROW_COUNT = 5000


def make_imbalanced_split(train_row_count):
    """Return data whose 7% minority class is ranked well but never the more probable class."""
    rng = np.random.default_rng(0)
    row_count = train_row_count + TEST_ROW_COUNT
    risk = rng.normal(size=row_count)
    X = np.exp(0.7 * (risk[:, None] + 0.6 * rng.normal(size=(row_count, 8))))
    y = (rng.random(row_count) < 0.3 / (1 + np.exp(2.4 - 2.2 * risk))).astype(int)
    return X[:train_row_count], y[:train_row_count], X[train_row_count:], y[train_row_count:]


def compute_roc_auc(model, X, y):
    return metrics.roc_auc_score(y, model.predict_proba(X)[:, 1])


@pytest.mark.parametrize("preset", PRESETS)
def test_selected_classifier_preserves_minority_class_roc_auc(preset):
    X, y, X_test, y_test = make_imbalanced_split(1800)
    baseline = make_classifier(preset).fit(X, y)
    selected = SelectedClassifier(preset, "accuracy", effort=0.3).fit(X, y)
    baseline_auc = compute_roc_auc(baseline, X_test, y_test)
    assert compute_roc_auc(selected, X_test, y_test) > baseline_auc - 0.03
    assert selected.score(X_test, y_test) > baseline.score(X_test, y_test) - 0.005


def test_uncalibrated_tree_on_selected_rows_preserves_minority_class_roc_auc():
    X, y, X_test, y_test = make_imbalanced_split(700)
    tree = DecisionTreeClassifier(min_samples_leaf=10, random_state=0)
    row_indices = InstanceSelector(tree, "accuracy", effort=0.3).fit(X, y).sample_indices_
    baseline_auc = compute_roc_auc(clone(tree).fit(X, y), X_test, y_test)
    selected = clone(tree).fit(X[row_indices], y[row_indices])
    assert compute_roc_auc(selected, X_test, y_test) > baseline_auc - 0.02


@pytest.mark.parametrize("scoring", ["balanced_accuracy", [[0, 1], [12, 0]]], ids=str)
@pytest.mark.parametrize("estimator", [*PRESETS, LinearDiscriminantAnalysis()], ids=str)
def test_probabilities_match_population_while_decisions_follow_metric(estimator, scoring):
    X, y, X_test, y_test = make_imbalanced_split(1800)
    model = SelectedClassifier(estimator, scoring, **FAST_PARAMS).fit(X, y)
    assert model.predict(X_test).mean() > 1.5 * y_test.mean()
    assert model.predict_proba(X_test)[:, 1].mean() == pytest.approx(y.mean(), abs=0.015)


@pytest.mark.parametrize("preset", ["naive_bayes", "decision_tree"])
def test_calibration_under_accuracy_preserves_argmax_and_reduces_log_loss(preset):
    X, y = make_mixed_dataset()
    X_test, y_test = make_mixed_dataset(2000, seed=1)
    # With this seed the bias is below `MAX_BIAS`, above which the argmax may change.
    model = SelectedClassifier(preset, random_state=1, **FAST_PARAMS).fit(X, y)
    proba = model.predict_proba(X_test)
    uncalibrated_proba = model.estimator_.predict_proba(X_test.fillna({"town": np.nan}))
    np.testing.assert_array_equal(model.classes_[proba.argmax(1)], model.predict(X_test))
    assert metrics.log_loss(y_test, proba) < metrics.log_loss(y_test, uncalibrated_proba)


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision", "neg_log_loss"])
def test_multiclass_probability_metric_improves_without_losing_accuracy(scoring):
    X, y = make_noisy_classification(3400, 3)
    X = np.sinh(X)
    X_train, y_train, X_test, y_test = X[:400], y[:400], X[400:], y[400:]
    baseline = GaussianNB().fit(X_train, y_train)
    selected = SelectedClassifier(GaussianNB(), scoring, **FAST_PARAMS).fit(X_train, y_train)
    scorer = metrics.get_scorer(scoring.replace("roc_auc", "roc_auc_ovr"))
    assert scorer(selected, X_test, y_test) > scorer(baseline, X_test, y_test) + 0.01
    assert selected.score(X_test, y_test) >= baseline.score(X_test, y_test)


def test_tree_keeps_its_accuracy_on_duplicated_rows():
    X, y = make_noisy_classification(300, flip_y=0.4)
    train, test = np.random.default_rng(0).integers(300, size=(2, 900))
    tree = make_classifier("decision_tree")
    selected = SelectedClassifier(tree, effort=0.3).fit(X[train], y[train])
    baseline = tree.fit(X[train], y[train])
    assert selected.score(X[test], y[test]) > baseline.score(X[test], y[test]) - 0.01


def test_calibrated_neighbour_model_contains_only_scikit_learn_classes():
    X, y = make_noisy_classification(flip_y=0.3)
    model = SelectedClassifier("nearest_neighbours", **FAST_PARAMS).fit(X, y)
    content = pickle.dumps(model)
    assert b"CalibratedClassifierCV" in content
    assert b"fast_neighbour_prediction" not in content
