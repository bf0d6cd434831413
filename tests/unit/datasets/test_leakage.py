"""Features that determine the label are reported, and merely predictive ones are not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from isel_mlflow.datasets.leakage import LabelLeak, find_label_leaks
from tests.support.datasets import make_mixed_table
from tests.support.tables import load_dataset_from_frames, replicate_and_shuffle

ROW_COUNT = 600


def make_leaking_features():
    labels = make_mixed_table(ROW_COUNT)["answer"]
    is_positive = labels == "yes"
    rng = np.random.default_rng(0)
    return {
        "identical": labels,
        "recoded": np.where(
            is_positive, rng.choice([*"ad"], ROW_COUNT), rng.choice([*"bc"], ROW_COUNT)
        ),
        "missing for one class": pd.Series(rng.random(ROW_COUNT)).where(is_positive),
        "with noise": is_positive + rng.normal(0, 0.05, ROW_COUNT),
        "numeric codes": np.where(
            is_positive, rng.choice([10, 40], ROW_COUNT), rng.choice([20, 30], ROW_COUNT)
        ),
        "zero for one class": is_positive * rng.lognormal(size=ROW_COUNT),
        "thresholded": np.where(is_positive, 1, -1) * np.abs(rng.normal(size=ROW_COUNT)),
        "date": pd.Timestamp("2024-01-01")
        + pd.to_timedelta(is_positive * 60 + rng.integers(50, size=ROW_COUNT), "D"),
        "with errors": is_positive ^ (np.arange(ROW_COUNT) % 200 == 0),
    }


LEAKING_FEATURES = make_leaking_features()


@pytest.fixture
def sorted_table():
    table = make_mixed_table().sort_values("answer")
    table.insert(0, "stamp", np.cumsum(np.random.default_rng(0).random(len(table))))
    return table


@pytest.mark.parametrize("case", LEAKING_FEATURES)
def test_feature_derived_from_the_label_is_a_leak(case):
    table = make_mixed_table(ROW_COUNT)
    table.insert(0, "outcome", LEAKING_FEATURES[case])
    expected = [LabelLeak("outcome", is_row_counter=False, is_declared=False)]
    assert find_label_leaks(load_dataset_from_frames(table)) == expected


def test_monotonic_feature_in_a_file_sorted_by_label_is_a_row_counter(sorted_table):
    expected = [LabelLeak("stamp", is_row_counter=True, is_declared=False)]
    assert find_label_leaks(load_dataset_from_frames(sorted_table)) == expected


def test_type_override_marks_a_leak_as_declared(sorted_table):
    (leak,) = find_label_leaks(load_dataset_from_frames(sorted_table, numeric="stamp"))
    assert leak.is_declared


def test_strong_predictor_is_not_a_leak():
    table = make_mixed_table()
    is_error = np.arange(len(table)) % 15 == 0
    table.insert(0, "test_result", (table["answer"] == "yes") ^ is_error)
    assert find_label_leaks(load_dataset_from_frames(table)) == []


@pytest.mark.parametrize("load_data", [load_iris, load_wine, load_breast_cancer])
def test_measurements_are_no_leak_in_any_split(load_data):
    table = load_data(as_frame=True).frame
    for seed in range(8):
        dataset = load_dataset_from_frames(table.sample(frac=1, random_state=seed), target="target")
        assert find_label_leaks(dataset) == []


@pytest.mark.parametrize("excluded_class", [0, 1, 2])
def test_measurements_that_separate_two_iris_species_are_no_leak(excluded_class):
    table = load_iris(as_frame=True).frame.query("target != @excluded_class")
    assert find_label_leaks(load_dataset_from_frames(table, target="target")) == []


@pytest.mark.parametrize("class_distance", [4, 5, 6, 7])
def test_normally_distributed_classes_are_no_leak(class_distance):
    table = make_mixed_table(ROW_COUNT)
    noise = np.random.default_rng(1).normal(size=ROW_COUNT)
    table.insert(0, "length", (table["answer"] == "yes") * class_distance + noise)
    assert find_label_leaks(load_dataset_from_frames(table)) == []


def test_category_with_one_ambiguous_value_is_no_leak():
    table = make_mixed_table(3000)
    rng = np.random.default_rng(1)
    is_marked = (table["answer"] == "yes") & (rng.random(len(table)) > 0.022)
    odours = np.where(is_marked, rng.choice(["fishy", "foul", "spicy"], len(table)), "neutral")
    table.insert(0, "odour", odours)
    assert find_label_leaks(load_dataset_from_frames(table)) == []


def test_duplicates_do_not_cause_a_leak():
    table = replicate_and_shuffle(make_mixed_table(60), 40)
    assert find_label_leaks(load_dataset_from_frames(table)) == []


def test_rare_class_does_not_cause_a_leak():
    table = make_mixed_table(2000).assign(answer=["rare"] * 20 + ["common"] * 1980)
    assert find_label_leaks(load_dataset_from_frames(table)) == []
