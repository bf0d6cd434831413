"""The rules that describe planted label errors."""

import numpy as np
import pandas as pd
import pytest

from isel_mlflow.label_audit.error_rules import find_error_rules
from isel_mlflow.schema.inference import infer_schema
from isel_mlflow.schema.parsing import apply_schema

ROW_COUNT = 2000
CLASSES = np.array(["no", "yes"])


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(rng.integers(10, size=ROW_COUNT), "D")
    columns = {
        "occupation": rng.choice(list("ABCDEF"), ROW_COUNT),
        "age": rng.integers(20, 30, ROW_COUNT),
        "income": np.where(rng.random(ROW_COUNT) < 0.2, np.nan, rng.normal(size=ROW_COUNT)),
        "opened": (pd.Timestamp("2024-03-01") + days).strftime("%Y-%m-%d"),
        "y": rng.integers(2, size=ROW_COUNT),
    }
    return pd.DataFrame(columns)


def find_rules(table, is_wrong):
    X = table.drop(columns="y")
    schema = infer_schema(X)
    error_probability = np.where(is_wrong, 0.7, 0.02)
    y = table["y"].to_numpy()
    return find_error_rules(apply_schema(X, schema), schema, CLASSES, y, error_probability, seed=0)


@pytest.mark.parametrize(
    ("query", "expected_text"),
    [
        ("occupation in ['A', 'B'] and y == 0", "occupation is A or B, labelled no"),
        ("age > 26 and occupation == 'C'", "age > 26 and occupation is C"),
        ("income.isna()", "income is missing"),
        ("opened <= '2024-03-02'", "opened ≤ 2024-03-02"),
    ],
)
def test_planted_segment_is_the_only_rule(table, query, expected_text):
    is_wrong = table.eval(query, engine="python").to_numpy()
    (rule,) = find_rules(table, is_wrong)
    assert rule.text == expected_text
    np.testing.assert_array_equal(rule.row_indices, np.flatnonzero(is_wrong))
    assert rule.error_rate == pytest.approx(0.7)


def test_separate_segments_have_separate_rules(table):
    rules = find_rules(table, (table["occupation"] == "A") | (table["age"] > 28))
    assert [rule.text for rule in rules] == ["occupation is A", "age > 28"]


def test_random_errors_have_no_rule(table):
    assert find_rules(table, np.random.default_rng(1).random(ROW_COUNT) < 0.2) == []
