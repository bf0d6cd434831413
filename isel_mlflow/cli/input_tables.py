"""Reads the tables that the options name.

A location is a path or a ``runs:/`` URI. None stands for scikit-learn's digits.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
lazy from sklearn.datasets import load_digits

from isel_mlflow.config import TableConfig
from isel_mlflow.datasets.builder import build_dataset
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.exceptions import InputError
from isel_mlflow.io import reading
from isel_mlflow.io.compression import strip_compression_suffix
from isel_mlflow.io.row_subsets import RowSubset, write_row_subsets
from isel_mlflow.io.table import Table
from isel_mlflow.schema.cells import parse_user_feature
from isel_mlflow.schema.features import get_used_features
from isel_mlflow.schema.number_formats import adapt_decimal_mark
from isel_mlflow.schema.parsing import FeatureSchema
from isel_mlflow.schema.percentages import restore_stored_fractions
from isel_mlflow.tracking.runs import download_artifact

DEFAULT_TABLE_NAME = "digits"
TABLE_OPTIONS = ("data", "test_data", "validation_data")


def split_locations(text: str) -> list[str]:
    """Split a comma-separated list of locations, unless `text` is itself an existing path."""
    # Unlike Path.exists, os.path.exists returns False for a name that is too long.
    if os.path.exists(text):
        return [text]
    return text.split(",")


def make_paths_absolute(raw_options: Mapping[str, str]) -> dict[str, str]:
    """Return `raw_options` with table paths that are valid in any working directory."""
    absolute_paths = {
        name: ",".join(map(_make_absolute, split_locations(raw_options[name])))
        for name in TABLE_OPTIONS
        if name in raw_options
    }
    return {**raw_options, **absolute_paths}


def _make_absolute(location: str) -> str:
    return str(Path(location).absolute()) if os.path.exists(location) else location


@contextmanager
def open_location(location: str) -> Iterator[Path]:
    """Yield a local path for `location`, downloading an artifact to a temporary directory."""
    if not location.startswith("runs:/"):
        yield Path(location).expanduser()
        return
    with TemporaryDirectory() as temporary_directory:
        yield download_artifact(location, Path(temporary_directory))


def read_table(
    location: str | None, config: TableConfig, expected_columns: Collection[str] = ()
) -> tuple[str, Table]:
    """Return a table's short name and its cells. `expected_columns` help to locate the header."""
    if location is None:
        return DEFAULT_TABLE_NAME, Table(load_digits(as_frame=True).frame)
    with open_location(location) as path:
        table = reading.read_table(path, config, expected_columns)
        return strip_compression_suffix(path).stem, table


def write_input_rows(
    selections: Sequence[tuple[str | None, Collection[int]]], config: TableConfig, output_path: Path
) -> int:
    """Copy the rows of each (location, row numbers) pair; return the number of escaped cells."""
    subsets: list[RowSubset] = []
    with ExitStack() as stack:
        for location, row_numbers in selections:
            if location is None:
                path, (_, table) = Path(DEFAULT_TABLE_NAME), read_table(None, config)
            else:
                path = stack.enter_context(open_location(location))
                expected_columns = list(subsets[0].table.cells) if subsets else []
                table = reading.read_table(path, config, expected_columns)
            subsets.append(RowSubset(table, path, config.encoding, row_numbers))
        return write_row_subsets(subsets, output_path)


def _check_percent_signs(
    path: Path, cells: pd.DataFrame, features: Sequence[FeatureSchema]
) -> None:
    """Raise InputError if a workbook without readable number formats has a percentage feature."""
    for feature in get_used_features(features):
        name = feature["name"]
        is_percentage = feature.get("unit") == "%" and name in cells
        if is_percentage and pd.to_numeric(cells[name], errors="coerce").notna().any():
            raise InputError(
                f"{path.name}: the feature {name!r} is in %, but the number formats of a "
                f"{path.suffix} file cannot be read, so 0.089 could be 8.9%. Save it as .xlsx."
            )


def read_scoring_chunks(
    location: str, config: TableConfig, features: Sequence[FeatureSchema]
) -> Iterator[pd.DataFrame]:
    """Yield the rows for a model to score, in bounded memory, indexed by row number.

    If the file's decimal mark differs from the training file's, its numbers are yielded parsed.
    """
    expected_columns = [feature["name"] for feature in get_used_features(features)]
    decimal_mark = reading.DECIMAL_MARKS.get(config.decimal)
    adapted_features: dict[str, FeatureSchema] = {}
    with open_location(location) as path:
        for chunk in reading.read_table_chunks(path, config, expected_columns):
            cells = chunk.cells
            if chunk.hints.percent_columns is None:
                _check_percent_signs(path, cells, features)
            else:
                cells = restore_stored_fractions(cells, chunk.hints.percent_columns, features)
            if not adapted_features:
                adapted_features = adapt_decimal_mark(cells, features, decimal_mark)
            for name, feature in adapted_features.items():
                cells[name] = parse_user_feature(cells[name], feature)
            yield cells


def read_optional_table(location: str | None, config: TableConfig, table: Table) -> Table | None:
    """Read `test_data` or `validation_data`, which has the columns of `table`, if it is given."""
    if not location:
        return None
    return read_table(location, config, expected_columns=list(table.cells))[1]


def load_dataset(config: TableConfig, seed: int, for_pipeline: bool = False) -> Dataset:
    """Read `data` and any `test_data` and `validation_data`, and split them with `seed`."""
    name, table = read_table(config.data, config)
    test_table = read_optional_table(config.test_data, config, table)
    validation_table = read_optional_table(config.validation_data, config, table)
    return build_dataset(name, table, test_table, config, seed, validation_table, for_pipeline)
