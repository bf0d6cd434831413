"""Typos and aliases in categorical features."""

import pandas as pd
import pytest

from isel_mlflow.reporting.data_notes import format_data_notes
from isel_mlflow.schema.parsing import apply_schema
from tests.support.table_files import CSV_TEXT, ROW_COUNT, TABLE, save_and_load


@pytest.mark.parametrize(
    ("content", "expected_note"),
    [
        (CSV_TEXT.replace("north", "North", 1), "'North'"),
        (CSV_TEXT.replace(",3,", ",three,"), "['three'] stand among its numbers"),
    ],
    ids=["case variant", "word in a numeric column"],
)
def test_possible_typos_appear_in_the_data_notes(tmp_path, content, expected_note):
    assert expected_note in " ".join(format_data_notes(save_and_load(tmp_path, content)))


@pytest.mark.parametrize("check_mark", ["1", "x", "TRUE", "yes"])
@pytest.mark.parametrize("served_values", [[True, False], ["TRUE", "FALSE"], [1.0, 0.0]])
def test_checkbox_served_as_booleans_equals_its_training_cells(tmp_path, check_mark, served_values):
    table = TABLE.assign(income=[check_mark, ""] * (ROW_COUNT // 2))
    dataset = save_and_load(tmp_path, table)
    served = apply_schema(table[:2].assign(income=served_values), dataset.features)
    pd.testing.assert_series_equal(served["income"], dataset.X["income"][:2])
