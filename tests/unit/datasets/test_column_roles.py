"""Columns that are no features: the output of our commands, identifiers and weights."""

import numpy as np
import pytest

from isel_mlflow.exceptions import InputError
from isel_mlflow.reporting.data_notes import format_data_notes
from tests.support.datasets import make_mixed_table
from tests.support.tables import load_dataset_from_frames

TABLE = make_mixed_table(100)
FEATURES = ["income", "debt", "visits", "town"]
SCORES = np.random.default_rng(0).random(100)
AUDIT_OUTPUT = {"label_quality": SCORES, "suggested_label": TABLE["answer"], "mislabelled": False}
PROBABILITIES = {"probability_no": SCORES, "probability_yes": 1 - SCORES}
PREDICT_OUTPUT = {"prediction": TABLE["answer"], **PROBABILITIES}
IDS = [f"c{row_id}" for row_id in TABLE.index]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (AUDIT_OUTPUT, {}),
        (AUDIT_OUTPUT | {"reviewed_label": ""}, {}),
        ({"suggested_label": TABLE["answer"]}, {}),
        (PREDICT_OUTPUT, {}),
        (PREDICT_OUTPUT | AUDIT_OUTPUT, {}),
        (PROBABILITIES, {"target": "answer"}),
        ({"prediction": TABLE["answer"]}, {"target": "answer"}),
        ({"weight": SCORES}, {"sample_weight": "weight"}),
    ],
    ids=lambda value: ",".join(value),
)
def test_appended_columns_are_neither_features_nor_the_default_target(columns, options):
    dataset = load_dataset_from_frames(TABLE.assign(**columns), **options)
    assert dataset.target == "answer"
    assert list(dataset.X) == FEATURES


def test_features_with_similar_names_stay():
    table = TABLE.assign(probability_rain=SCORES, prediction=SCORES, row=TABLE.index % 9)
    dataset = load_dataset_from_frames(table.iloc[:, ::-1], target="answer")
    assert set(dataset.X) == {*FEATURES, "probability_rain", "prediction", "row"}


def test_row_numbers_of_concatenated_selections_are_no_feature():
    table = TABLE.set_axis(7 * (TABLE.index % 70)).rename_axis("row").reset_index()
    assert list(load_dataset_from_frames(table).X) == FEATURES


@pytest.mark.parametrize(
    ("ids", "options"),
    [
        (IDS, {"ignore": "id"}),
        (IDS, {"ignore": "id", "id": "id"}),
        ([f"{name}@example.com" for name in IDS], {}),
    ],
    ids=["ignored", "declared and ignored", "e-mail addresses"],
)
def test_id_that_is_reported_as_ignored_does_not_name_the_rows(ids, options):
    dataset = load_dataset_from_frames(TABLE.assign(id=ids), target="answer", **options)
    assert "id" not in dataset.row_metadata


@pytest.mark.parametrize("name", ["id", "ticket"])
def test_stored_identifier_is_reported_as_stored_and_not_as_ignored(name):
    dataset = load_dataset_from_frames(TABLE.assign(**{name: IDS}), target="answer")
    text = " ".join(format_data_notes(dataset))
    assert f"{name!r} names the rows, so it is stored" in text
    assert "ignored" not in text.casefold()


def test_rows_of_a_table_without_weights_have_the_mean_weight():
    table, validation_table = TABLE.assign(weight=[1, 3] * 50), make_mixed_table(30, seed=1)
    dataset = load_dataset_from_frames(table, None, validation_table, sample_weight="weight")
    assert dataset.row_metadata["weight"].tolist() == [1, 3] * 50 + [2] * 30


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ([1, -2] * 50, {}, "line 3 of data has -2"),
        ([None, 1] * 50, {}, "line 2 of data has no value"),
        (["high", "low"] * 50, {}, "must be a column of numbers"),
        (0, {}, "is 0 in all"),
        (1, {"numeric": "weight"}, "cannot also be a feature"),
        (1, {"target": "weight"}, "is the target"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_weights_are_rejected(weights, options, message):
    with pytest.raises(InputError, match=message):
        load_dataset_from_frames(TABLE.assign(weight=weights), sample_weight="weight", **options)
