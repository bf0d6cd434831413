"""Parsing and validation of the target column."""

import pytest

from isel_mlflow.config import TableConfig
from isel_mlflow.datasets.builder import build_dataset
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.table import Table
from tests.support.datasets import make_mixed_table
from tests.support.table_files import CSV_TEXT, ROW_COUNT, TABLE, get_labels, save_and_load


@pytest.mark.parametrize(
    "classes", [["007", "7"], ["None", "some"], ["t", "f"], [1, 2], [True, False], ["+", "-"]]
)
def test_labels_round_trip_through_csv(tmp_path, classes):
    labels = classes * (ROW_COUNT // 2)
    assert get_labels(save_and_load(tmp_path, TABLE.assign(answer=labels))) == labels


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param(CSV_TEXT + "1,2,3,north,Yes\n", "letter case", id="case variant"),
        pytest.param(CSV_TEXT + "1,2,3,north,yes.\n", "'yes' and 'yes.'", id="trailing dot"),
        pytest.param(TABLE.assign(answer="yes"), "only one class", id="one class"),
        pytest.param(TABLE.assign(answer=TABLE["income"]), "continuous", id="continuous"),
        pytest.param(TABLE.assign(answer=TABLE.index.map("a{}".format)), "identifier", id="unique"),
    ],
)
def test_invalid_target_raises(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        save_and_load(tmp_path, content)


@pytest.mark.parametrize(
    ("label_mapping", "message"),
    [
        ({"yes": "yes.", "no": "no."}, "'yes' and 'yes.'|'no' and 'no.'"),
        ({"yes": 1, "no": 0}, r"\['0', '1'\].*\['no', 'yes'\]"),
        ({"yes": "y", "no": "no"}, r"\['y'\].*\['yes'\]"),
    ],
)
def test_different_label_spelling_in_the_test_table_raises(label_mapping, message):
    test_rows = make_mixed_table(40, seed=1)
    test_rows["answer"] = test_rows["answer"].map(label_mapping)
    with pytest.raises(InputError, match=message):
        build_dataset("table", Table(TABLE), Table(test_rows), TableConfig(), seed=0)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["\uff59\uff45\uff53", "no", "yes", "no\u200b"], ["yes", "no", "yes", "no"]),
        (["\uff11", "0", "1", "0"], [1, 0, 1, 0]),
        (["\uff21", "\uff22", "m²", "m2"], ["\uff21", "\uff22", "m²", "m2"]),
    ],
    ids=["letters", "digits", "only spelling"],
)
def test_width_variants_of_a_label_are_one_class(tmp_path, labels, expected):
    dataset = save_and_load(tmp_path, TABLE.assign(answer=labels * (ROW_COUNT // len(labels))))
    assert get_labels(dataset)[: len(labels)] == expected
