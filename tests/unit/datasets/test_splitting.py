"""No record is on both sides of a split or fold."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from isel_mlflow.exceptions import InputError
from tests.support.datasets import make_mixed_table
from tests.support.tables import (
    load_dataset_from_frames,
    make_categorical_table,
    replicate_and_shuffle,
)


def make_overlapping_tables():
    mixed = make_mixed_table()
    categorical = make_categorical_table(300, 4)
    factorial = pd.DataFrame(product("abc", repeat=5)).add_prefix("x").assign(y=[*"pqq"] * 81)
    return {
        "same rows": (mixed, mixed[::-1]),
        "subset": (mixed, mixed[:50]),
        "five new rows": (mixed, pd.concat([mixed[:50], make_mixed_table(5, seed=1)])),
        "same categorical rows": (categorical, categorical[::-1]),
        "subset of full factorial": (factorial, factorial[:80]),
    }


OVERLAPPING_TABLES = make_overlapping_tables()


@pytest.mark.parametrize("role_options", [{}, {"group": "shop"}, {"time": "day"}], ids=str)
def test_duplicates_with_distinct_ids_stay_on_one_side_of_every_split(role_options):
    table = make_mixed_table(200)
    table = pd.concat([table, table[:40], table[:40]]).sample(frac=1, random_state=0)
    record_ids = table.index.to_numpy()
    table.insert(0, "ticket", [f"T{index}" for index in range(len(table))])
    for column in role_options.values():
        table.insert(0, column, np.arange(len(table)) // 2)

    dataset = load_dataset_from_frames(table, **role_options)

    train_records = record_ids[dataset.get_row_ids("train")]
    assert set(train_records).isdisjoint(record_ids[dataset.get_row_ids("test")])
    for train, validation in dataset.make_folds(seed=0):
        assert set(train_records[train]).isdisjoint(train_records[validation])


def test_split_with_duplicates_is_stratified_by_record():
    table = make_mixed_table(200).assign(answer=["rare"] * 9 + ["common"] * 191)
    dataset = load_dataset_from_frames(replicate_and_shuffle(table, 4))
    _, test_labels = dataset.get_split("test")
    assert (test_labels == "rare").sum() == 3 * 4


@pytest.mark.parametrize("case", OVERLAPPING_TABLES)
def test_test_data_that_repeats_the_training_table_is_rejected(case):
    with pytest.raises(InputError, match="test_data repeats the training table"):
        load_dataset_from_frames(*OVERLAPPING_TABLES[case])


@pytest.mark.parametrize("duplicate_count", [2, 50, 300])
def test_duplicates_of_training_rows_are_dropped_from_test_data(duplicate_count):
    table = make_mixed_table()
    test_table = pd.concat([make_mixed_table(100, seed=1), table[:duplicate_count]])
    dataset = load_dataset_from_frames(table, test_table)
    assert dataset.get_row_ids("test").tolist() == list(range(360, 460))
    assert sum(dataset.excluded_row_counts.values()) == duplicate_count


def test_chance_matches_with_training_rows_stay_in_test_data():
    table, test_table = make_categorical_table(300, 4), make_categorical_table(100, 4, seed=1)
    assert len(load_dataset_from_frames(table, test_table).get_row_ids("test")) == 100
