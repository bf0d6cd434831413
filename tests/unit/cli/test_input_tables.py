"""Resolving and reading the tables that the options name."""

from isel_mlflow.cli.input_tables import make_paths_absolute, read_scoring_chunks, split_locations
from isel_mlflow.config import TableConfig
from isel_mlflow.datasets.builder import build_dataset
from isel_mlflow.io.reading import read_table
from isel_mlflow.io.table import Table
from isel_mlflow.schema.parsing import apply_schema
from tests.support.datasets import make_mixed_table
from tests.support.table_files import TABLE


def test_location_list_may_exceed_the_maximum_file_name_length():
    locations = [f"a table with a long name {index}.csv" for index in range(13)]
    raw_options = {"data": ",".join(locations)}
    assert split_locations(raw_options["data"]) == locations
    assert make_paths_absolute(raw_options) == raw_options


def test_test_and_scoring_files_may_use_another_decimal_mark(tmp_path):
    expected = make_mixed_table(40, seed=1)
    expected["visits"] += 1000
    grouped_visits = [f"{visits:,}".replace(",", ".") for visits in expected["visits"]]
    path, config = tmp_path / "test.csv", TableConfig()
    expected.assign(visits=grouped_visits).to_csv(path, index=False, sep=";", decimal=",")

    dataset = build_dataset("table", Table(TABLE), read_table(path, config), config, seed=0)
    X_test, _ = dataset.get_split("test")
    (scoring_chunk,) = read_scoring_chunks(str(path), config, dataset.features)
    for X in (X_test, apply_schema(scoring_chunk, dataset.features)):
        assert X["income"].tolist() == expected["income"].tolist()
        assert X["visits"].tolist() == expected["visits"].tolist()
