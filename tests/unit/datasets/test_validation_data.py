"""How `validation_data` is matched to `data`, and split."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from isel_mlflow.exceptions import InputError
from tests.support.datasets import make_mixed_table
from tests.support.tables import load_dataset_from_frames, make_categorical_table

ROW_COUNT = 300
TABLE = make_mixed_table(ROW_COUNT)
VALIDATION_TABLE = make_mixed_table(60, seed=1)
SAMPLED_IDS = list(range(3, ROW_COUNT, 5))


def load_with_validation(table=TABLE, validation_table=VALIDATION_TABLE, **options):
    return load_dataset_from_frames(table, validation_table=validation_table, **options)


def add_column(table, name, values):
    return pd.concat([pd.Series(values, table.index, name=name), table], axis=1)


def flip_labels(table):
    return table.assign(answer=table["answer"].map({"yes": "no", "no": "yes"}))


def test_test_rows_are_split_from_the_validation_rows():
    parts = load_with_validation().row_metadata["part"]
    assert parts.loc[: ROW_COUNT - 1].tolist() == ["train"] * ROW_COUNT
    assert parts.loc[ROW_COUNT:].value_counts().to_dict() == {"validation": 40, "test": 20}


def test_with_test_data_all_validation_rows_are_the_last_training_rows():
    dataset = load_with_validation(test_table=make_mixed_table(50, seed=2))
    assert dataset.get_row_ids("train").tolist() == [*range(300), *range(350, 410)]
    assert dataset.validation_row_count == 60


def test_folds_hold_out_every_training_and_validation_row_once():
    holdouts = [holdout for _, holdout in load_with_validation().make_folds(seed=0)]
    assert sorted(np.concatenate(holdouts)) == list(range(340))


@pytest.mark.parametrize(
    ("test_table", "expected"),
    [
        (None, {"train": 300, "validation": 60}),
        (make_mixed_table(50, seed=2), {"train": 350, "validation": 60}),
    ],
    ids=["split", "test_data"],
)
def test_refit_keeps_only_the_rows_of_validation_data_as_validation_rows(test_table, expected):
    dataset = load_with_validation(test_table=test_table).merge_test_rows()
    assert dataset.row_metadata["part"].value_counts().to_dict() == expected


@pytest.mark.parametrize("correct_labels", [flip_labels, pd.DataFrame.copy])
def test_duplicates_of_validation_rows_leave_the_training_rows(correct_labels):
    dataset = load_with_validation(TABLE, correct_labels(TABLE.loc[SAMPLED_IDS]))
    assert dataset.superseded_rows.to_dict() == dict(zip(SAMPLED_IDS, range(300, 360), strict=True))
    assert dataset.row_metadata.index.intersection(SAMPLED_IDS).empty


def test_single_duplicate_of_a_validation_row_is_replaced():
    dataset = load_with_validation(TABLE, pd.concat([VALIDATION_TABLE, flip_labels(TABLE[7:8])]))
    assert dataset.superseded_rows.to_dict() == {7: 360}


@pytest.mark.parametrize(
    ("name", "options"), [("id", {}), ("id", {"ignore": "id"}), ("ticket_no", {})], ids=str
)
@pytest.mark.parametrize("row_ids", [SAMPLED_IDS, list(range(60))], ids=["sample", "head"])
def test_rows_with_the_id_of_a_validation_row_are_replaced(name, options, row_ids):
    table = add_column(TABLE, name, [f"c{row_id}" for row_id in TABLE.index])
    dataset = load_with_validation(table, table.loc[row_ids].round(1), **options)
    assert dataset.superseded_rows.index.tolist() == row_ids


@pytest.mark.parametrize("name", ["id", "counter"])
def test_restarted_counter_neither_matches_rows_nor_becomes_a_feature(name):
    tables = [add_column(table, name, table.index + 1) for table in (TABLE, VALIDATION_TABLE)]
    dataset = load_with_validation(*tables)
    assert dataset.superseded_rows.empty
    assert name not in dataset.X


def test_chance_matches_in_a_table_of_few_categories_stay():
    tables = make_categorical_table(300, 4), make_categorical_table(60, 4, seed=1)
    assert load_with_validation(*tables).superseded_rows.empty


def test_matches_in_a_categorical_table_without_repeated_rows_are_replaced():
    table = pd.DataFrame(product("abc", repeat=5)).add_prefix("x").assign(y=[*"pqq"] * 81)
    dataset = load_with_validation(table[:200], table[185:])
    assert dataset.superseded_rows.index.tolist() == list(range(185, 200))


def test_independent_events_with_equal_features_stay():
    rng = np.random.default_rng(0)
    products = make_mixed_table(40).drop(columns="answer")
    sales = products.sample(660, replace=True, random_state=0).assign(y=rng.integers(2, size=660))
    assert load_with_validation(sales[:600], sales[600:]).superseded_rows.empty


def test_no_training_row_shares_a_group_with_a_test_row():
    tables = [add_column(table, "shop", table.index % 20) for table in (TABLE, VALIDATION_TABLE)]
    dataset = load_with_validation(*tables, group="shop")
    groups = dataset.row_metadata["group"]
    assert set(groups[dataset.get_row_ids("train")]).isdisjoint(groups[dataset.get_row_ids("test")])


def test_training_rows_precede_the_test_rows():
    tables = [add_column(table, "day", table.index % 30) for table in (TABLE, VALIDATION_TABLE)]
    dataset = load_with_validation(*tables, time="day")
    times = dataset.row_metadata["time"]
    assert times[dataset.get_row_ids("train")].max() < times[dataset.get_row_ids("test")].min()


def test_validation_data_may_reorder_add_and_lack_ignored_columns():
    table = add_column(TABLE, "email", [f"user{row_id}@example.com" for row_id in TABLE.index])
    dataset = load_with_validation(table, VALIDATION_TABLE.iloc[:, ::-1].assign(note="checked"))
    pd.testing.assert_frame_equal(dataset.X, load_with_validation().X)


@pytest.mark.parametrize(
    ("validation_table", "message"),
    [
        (VALIDATION_TABLE.drop(columns="debt"), "validation_data lacks the columns 'debt'"),
        (VALIDATION_TABLE.drop(columns="answer"), "validation_data lacks the columns 'answer'"),
        (VALIDATION_TABLE[:8], "At least 10 validation rows are required; got 8"),
        (VALIDATION_TABLE[:12], "has 12 labelled rows, and test_share=0.33 leaves 8"),
        (VALIDATION_TABLE.query("answer == 'no'"), "validation rows has the class 'yes'"),
        (VALIDATION_TABLE.replace({"yes": "1", "no": "0"}), "validation table has the labels"),
        (VALIDATION_TABLE.assign(answer=None), "validation_data has no labelled rows"),
        (TABLE, "All 300 labelled rows of data also stand in validation_data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_validation_data_is_rejected(validation_table, message):
    with pytest.raises(InputError, match=message):
        load_with_validation(TABLE, validation_table)
