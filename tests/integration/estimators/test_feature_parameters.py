"""Parameters that refer to features or labels mean the user's columns and classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from isel_mlflow import SelectedClassifier
from isel_mlflow.classifiers.preset_pipeline import make_preset_pipeline
from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.exceptions import InputError
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from isel_mlflow.schema.features import create_feature

NO_SEARCH = {"judge": "training", "max_iterations": 0, "refine": False, "random_state": 0}
BOOSTING = "sklearn.ensemble.HistGradientBoostingClassifier"
ROW_COUNT = 120


@pytest.fixture(scope="module")
def X():
    """Encoded, its columns are income, debt, and an indicator each for east and west."""
    rng = np.random.default_rng(0)
    region = pd.Series(rng.choice(["east", "west"], ROW_COUNT), dtype=object)
    debt = rng.integers(0, 3, ROW_COUNT).astype(float)
    return pd.DataFrame({"region": region, "income": rng.normal(size=ROW_COUNT), "debt": debt})


@pytest.fixture(scope="module")
def y():
    return np.random.default_rng(1).integers(0, 2, ROW_COUNT)


@pytest.mark.parametrize(
    ("name", "parameter", "value", "expected"),
    [
        ("xgboost", "monotone_constraints", "(0,1,-1)", (1, -1, 0, 0)),
        ("xgboost", "monotone_constraints", {"debt": -1}, (0, -1, 0, 0)),
        ("xgboost", "interaction_constraints", "[[0, 2], [1]]", "[[1, 2, 3], [0]]"),
        ("xgboost", "interaction_constraints", [["income", "region"]], "[[0, 2, 3]]"),
        ("xgboost", "feature_weights", [3, 2, 1], [2, 1, 3, 3]),
        ("decision_tree", "monotonic_cst", [0, 1, -1], [1, -1, 0, 0]),
        (BOOSTING, "interaction_cst", [{0, 1}], [[0, 2, 3]]),
        (BOOSTING, "interaction_cst", "pairwise", "pairwise"),
    ],
)
def test_parameter_is_translated_to_the_encoded_columns(X, y, name, parameter, value, expected):
    pipeline = make_preset_pipeline(make_classifier(name, {parameter: value}), X).fit(X, y)
    assert pipeline[-1].get_params()[parameter] == expected


@pytest.mark.parametrize("value", [["debt"], [2], [False, False, True]])
def test_numeric_column_that_is_declared_categorical_is_one_hot_encoded(X, y, value):
    classifier = make_classifier(BOOSTING, {"categorical_features": value, "max_iter": 2})
    names = make_preset_pipeline(classifier, X).fit(X, y)[0].get_feature_names_out()
    assert [name for name in names if "debt" in name] == [
        f"categorical__debt_{code}.0" for code in range(3)
    ]


def test_preset_is_monotone_in_the_constrained_column_of_x(X, y):
    X = X.assign(source="web")[["source", *X]]  # a constant, so it is ignored
    params = {"monotone_constraints": "(0,0,1,0)", "n_estimators": 20}
    model = SelectedClassifier("xgboost", classifier_params=params, **NO_SEARCH)
    with pytest.warns(UserWarning, match="ignored: 'source'"):
        model.fit(X, y)
    grid = X.iloc[[0] * 50].assign(income=np.linspace(-3, 3, 50))
    assert (np.diff(model.estimator_.predict_proba(grid)[:, 1]) >= 0).all()


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"monotone_constraints": "(1,0,0)"}, "'region', which is categorical"),
        ({"monotone_constraints": "(0,1)"}, "one entry for each"),
        ({"monotone_constraints": {"wage": 1}}, "'wage', which is not"),
        ({"interaction_constraints": [[1, 2]]}, "may or may not count the ignored column 'id'"),
    ],
)
def test_invalid_or_ambiguous_reference_is_rejected(X, params, expected):
    schema = [create_feature("id", "ignored"), *(create_feature(name, "numeric") for name in X)]
    with pytest.raises(InputError, match=expected):
        make_preset_pipeline(make_classifier("xgboost", params), X, schema, counts_ignored=False)


def test_string_keys_of_class_weight_match_boolean_labels(X, y):
    params = {"class_weight": {"true": 1000, "false": 1}}
    model = SelectedClassifier("logistic_regression", classifier_params=params, **NO_SEARCH)
    classifier = model.fit(X, y.astype(bool)).estimator_[-1]
    assert unwrap_classifier(classifier).class_weight == {True: 1000, False: 1}


def test_precomputed_kernel_is_rejected_by_name(y):
    with pytest.raises(InputError, match="kernel='precomputed'"):
        SelectedClassifier(SVC(kernel="precomputed")).fit(np.eye(ROW_COUNT), y)
