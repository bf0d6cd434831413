"""The regularisation and row count queries of `ClassifierSpec`."""

import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.classifiers.registry import get_classifier_spec
from isel_mlflow.classifiers.spec import ClassifierSpec

LOGISTIC_PARAMETER = "alpha" if "alpha" in LogisticRegression().get_params() else "C"


@pytest.mark.parametrize(
    ("estimator", "name", "expected_values"),
    [
        (KNeighborsClassifier(5), "n_neighbors", [1, 3, 9, 15, 31]),
        (LogisticRegression(), LOGISTIC_PARAMETER, [0.01, 0.1, 10, 100]),
        (make_classifier("xgboost"), "min_child_weight", [5, 20]),
        (RandomForestClassifier(), "min_samples_leaf", [2, 5, 10, 20, 50]),
    ],
    ids=["nearest_neighbours", "logistic_regression", "xgboost", "unregistered"],
)
def test_regularisation_grid_omits_current_value(estimator, name, expected_values):
    grid = get_classifier_spec(estimator).get_regularisation_grid(estimator, fixed_params=())
    assert grid == [{name: value} for value in expected_values]


def test_regularisation_grid_is_empty_if_parameter_is_fixed():
    estimator = make_classifier("xgboost")
    spec = get_classifier_spec(estimator)
    assert spec.get_regularisation_grid(estimator, fixed_params={"min_child_weight"}) == []


@pytest.mark.parametrize(
    ("preset_name", "expected"),
    [
        ("naive_bayes", "var_smoothing"),
        ("logistic_regression", LOGISTIC_PARAMETER),
        ("decision_tree", "min_samples_leaf"),
        ("nearest_neighbours", "n_neighbors"),
        ("xgboost", "max_depth"),
    ],
)
def test_tunable_parameter_of_preset(preset_name, expected):
    estimator = make_classifier(preset_name)
    parameter = get_classifier_spec(estimator).get_tunable_parameter(estimator, fixed_params=())
    assert parameter.name == expected


@pytest.mark.parametrize("fixed_name", ["C", "alpha"])
def test_no_parameter_is_tunable_if_an_equivalent_one_is_fixed(fixed_name):
    estimator = LogisticRegression()
    assert get_classifier_spec(estimator).get_tunable_parameter(estimator, {fixed_name}) is None


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (KNeighborsClassifier(9), 9),
        (LabelSpreading(n_neighbors=4), 4),
        (GaussianNB(), 1),
        (SVC(), 1),
    ],
    ids=repr,
)
def test_min_row_count(estimator, expected):
    assert get_classifier_spec(estimator).get_min_row_count(estimator) == expected


def test_preset_name_without_factory_raises():
    with pytest.raises(ValueError, match="preset_name and preset_factory must be set together"):
        ClassifierSpec(estimator_class=SVC, preset_name="svm")
