"""The docstrings from which docs/api.md is generated describe the whole public API."""

import inspect
import re

import pytest
from api_reference import get_public_methods, parse_docstring

import isel_mlflow
from isel_mlflow import InstanceSelector, SelectedClassifier
from tests.support.datasets import make_mixed_dataset

PUBLIC_OBJECTS = [getattr(isel_mlflow, name) for name in isel_mlflow.__all__]
PUBLIC_METHODS = [
    method
    for estimator_class in filter(inspect.isclass, PUBLIC_OBJECTS)
    for method in get_public_methods(estimator_class).values()
]


def get_described_names(documented_object, section):
    entries = parse_docstring(documented_object)[section]
    return [entry.name.lstrip("*") for entry in entries if entry.type and entry.desc]


@pytest.mark.parametrize("documented_object", PUBLIC_OBJECTS + PUBLIC_METHODS)
def test_every_parameter_has_a_type_and_a_description(documented_object):
    expected = set(inspect.signature(documented_object).parameters) - {"self"}
    assert set(get_described_names(documented_object, "Parameters")) == expected


@pytest.mark.parametrize("function", [isel_mlflow.audit_labels, *PUBLIC_METHODS])
def test_every_return_value_is_described(function):
    assert get_described_names(function, "Returns")


@pytest.mark.parametrize(
    "estimator", [InstanceSelector(effort=0.05), SelectedClassifier(effort=0.05, trials=1)]
)
def test_described_attributes_are_those_of_a_fitted_estimator(estimator):
    estimator.fit(*make_mixed_dataset(90))
    described_names = get_described_names(type(estimator), "Attributes")
    fitted_names = {name for name in dir(estimator) if re.fullmatch(r"[a-z]\w+_", name)}
    assert fitted_names <= set(described_names)
    assert [name for name in described_names if not hasattr(estimator, name)] == []
