"""The labels that a reviewer types in the output of `audit`."""

import pytest

from isel_mlflow.exceptions import InputError
from tests.support.datasets import make_mixed_table
from tests.support.tables import load_dataset_from_frames


def make_audited_table(row_count=100, seed=0, first_label="no", second_label="yes"):
    table = make_mixed_table(row_count, seed)
    labels = [first_label, second_label] * (row_count // 2)
    audit_columns = {"label_quality": 0.9, "suggested_label": labels, "mislabelled": False}
    return table.assign(answer=labels, **audit_columns, reviewed_label="")


def test_unreviewed_audit_output_has_no_review_columns():
    assert "is_reviewed" not in load_dataset_from_frames(make_audited_table()).row_metadata


@pytest.mark.parametrize(
    ("labels", "typed_text"),
    [
        (("no", "yes"), "yes"),
        (("no", "yes"), " YES "),
        ((0, 1), "1.0"),
        ((False, True), "TRUE"),
        (("007", "008"), "8"),
    ],
)
def test_reviewed_label_replaces_the_label_and_keeps_the_original(labels, typed_text):
    table = make_audited_table(100, 0, *labels)
    table.loc[0, "reviewed_label"] = typed_text
    row_metadata = load_dataset_from_frames(table).row_metadata
    assert row_metadata.loc[0, ["original_label", "label"]].tolist() == list(labels)
    assert row_metadata.index[row_metadata["is_reviewed"]].tolist() == [0]


def test_reviewed_label_labels_an_unlabelled_row():
    table = make_audited_table()
    table.loc[3, ["answer", "reviewed_label"]] = [None, "no"]
    assert load_dataset_from_frames(table).row_metadata.loc[3, "label"] == "no"


def test_only_a_flagged_row_with_the_suggested_label_counts_as_overwritten():
    table = make_audited_table()
    table.loc[[0, 2], ["suggested_label", "mislabelled"]] = ["yes", True]
    table.loc[2, "answer"] = "yes"
    row_metadata = load_dataset_from_frames(table).row_metadata
    assert row_metadata.query("is_reviewed and is_overwritten").index.tolist() == [2]


def test_reviews_apply_in_test_data_although_data_has_none():
    test_table = make_audited_table(40, seed=1)
    test_table.loc[0, "reviewed_label"] = "yes"
    dataset = load_dataset_from_frames(make_mixed_table(100), test_table)
    assert dataset.row_metadata.index[dataset.is_corrected].tolist() == [100]


def test_reviewed_label_that_is_no_class_is_rejected_with_its_line():
    table = make_audited_table()
    table.loc[5, "reviewed_label"] = "yse"
    with pytest.raises(InputError, match=r"reviewed_label in line 7 of data .*'yes'.*got 'yse'"):
        load_dataset_from_frames(table)
