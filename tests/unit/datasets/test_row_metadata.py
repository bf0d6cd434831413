"""Row numbers, line numbers, identifiers, groups and times of a dataset built from a file."""

import numpy as np
import pandas as pd
import pytest

from isel_mlflow.datasets.identifiers import encode_identifiers
from tests.support.datasets import make_mixed_table
from tests.support.table_files import ROW_COUNT, TABLE, save_and_load


def test_unlabelled_rows_are_counted_and_row_numbers_are_preserved(tmp_path):
    labels = TABLE["answer"].mask(TABLE.index.isin([0, 5]), "?")
    dataset = save_and_load(tmp_path, TABLE.assign(answer=labels))
    assert dataset.excluded_row_counts["no label"] == 2
    assert dataset.X.index[:5].tolist() == [1, 2, 3, 4, 6]
    assert dataset.X.loc[6, "income"] == TABLE.loc[6, "income"]


def test_line_numbers_and_inferred_ids_match_the_file(tmp_path):
    table = TABLE.assign(ticket_no=[f"{7 * index:05}" for index in range(ROW_COUNT)])
    table.loc[1, "town"] = "two\nlines"
    dataset = save_and_load(tmp_path, "A title\n\n" + table.to_csv(index=False), target="answer")
    assert dataset.row_metadata["line"][:3].tolist() == [4, 5, 7]
    assert dataset.row_metadata["id"][2] == "00014"
    assert dataset.roles == {"id": "ticket_no"}
    assert dataset.is_id_inferred


def test_identifier_codes_are_independent_of_dtype():
    codes = encode_identifiers(pd.Series(["007", "7.0", "1.5", "x", "", "NA"]))
    assert codes[:3].tolist() == encode_identifiers(pd.Series([7, 7, 1.5])).tolist()
    assert len(set(codes)) == 5


def collect_nested_splits(dataset):
    """Return the row numbers of the holdout split, the outer folds and the inner folds."""
    train_ids = dataset.get_row_ids("train")
    splits = [(train_ids, dataset.get_row_ids("test"))]
    for outer_train, outer_validation in dataset.make_folds(0, fold_count=3):
        outer_ids = train_ids[outer_train]
        splits.append((outer_ids, train_ids[outer_validation]))
        for inner_train, inner_validation in dataset.make_folds(0, train_indices=outer_train):
            splits.append((outer_ids[inner_train], outer_ids[inner_validation]))
    return splits


@pytest.mark.parametrize(
    "roles", [{"group": "shop"}, {"time": "day"}, {"group": "shop", "time": "day"}], ids=str
)
def test_every_split_respects_groups_and_time(tmp_path, roles):
    days = np.random.default_rng(0).integers(100, size=400)
    shops = days // 3
    table = make_mixed_table(len(days)).assign(day=days, shop=shops)
    dataset = save_and_load(tmp_path, table, target="answer", **roles)
    splits = collect_nested_splits(dataset)
    assert len(splits) > 10
    assert set(roles.values()).isdisjoint(dataset.X)
    for train_ids, validation_ids in splits:
        if "group" in roles:
            assert set(shops[train_ids]).isdisjoint(shops[validation_ids])
        if "time" in roles:
            assert days[train_ids].max() < days[validation_ids].min()
