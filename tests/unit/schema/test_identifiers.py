"""Detection of identifiers, and of the keys among them."""

import numpy as np
import pandas as pd
import pytest

from isel_mlflow.schema.features import find_id_feature, get_ignored_features
from isel_mlflow.schema.inference import infer_schema

ROW_COUNT = 60
NUMBERS = np.random.default_rng(0).choice(np.arange(10_000, 100_000), ROW_COUNT, replace=False)
DIGITS_TO_LETTERS = str.maketrans("0123456789", "aeioulmnrs")
WORDS = [str(number**2).translate(DIGITS_TO_LETTERS) for number in NUMBERS]


def infer_column(name, values):
    return infer_schema(pd.DataFrame({name: values, "size": np.linspace(0, 1, ROW_COUNT)}))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("CLIENTNUM", NUMBERS),
        ("CUSTOMERID", NUMBERS // 3),
        ("SK_ID_CURR", NUMBERS),
        ("account", np.r_[NUMBERS[:-2], NUMBERS[:2]]),
        ("x", 700_000_000 + NUMBERS * 7),
        ("x", [f"C-{number}" for number in NUMBERS]),
    ],
)
def test_key_names_the_rows(name, values):
    assert find_id_feature(infer_column(name, values)) == name


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("contact", [f"user{number}@example.com" for number in NUMBERS]),
        ("(row labels)", [f"user{number}@example.com" for number in NUMBERS]),
        ("person", WORDS),
        ("userName", [f"user{number}" for number in NUMBERS]),
        ("phone_number", 5_550_000_000 + NUMBERS),
        ("contact", [f"+1-555-01{number}" for number in NUMBERS]),
        ("page", [f"http://localhost/{number}" for number in NUMBERS]),
    ],
)
def test_personal_data_is_ignored_and_does_not_name_the_rows(name, values):
    schema = infer_column(name, values)
    assert name in get_ignored_features(schema)
    assert find_id_feature(schema) is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("amount_paid", NUMBERS),
        ("claim", NUMBERS),
        ("income_per_annum", NUMBERS),
        ("mobile_revenue", NUMBERS),
        ("num_visitors", NUMBERS),
        ("created", 1_700_000_000 + NUMBERS),
        ("revenue", 100_000_000 + NUMBERS * 1000),
    ],
)
def test_unique_quantity_is_a_feature(name, values):
    assert not get_ignored_features(infer_column(name, values))
