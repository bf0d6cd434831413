"""Every combination of cell format and file format parses to the same values."""

import json

import pandas as pd
import pytest

from isel_mlflow.config import TableConfig
from isel_mlflow.datasets.builder import build_dataset
from isel_mlflow.io.reading import read_table
from isel_mlflow.schema.inference import infer_schema
from isel_mlflow.schema.parsing import apply_schema
from tests.support.formatted_cells import (
    EXPECTED_KINDS,
    format_values,
    generate_values,
    get_feature_kinds,
)


def quote_cells(table, quote_character):
    return table.map(lambda cell: quote_character + cell + quote_character).to_numpy()


def write_padded_csv(table, path):
    lines = [", ".join(row) for row in [table.columns, *quote_cells(table, '"')]]
    path.write_text("\n".join(lines) + "\n", "utf-8")


def write_arff(table, path):
    header = ["@relation generated", *(f"@attribute {name} string" for name in table), "@data"]
    data_lines = [",".join(row) for row in quote_cells(table, "'")]
    path.write_text("\n".join(header + data_lines), "utf-8")


WRITERS = {
    "commas.csv": lambda table, path: table.to_csv(path, index=False),
    "semicolons.csv.gz": lambda table, path: table.to_csv(path, index=False, sep=";"),
    "tabs.txt": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "padded.csv": write_padded_csv,
    "workbook.xlsx": lambda table, path: table.to_excel(path, index=False),
    "columns.parquet": lambda table, path: table.to_parquet(path),
    "lines.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "weka.arff": write_arff,
}
CASES = [(file_name, decimal_mark) for decimal_mark in (".", ",", ".") for file_name in WRITERS]


def assert_values_equal(actual, expected):
    pd.testing.assert_frame_equal(actual.astype(object), expected.astype(object), check_exact=False)


@pytest.mark.parametrize(
    ("seed", "file_name", "decimal_mark"), [(seed, *case) for seed, case in enumerate(CASES)]
)
def test_file_and_frame_parse_to_the_original_values(tmp_path, seed, file_name, decimal_mark):
    values, y = generate_values(seed)
    cells = format_values(values, seed, decimal_mark)
    path = tmp_path / file_name
    WRITERS[file_name](cells.assign(answer=y), path)
    config = TableConfig(text=("note",))
    dataset = build_dataset("table", read_table(path, config), None, config, seed)
    frame_schema = infer_schema(cells.loc[dataset.get_row_ids("train")], text_features=["note"])

    assert_values_equal(dataset.X, values)
    typed_values = values.assign(joined=pd.to_datetime(values["joined"], unit="D"))
    for schema in (dataset.features, frame_schema):
        stored_schema = json.loads(json.dumps(schema))
        assert get_feature_kinds(stored_schema) == EXPECTED_KINDS
        assert_values_equal(apply_schema(cells, stored_schema), values)
        assert_values_equal(apply_schema(typed_values, stored_schema), values)
