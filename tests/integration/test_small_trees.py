"""Selection for small trees, on a table whose best small tree a greedy learner does not find."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow import InstanceSelector, SelectedClassifier
from isel_mlflow.exceptions import InputError
from tests.support.datasets import FAST_PARAMS

TREE = DecisionTreeClassifier(max_leaf_nodes=4, random_state=0)
TEACHER = DecisionTreeClassifier(min_samples_leaf=10, random_state=0)
COSTS = np.array([[0, 1], [3, 0]])


def make_xor_table(row_count, seed):
    """The label is the XOR of two features. A third agrees with it in 70% of the rows."""
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(row_count, 3)).astype(float)
    y = (X[:, 0] != X[:, 1]).astype(int)
    X[:, 2] = y ^ (rng.random(row_count) < 0.3)
    return X, y


X, Y = make_xor_table(400, seed=0)
X_TEST, Y_TEST = make_xor_table(1000, seed=1)


def fit_model(X=X, estimator=TREE, **options):
    model = SelectedClassifier(estimator, teacher=TEACHER, random_state=0, effort=0.3, **options)
    return model.fit(X, Y)


@pytest.fixture(scope="module")
def model():
    return fit_model()


def test_greedy_tree_on_all_rows_misses_the_xor():
    assert TREE.fit(X, Y).score(X_TEST, Y_TEST) < 0.9


def test_stock_tree_on_the_selected_rows_finds_the_xor(model):
    selected = model.sample_indices_
    assert TREE.fit(X[selected], Y[selected]).score(X_TEST, Y_TEST) == 1


def test_target_tree_columns_are_logged_with_reduced_costs(model):
    assert model.columns_.query("origin == 'target_tree'")["reduced_cost"].max() > 0


@pytest.mark.parametrize(
    "scoring",
    ["balanced_accuracy", "mcc", "roc_auc", "neg_log_loss", get_scorer("f1"), COSTS],
    ids=["balanced_accuracy", "mcc", "roc_auc", "neg_log_loss", "scorer", "costs"],
)
def test_every_kind_of_metric_finds_the_xor(scoring):
    assert fit_model(scoring=scoring).score(X_TEST, Y_TEST) == 1


@pytest.mark.parametrize(
    "params", [{"max_depth": 2}, {"max_leaf_nodes": 4, "class_weight": "balanced"}], ids=str
)
def test_other_small_trees_find_the_xor(params):
    estimator = DecisionTreeClassifier(random_state=0, **params)
    assert fit_model(estimator=estimator).score(X_TEST, Y_TEST) == 1


def test_missing_values_are_accepted():
    X_missing = np.column_stack([X, np.where(X[:, 0], np.nan, 1.0), np.full(len(X), np.nan)])
    assert "target_tree" in set(fit_model(X_missing).columns_["origin"])


@pytest.mark.parametrize(("estimator", "rows"), [(GaussianNB(), X), (TREE, sparse.csr_array(X))])
def test_target_tree_is_rejected_where_it_does_not_apply(estimator, rows):
    selector = InstanceSelector(
        estimator, approximation="target_tree", judge="training", **FAST_PARAMS
    )
    with pytest.raises(InputError, match="requires a DecisionTreeClassifier on dense"):
        selector.fit(rows, Y)
