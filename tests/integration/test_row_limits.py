"""`max_rows` and `protect` always hold, and a small selection is accurate."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow import InstanceSelector
from isel_mlflow.column_generation.medoids import find_medoids
from isel_mlflow.config import APPROXIMATIONS, PRESET_NAMES
from isel_mlflow.exceptions import InputError
from tests.support.datasets import FAST_PARAMS, make_noisy_classification

MINIMAL_PARAMS = {"effort": 0.03}


def score_subset(classifier, row_indices, X, y, X_test, y_test):
    return clone(classifier).fit(X[row_indices], y[row_indices]).score(X_test, y_test)


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_max_rows_holds_even_if_labels_are_random(preset):
    X, y = make_noisy_classification(150)
    random_labels = np.random.default_rng(0).permutation(y)
    selector = InstanceSelector(preset, max_rows=0.1, **MINIMAL_PARAMS).fit(X, random_labels)
    assert len(selector.sample_indices_) <= 15
    assert selector.kept_all_reason_ is None
    assert not selector.failures_


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"approximation": approximation, "refine": refine}
            for approximation in APPROXIMATIONS
            for refine in (0, 1)
        ),
        {"judge": "training", "refine": False},
        {"judge": "training", "approximation": "disagreement"},
        {"time_limit": 1e-6},
        {"max_iterations": 0},
        {"scoring": "roc_auc"},
        {"column_budget": 0.9},
    ],
    ids=str,
)
def test_max_rows_and_protect_hold_with_every_option(options):
    X, y = make_noisy_classification(200, 3, weights=[0.6, 0.33], flip_y=0)
    selector = InstanceSelector(
        "decision_tree", max_rows=30, protect=[2], **MINIMAL_PARAMS, **options
    )
    selected = selector.fit(X, y).sample_indices_
    assert len(selected) <= 30
    assert set(y[selected]) == {0, 1, 2}
    assert set(np.flatnonzero(y == 2)) <= set(selected)


def test_row_limit_cost_estimates_the_loss_on_test_rows():
    # One estimate from 400 rows has a standard deviation of about 0.04, so five are averaged.
    X, y = make_noisy_classification(3400, 3, flip_y=0)
    tree = DecisionTreeClassifier(min_samples_leaf=2, random_state=0)
    estimates, losses = [], []
    for train_indices in np.arange(2000).reshape(5, 400):
        split = X[train_indices], y[train_indices], X[2000:], y[2000:]
        selector = InstanceSelector(tree, max_rows=6, **MINIMAL_PARAMS).fit(*split[:2])
        baseline_score = score_subset(tree, np.arange(400), *split)
        losses.append(baseline_score - score_subset(tree, selector.sample_indices_, *split))
        estimates.append(selector.cap_cost_)
    assert np.mean(estimates) == pytest.approx(np.mean(losses), abs=0.05)
    assert np.mean(estimates) > 0.05


def test_row_limit_cost_is_none_without_max_rows():
    selector = InstanceSelector("decision_tree", **MINIMAL_PARAMS)
    assert selector.fit(*make_noisy_classification(100)).cap_cost_ is None


@pytest.mark.parametrize("estimator", ["naive_bayes", SVC(C=100)], ids=str)
def test_every_column_contains_all_protected_rows_even_if_mislabelled(estimator):
    X, y = make_noisy_classification(300, flip_y=0.3, class_sep=2)
    selector = InstanceSelector(estimator, protect=[1], **FAST_PARAMS).fit(np.sinh(X), y)
    protected_indices = set(np.flatnonzero(y == 1))
    assert len(selector.columns_) > 3
    for row_list in selector.columns_["rows"]:
        assert protected_indices <= set(map(int, row_list.split()))


def test_protecting_every_class_selects_all_rows():
    X, y = make_noisy_classification()
    selector = InstanceSelector(protect=[0, 1], **FAST_PARAMS).fit(X, y)
    assert len(selector.sample_indices_) == len(y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rows": 1}, "one row of each class"),
        ({"max_rows": 0.001}, "allows 0 rows"),
        ({"max_rows": 7.5}, r"max_rows must be .*integer.*7\.5"),
        ({"max_rows": 20, "protect": [1]}, "protected rows"),
        ({"max_rows": 3, "estimator": "nearest_neighbours"}, "n_neighbors"),
        ({"protect": ["cat"]}, "protect contains 'cat'"),
    ],
    ids=str,
)
def test_infeasible_constraint_raises_input_error(options, message):
    with pytest.raises(InputError, match=message):
        InstanceSelector(**options).fit(*make_noisy_classification(100))


@pytest.mark.parametrize(
    "classifier", [KNeighborsClassifier(3), SVC()], ids=["incremental", "refit"]
)
def test_small_selection_is_more_accurate_than_medoids(classifier):
    X_all, y_all = make_noisy_classification(4800, 4, n_informative=6, n_redundant=0, flip_y=0.02)
    X, y = X_all[:800], y_all[:800]
    split = X, y, X_all[800:], y_all[800:]
    selected = InstanceSelector(classifier, max_rows=40, effort=0.3).fit(X, y).sample_indices_
    medoids = find_medoids(X, y, np.full(4, 10), np.random.default_rng(0))
    medoid_score = score_subset(classifier, medoids, *split)
    assert len(selected) <= 40
    assert len(medoids) == 40
    assert score_subset(classifier, selected, *split) > medoid_score + 0.01
