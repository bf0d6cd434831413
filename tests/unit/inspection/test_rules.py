"""The text and the grouping of a tree's rules, on tables whose tree is known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.inspection.encoded_features import EncodedFeature, FeatureKind
from isel_mlflow.inspection.rules import tabulate_tree

AGE = EncodedFeature("age", FeatureKind.NUMBER)


def make_rules(X, y, features, sample_weight=None, **params):
    y = np.asarray(y)
    tree = DecisionTreeClassifier(random_state=0, **params).fit(X, y)
    return tabulate_tree(tree, tree, features, X, y, np.unique(y), sample_weight=sample_weight)


def make_plan_rules(plans, positive_plans):
    """Earlier plans have more rows, so the tree tests them first."""
    codes = np.repeat(range(len(plans)), range(len(plans), 0, -1))
    features = [EncodedFeature("plan", FeatureKind.CATEGORY, plan) for plan in plans]
    y = np.isin(np.array(plans)[codes], positive_plans).astype(int)
    return make_rules(np.eye(len(plans))[codes], y, features).table.set_index("rule")


def test_two_bounds_on_a_feature_become_one_range():
    rules = make_rules(np.array([[10.0], [30], [50]]), [0, 1, 0], [AGE])
    assert rules.table["rule"].tolist() == ["age ≤ 20", "20 < age ≤ 40", "age > 40"]


def test_excluded_categories_become_one_set():
    rules = make_plan_rules(list("abcdefgh"), ["a", "b"])
    assert set(rules.index) == {"plan is a", "plan is b", "plan is not one of {a, b}"}


def test_few_remaining_categories_are_listed_and_quoted_if_they_contain_a_comma():
    rules = make_plan_rules(["a", "b", "c, d"], ["a"])
    assert set(rules.index) == {"plan is a", "plan is one of {b, “c, d”}"}


def test_unseen_categories_take_the_rule_that_requires_no_category():
    rules = make_plan_rules(["a", "b", "c"], ["a"])
    expected = {"plan is a": "", "plan is one of {b, c}": "plan"}
    assert rules["unseen_categories"].to_dict() == expected


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([0, 0, 1, 1], ["age is not missing", "age is missing"]),
        ([0, 1, 1, 1], ["age ≤ 20", "age > 20 (or missing)"]),
    ],
)
def test_rules_follow_the_trees_own_routing_of_missing_values(y, expected):
    rules = make_rules(np.array([[10], [30], [np.nan], [np.nan]]), y, [AGE])
    assert rules.table["rule"].tolist() == expected


@pytest.fixture(scope="module")
def sibling_rules():
    """Of each four rows, 0 and 1 of the young are positive, by their visits, and all of the old."""
    X = np.array(list(product([10.0, 30], [0, 2], range(4))))
    y = (X[:, 0] == 30) | ((X[:, 1] == 2) & (X[:, 2] == 0))
    return make_rules(X[:, :2], y.astype(int), [AGE, EncodedFeature("visits", FeatureKind.NUMBER)])


def test_sibling_leaves_with_one_prediction_form_one_group(sibling_rules):
    expected = pd.DataFrame(
        {
            "rule": ["age ≤ 20", "age > 20"],
            "prediction": [0, 1],
            "rows": [8, 8],
            "right": [0.875, 1],
            "rate_0": [0.875, 0],
            "rate_1": [0.125, 1],
            "leaves": [2, 1],
        },
        pd.Index([1, 2], name="group"),
    )
    pd.testing.assert_frame_equal(sibling_rules.groups, expected)


def test_part_has_the_conditions_that_a_leaf_adds_to_its_group(sibling_rules):
    assert sibling_rules.table["part"].tolist() == ["visits ≤ 1", "visits > 1", ""]


def test_rates_are_weighted_and_row_counts_are_not():
    rules = make_rules(np.zeros((2, 1)), [0, 1], [AGE], sample_weight=np.array([1.0, 3]))
    assert rules.table[["rows", "rate_1"]].to_numpy().tolist() == [[2, 0.75]]
