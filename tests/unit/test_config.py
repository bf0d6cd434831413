"""Parsing and validation of the options."""

import copy

import numpy as np
import pytest

from isel_mlflow.config import (
    OutputConfig,
    SearchConfig,
    TableConfig,
    TrainingConfig,
    rejoin_split_name,
)
from isel_mlflow.exceptions import InputError


@pytest.mark.parametrize(
    ("config_class", "name", "text", "expected"),
    [
        (TableConfig, "ignore", "age, town ,", ("age", "town")),
        (TableConfig, "numeric", '"income, net",debt', ("income, net", "debt")),
        (TableConfig, "test_share", ".25", 0.25),
        (TableConfig, "target", "007", "007"),
        (TrainingConfig, "classifier_params", '{"C": 0.1, "tol": null}', {"C": 0.1, "tol": None}),
        (TrainingConfig, "classifier_params", "{'C': 0.1, 'tol': None}", {"C": 0.1, "tol": None}),
        (TrainingConfig, "metric", " [[0, 1], [5, 0]]", [[0, 1], [5, 0]]),
        (TrainingConfig, "metric", "f1_macro", "f1_macro"),
        (TrainingConfig, "n_jobs", "-1", -1),
        (SearchConfig, "refine", "False", False),
        (SearchConfig, "simplicity", "0", 0),
        (SearchConfig, "max_rows", "1", 1),
        (SearchConfig, "max_rows", "1.0", 1.0),
        (SearchConfig, "max_rows", "", None),
    ],
)
def test_raw_option_is_parsed_to_typed_value(config_class, name, text, expected):
    value = getattr(config_class.from_raw_options({name: text}), name)
    assert value == expected
    assert type(value) is type(expected)


@pytest.mark.parametrize(
    ("config_class", "name", "text"),
    [
        (TrainingConfig, "seed", "1.5"),
        (TrainingConfig, "seed", str(2**32)),
        (TrainingConfig, "classifier_params", "[4]"),
        (TrainingConfig, "classifier_params", "{max_depth: 4}"),
        (TrainingConfig, "classifier_params", "{'max_depth': "),
        (TrainingConfig, "metric", "[[0, 1"),
        (SearchConfig, "effort", "0"),
        (SearchConfig, "effort", "nan"),
        (SearchConfig, "time_limit", "inf"),
        (SearchConfig, "refine", "maybe"),
        (TableConfig, "test_share", "1"),
        (TableConfig, "header", "Auto"),
    ],
)
def test_invalid_raw_option_error_names_the_option(config_class, name, text):
    with pytest.raises(InputError, match=f"^{name} must be "):
        config_class.from_raw_options({name: text})


@pytest.mark.parametrize(
    ("name", "value"), [("effort", "1"), ("effort", None), ("restarts", True), ("max_rows", -1)]
)
def test_invalid_python_value_error_names_option_and_value(name, value):
    with pytest.raises(InputError, match=f"^{name} must be .*; got {value!r}"):
        SearchConfig(**{name: value})


def test_numpy_scalars_are_accepted():
    config = SearchConfig(candidates=np.int64(3), refine=np.False_)
    assert config == SearchConfig(candidates=3, refine=False)


def test_unknown_option_raises_type_error():
    with pytest.raises(TypeError, match="no option 'efort'"):
        SearchConfig(efort=2)


def test_replace_changes_only_the_given_option():
    config = copy.replace(SearchConfig(max_rows=1), effort=2)
    assert config == SearchConfig(max_rows=1, effort=2)


def test_replace_validates_the_new_value():
    with pytest.raises(InputError, match=r"^effort must be "):
        copy.replace(SearchConfig(), effort=0)


def test_output_folder_option_sets_output_directory():
    assert OutputConfig.from_raw_options({"output_folder": "scores"}).output_directory == "scores"


def test_name_containing_commas_is_rejoined():
    assert rejoin_split_name(("income", "net"), ["age", "income, net"]) == ("income, net",)


def test_distinct_names_are_not_rejoined():
    assert rejoin_split_name(("age", "net"), ["age", "net"]) == ("age", "net")
