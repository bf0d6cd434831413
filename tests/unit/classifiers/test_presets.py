"""Construction of classifiers by name."""

import pytest
from sklearn.svm import SVC

from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.exceptions import InputError


def test_parameters_override_only_the_named_preset_values():
    classifier = make_classifier("decision_tree", {"min_samples_leaf": 7})
    assert classifier.min_samples_leaf == 7
    assert classifier.criterion == "entropy"


def test_import_path_creates_instance():
    assert type(make_classifier("sklearn.svm.SVC")) is SVC


@pytest.mark.parametrize("name", ["bayes", "sklearn.svm.SVR", "sklearn.svm.Missing", "math.pi"])
def test_name_that_is_not_a_classifier_raises(name):
    with pytest.raises(InputError, match=f"classifier must be one of naive_bayes.*got '{name}'"):
        make_classifier(name)


def test_class_with_required_arguments_raises():
    with pytest.raises(InputError, match="cannot be constructed without arguments"):
        make_classifier("sklearn.ensemble.VotingClassifier")


def test_unknown_parameter_raises():
    with pytest.raises(InputError, match="depth"):
        make_classifier("naive_bayes", {"depth": 3})
