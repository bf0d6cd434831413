"""Inference of feature kinds."""

import numpy as np
import pandas as pd
import pytest

from isel_mlflow.classifiers.preset_pipeline import get_encoded_features, make_preset_pipeline
from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.schema.features import FREE_TEXT_REASON, get_ignored_features, get_used_features
from isel_mlflow.schema.inference import infer_schema
from isel_mlflow.schema.parsing import apply_schema
from tests.support.datasets import make_mixed_table
from tests.support.formatted_cells import get_feature_kinds
from tests.support.table_files import ROW_COUNT, TABLE, save_and_load

NESTED_TABLE = TABLE.assign(constant=1, tags=[["a"]] * ROW_COUNT)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A dataset with a feature of every kind and two type overrides."""
    row_count, rng = 6000, np.random.default_rng(0)
    row_indices = np.arange(row_count)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(row_indices % 300, "D")
    table = make_mixed_table(row_count).assign(
        id=[f"{index:05}" for index in row_indices],
        serial=row_indices + 100,
        comment=[f"note number {index}" for index in row_indices],
        day=dates.strftime("%d.%m.%Y"),
        constant=1,
        checkbox=np.where(rng.random(row_count) < 0.3, 1, np.nan),
        empty=None,
        shop=[f"s{shop_id}" for shop_id in rng.integers(2000, size=row_count)],
    )
    directory = tmp_path_factory.mktemp("inference")
    return save_and_load(
        directory, table, target="Answer", categorical=("visits",), ignore=("debt",)
    )


def test_used_features_have_the_inferred_or_overridden_kind(dataset):
    assert get_feature_kinds(get_used_features(dataset.features)) == {
        "income": "numeric",
        "visits": "categorical",
        "town": "categorical",
        "day": "date",
        "checkbox": "categorical",
        "shop": "categorical",
    }


def test_ignored_features_have_a_reason(dataset):
    assert get_ignored_features(dataset.features) == {
        "debt": "as asked",
        "id": "the id feature",
        "serial": "identifier",
        "comment": FREE_TEXT_REASON,
        "constant": "constant",
        "empty": "empty",
    }


def test_ids_keep_leading_zeros(dataset):
    assert dataset.row_metadata["id"][7] == "00007"


def test_dates_are_days_since_1970(dataset):
    assert dataset.X["day"][1] == 18263


def test_high_cardinality_feature_has_a_bounded_encoding(dataset):
    preprocessor = make_preset_pipeline(make_classifier("naive_bayes"), dataset.X)[0]
    encoded_column_count = preprocessor.fit_transform(dataset.X).shape[1]
    assert encoded_column_count == len(get_encoded_features(preprocessor))
    assert encoded_column_count < 130


@pytest.mark.parametrize(
    "cells",
    [
        ["2d", "4d"],
        ["A11", "A12"],
        ["1.2.10", "1.3.11"],
        ["16:10", "16:09"],
        ["10-19", "20-29"],
        ["1", "2", "2-"],
        pd.Categorical(["10115", "80331"]),
    ],
    ids=lambda cells: cells[-1],
)
def test_codes_that_resemble_quantities_are_categorical(cells):
    frame = pd.DataFrame({"a": cells})
    assert apply_schema(frame, infer_schema(frame))["a"].tolist() == list(cells)


def test_constant_and_nested_features_are_ignored():
    expected = {"constant": "constant", "tags": "holds lists or records"}
    assert get_ignored_features(infer_schema(NESTED_TABLE)) == expected


def test_constant_column_of_an_array_is_used():
    schema = infer_schema(NESTED_TABLE, has_column_names=False)
    assert list(get_ignored_features(schema)) == ["tags"]
