"""A training fingerprint recognises its rows in a later table."""

import numpy as np
import pytest

from isel_mlflow.datasets.fingerprints import TrainingFingerprint
from tests.support.datasets import make_mixed_table
from tests.support.tables import load_dataset_from_frames, make_categorical_table


def find_seen_rows(old_dataset, new_dataset):
    fingerprint = TrainingFingerprint.from_dataset(old_dataset)
    row_ids = np.arange(len(new_dataset.row_metadata))
    unseen_row_ids = fingerprint.find_unseen_rows(new_dataset, row_ids, old_dataset.features)
    return np.setdiff1d(row_ids, unseen_row_ids).tolist()


def load_under_two_id_ranges(table):
    row_numbers, target = np.arange(len(table)), table.columns[-1]
    return [
        load_dataset_from_frames(table.assign(id=first_id + row_numbers), target=target)
        for first_id in (0, 1000)
    ]


@pytest.mark.parametrize(
    ("old_role", "new_role"), [("id", "id"), ("group", "group"), ("group", "id")]
)
def test_new_rows_of_a_training_entity_are_seen(old_role, new_role):
    old_table = make_mixed_table(200).assign(customer=range(200))
    new_table = make_mixed_table(200, seed=1).assign(
        customer=[f"{customer}.0" for customer in range(100, 300)]
    )
    old_dataset = load_dataset_from_frames(old_table, target="answer", **{old_role: "customer"})
    new_dataset = load_dataset_from_frames(new_table, target="answer", **{new_role: "customer"})
    training_customers = old_dataset.get_row_ids("train")
    expected = training_customers[training_customers >= 100] - 100
    assert find_seen_rows(old_dataset, new_dataset) == expected.tolist()


def test_rare_feature_values_under_a_new_id_are_seen():
    old_dataset, new_dataset = load_under_two_id_ranges(make_mixed_table(300))
    assert find_seen_rows(old_dataset, new_dataset) == old_dataset.get_row_ids("train").tolist()


def test_frequent_feature_values_under_a_new_id_are_unseen():
    old_dataset, new_dataset = load_under_two_id_ranges(make_categorical_table(300, 4))
    assert find_seen_rows(old_dataset, new_dataset) == []
