"""The examples in the docstrings of the public API."""

import doctest

import pytest

from isel_mlflow import estimators
from isel_mlflow.label_audit import audit


@pytest.mark.parametrize(("module", "min_example_count"), [(estimators, 11), (audit, 5)])
def test_docstring_examples_pass(module, min_example_count):
    result = doctest.testmod(module)
    assert result.attempted >= min_example_count
    assert result.failed == 0
