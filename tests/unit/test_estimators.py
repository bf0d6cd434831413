"""The parameters of the estimators: defaults, validation and documentation."""

import re

import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from isel_mlflow import InstanceSelector, SelectedClassifier
from isel_mlflow.config import SearchConfig
from isel_mlflow.exceptions import InputError
from tests.support.datasets import make_noisy_classification


@pytest.fixture(params=[InstanceSelector, SelectedClassifier])
def estimator(request):
    return request.param()


@pytest.mark.parametrize(
    "params",
    [
        {"formulation": "both"},
        {"column_budget": 1},
        {"column_budget": 2.5},
        {"column_budget": -1},
        {"refine": "maybe"},
        {"candidates": 0},
        {"time_limit": 0},
        {"n_jobs": 0},
        {"cv": 1},
        {"classifier_params": "max_depth=4"},
        {"classifier_params": {"priors": None}, "estimator": GaussianNB()},
        {"text": "review", "estimator": GaussianNB()},
        {"estimator": StandardScaler()},
    ],
    ids=str,
)
def test_invalid_parameter_is_named_in_error(params):
    invalid_name = next(iter(params))
    with pytest.raises(InputError, match=invalid_name):
        InstanceSelector(**params).fit(*make_noisy_classification(40))


def test_negative_trials_is_named_in_error():
    with pytest.raises(InputError, match="trials"):
        SelectedClassifier(trials=-1).fit(*make_noisy_classification(40))


def test_docstring_lists_every_parameter(estimator):
    section = estimator.__doc__.split("Parameters\n---")[1].split("Attributes\n---")[0]
    documented_names = set(re.findall(r"(?m)^(\w+) : ", section))
    assert documented_names == set(estimator.get_params(deep=False))


def test_every_search_option_is_parameter(estimator):
    assert set(SearchConfig.model_fields) <= set(estimator.get_params(deep=False))


def test_default_parameters_give_default_search_config(estimator):
    search_config = SearchConfig(**estimator._get_search_options())
    assert search_config.model_dump() == SearchConfig().model_dump()
