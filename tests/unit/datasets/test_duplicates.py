"""Duplicate records are distinguished from rows that are identical by chance."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from isel_mlflow.datasets.duplicates import count_duplicates, find_duplicates
from tests.support.tables import make_categorical_table

CONTAINERS = [np.asarray, pd.DataFrame, sparse.csr_array]


def make_tables_with_chance_matches():
    rng = np.random.default_rng(0)
    item_ids = rng.integers(20, size=2000)
    return {
        "zero-inflated": rng.normal(size=(1000, 6)) * (rng.random((1000, 1)) < 0.7),
        "3 binary features": make_categorical_table(2000, 3),
        "12 binary features": make_categorical_table(2000, 12),
        "correlated binary": rng.normal(size=(2000, 16)) + 2 * rng.normal(size=(2000, 1)) > 0,
        "one-hot": pd.get_dummies(make_categorical_table(2000, 4, 5).astype(str)),
        "rounded": rng.normal(size=(2000, 2)).round(1),
        "derived features": make_categorical_table(2000, 1, 3, seed=1).assign(
            item=item_ids, price=item_ids**0.5, weight=1 / (1 + item_ids)
        ),
    }


TABLES_WITH_CHANCE_MATCHES = make_tables_with_chance_matches()


@pytest.mark.parametrize("container", CONTAINERS)
def test_duplicates_map_to_the_index_of_their_first_row(container):
    X = np.random.default_rng(0).normal(size=(100, 4))
    row_indices = np.r_[np.arange(100), 7, 7, 31]
    assert find_duplicates(container(X[row_indices])).tolist() == row_indices.tolist()


@pytest.mark.parametrize("container", CONTAINERS)
def test_distinct_rows_have_no_duplicates(container):
    X = np.random.default_rng(0).normal(size=(100, 4))
    assert find_duplicates(container(X)) is None


@pytest.mark.parametrize("table_name", TABLES_WITH_CHANCE_MATCHES)
def test_chance_matches_are_not_duplicates(table_name):
    X = TABLES_WITH_CHANCE_MATCHES[table_name]
    assert pd.DataFrame(X).duplicated().sum() > 200
    assert find_duplicates(X) is None


def test_identical_rows_are_duplicates_only_if_their_labels_agree():
    rng = np.random.default_rng(0)
    item_ids = rng.integers(100, size=2000)
    X = rng.normal(size=(100, 4))[item_ids]
    assert find_duplicates(X, labels=rng.integers(2, size=2000)) is None
    assert count_duplicates(find_duplicates(X, labels=item_ids % 2)) == 1900


def test_replicated_full_factorial_table_has_duplicates():
    full_factorial = list(product(range(3), repeat=4))
    assert count_duplicates(find_duplicates(np.tile(full_factorial, (2, 1)))) == 81
