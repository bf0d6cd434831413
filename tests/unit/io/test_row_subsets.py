"""Copying a subset of the rows of the user's files."""

import pandas as pd
import pyarrow as pa
import pytest
from openpyxl import load_workbook
from pyarrow import parquet

from isel_mlflow.cli.input_tables import write_input_rows
from isel_mlflow.config import TableConfig
from tests.support.table_files import save_percent_workbook


def copy_rows(output_path, *selections):
    locations = [(str(path), row_numbers) for path, row_numbers in selections]
    return write_input_rows(locations, TableConfig(), output_path)


def test_delimited_rows_are_copied_verbatim_in_file_order(tmp_path):
    source_path, output_path = tmp_path / "data.csv", tmp_path / "output.csv"
    source_path.write_bytes(b'id;n;y\r\n007;57;"a\r\nb"\r\n\r\n8;;b\r\n-A0; 1,50 ;a')
    copy_rows(output_path, (source_path, [2, 0]))
    assert output_path.read_bytes() == b'id;n;y\r\n007;57;"a\r\nb"\r\n-A0; 1,50 ;a\r\n'


def test_second_file_gets_the_columns_and_decimal_mark_of_the_first(tmp_path):
    first_path, second_path = tmp_path / "data.csv", tmp_path / "validation.csv"
    first_path.write_text("id;n;y\n007;0,5;a\n8;1,5;b")
    second_path.write_text("y,extra,n\na,x,2.25\n=f(),x,3.50\n")
    output_path = tmp_path / "output.csv"
    escaped_count = copy_rows(output_path, (first_path, [1]), (second_path, [1]))
    assert output_path.read_text() == "id;n;y\n8;1,5;b\n;3,50;'=f()\n"
    assert escaped_count == 1


def test_worksheet_rows_keep_their_types_and_percent_formats(tmp_path):
    source_path, output_path = tmp_path / "data.xlsx", tmp_path / "output.xlsx"
    save_percent_workbook(pd.DataFrame({"rate": [0.089, 0.5], "y": ["007", "b"]}), source_path)
    copy_rows(output_path, (source_path, [1]), (source_path, [0]))
    worksheet = load_workbook(output_path).active
    assert list(worksheet.values) == [("rate", "y"), (0.5, "b"), (0.089, "007")]
    assert [cell.number_format for cell in worksheet["A"][1:]] == ["0.00%", "0.00%"]


def test_json_lines_are_copied_verbatim(tmp_path):
    source_path, output_path = tmp_path / "data.jsonl", tmp_path / "output.jsonl"
    source_path.write_text('{"n": 1.50, "y": "a"}\n\n{"y": "b"}\n{"n": 57, "y": "a"}')
    copy_rows(output_path, (source_path, [1, 2]))
    assert output_path.read_text() == '{"y": "b"}\n{"n": 57, "y": "a"}\n'


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl"])
def test_integers_beside_missing_values_stay_integers(tmp_path, suffix):
    source_path, output_path = tmp_path / f"data{suffix}", tmp_path / "output.csv"
    if suffix == ".parquet":
        parquet.write_table(pa.table({"n": [2**60 + 1, None], "y": ["a", "b"]}), source_path)
    else:
        source_path.write_text(f'{{"n": {2**60 + 1}, "y": "a"}}\n{{"y": "b"}}\n')
    copy_rows(output_path, (source_path, [0, 1]))
    assert output_path.read_text() == f"n,y\n{2**60 + 1},a\n,b\n"


def test_parquet_keeps_its_types_when_the_second_file_is_text(tmp_path):
    first_path, second_path = tmp_path / "data.parquet", tmp_path / "validation.csv"
    pd.DataFrame({"id": [1, 2], "n": [57, 58], "y": [True, False]}).to_parquet(first_path)
    second_path.write_text("n,y\n3,TRUE\n,false\n")
    output_path = tmp_path / "output.parquet"
    copy_rows(output_path, (first_path, [0]), (second_path, [0, 1]))
    result = parquet.read_table(output_path)
    expected = {"id": [1, None, None], "n": [57, 3, None], "y": [True, True, False]}
    assert result.to_pydict() == expected
    assert result["id"].type == pa.int64()
