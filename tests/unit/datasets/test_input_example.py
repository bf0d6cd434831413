"""The input example of a logged model discloses no real row."""

import pytest

from isel_mlflow.datasets.input_example import generate_input_example
from isel_mlflow.schema.parsing import apply_schema
from tests.support.datasets import make_mixed_table
from tests.support.tables import load_dataset_from_frames, make_categorical_table


@pytest.mark.parametrize(
    "table",
    [make_mixed_table(), make_categorical_table(300, 4).map("v{}".format)],
    ids=["mixed", "categorical"],
)
def test_input_example_matches_no_row_of_the_dataset(table):
    dataset = load_dataset_from_frames(table)
    input_example = apply_schema(generate_input_example(dataset), dataset.features)
    assert not input_example.empty
    assert input_example.merge(dataset.X).empty
