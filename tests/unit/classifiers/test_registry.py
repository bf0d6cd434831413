"""Lookup of classifier specs and move evaluators."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.classifiers.naive_bayes import NAIVE_BAYES_SPEC
from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.classifiers.refit import RefitEvaluator
from isel_mlflow.classifiers.registry import (
    GENERIC_SPEC,
    get_classifier_spec,
    get_move_evaluator_class,
    get_preset_names,
    get_preset_spec,
    register_classifier_spec,
    unregister_classifier_spec,
)
from isel_mlflow.classifiers.spec import ClassifierSpec
from isel_mlflow.config import PRESET_NAMES
from isel_mlflow.metrics.metric import make_metric
from tests.support.move_evaluation import make_logistic_regression, make_problem_and_objective


class NaiveBayesSubclass(GaussianNB):
    pass


def make_problem(estimator):
    problem, _ = make_problem_and_objective(estimator)
    return problem


def test_preset_names_match_documented_presets():
    assert get_preset_names() == PRESET_NAMES


@pytest.mark.parametrize("preset_name", PRESET_NAMES)
def test_preset_estimator_resolves_to_preset_spec(preset_name):
    assert get_classifier_spec(make_classifier(preset_name)) is get_preset_spec(preset_name)


def test_unregistered_class_resolves_to_generic_spec():
    assert get_classifier_spec(SVC()) is GENERIC_SPEC


def test_subclass_resolves_to_base_spec_unless_registered():
    spec = ClassifierSpec(estimator_class=NaiveBayesSubclass)
    register_classifier_spec(spec)
    try:
        assert get_classifier_spec(NaiveBayesSubclass()) is spec
        assert get_preset_spec(None) is None
    finally:
        unregister_classifier_spec(spec)
    assert get_classifier_spec(NaiveBayesSubclass()) is NAIVE_BAYES_SPEC


def test_registering_duplicate_class_raises():
    with pytest.raises(ValueError, match=r"estimator_class=.*GaussianNB.* is already registered"):
        register_classifier_spec(ClassifierSpec(estimator_class=GaussianNB))


def test_registering_duplicate_preset_name_raises():
    spec = ClassifierSpec(estimator_class=SVC, preset_name="xgboost", preset_factory=SVC)
    with pytest.raises(ValueError, match="preset_name='xgboost' is already registered"):
        register_classifier_spec(spec)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(l1_ratio=1, solver="saga"),
        LogisticRegression(solver="liblinear"),
        make_logistic_regression(1e-9),
        DecisionTreeClassifier(ccp_alpha=0.01),
        DecisionTreeClassifier(max_features=2),
        DecisionTreeClassifier(min_samples_leaf=0.1),
        DecisionTreeClassifier(monotonic_cst=np.zeros(6)),
        KNeighborsClassifier(metric="cosine"),
        KNeighborsClassifier(p=3),
        KNeighborsClassifier(weights=np.exp),
        NaiveBayesSubclass(),
    ],
    ids=repr,
)
def test_unsupported_estimator_uses_refit_evaluator(estimator):
    assert get_move_evaluator_class(make_problem(estimator)) is RefitEvaluator


@pytest.mark.parametrize(
    "estimator_class",
    [GaussianNB, LogisticRegression, DecisionTreeClassifier, KNeighborsClassifier],
)
def test_unknown_estimator_parameter_uses_refit_evaluator(estimator_class, monkeypatch):
    problem = make_problem(estimator_class())
    assert get_move_evaluator_class(problem).is_incremental
    params = estimator_class().get_params() | {"future_parameter": None}
    monkeypatch.setattr(estimator_class, "get_params", lambda self, deep=True: params)
    assert get_move_evaluator_class(problem) is RefitEvaluator


@pytest.mark.parametrize(
    "get_changes",
    [
        pytest.param(lambda X: {"metric": make_metric("recall", np.arange(2))}, id="scorer"),
        pytest.param(
            lambda X: {"estimator": KNeighborsClassifier(), "sample_weight": np.ones(len(X))},
            id="sample_weight",
        ),
        pytest.param(lambda X: {"fit_params": {"check_input": True}}, id="fit_params"),
        pytest.param(lambda X: {"X": np.where(X > 2, np.nan, X)}, id="missing_values"),
        pytest.param(lambda X: {"X": sparse.csr_array(X)}, id="sparse"),
    ],
)
def test_unsupported_input_uses_refit_evaluator(get_changes):
    problem = make_problem(DecisionTreeClassifier())
    assert get_move_evaluator_class(replace(problem, **get_changes(problem.X))) is RefitEvaluator
