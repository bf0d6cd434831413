"""Copying the user's file with added columns."""

import gzip

import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook

from isel_mlflow.config import TableConfig
from isel_mlflow.io.appending import write_with_added_columns
from isel_mlflow.io.reading import read_table
from isel_mlflow.io.writing import write_table_chunks

ADDED_COLUMNS = pd.DataFrame({"quality": [0.5, 1.0], "label": ["=f()", "a;b"]}, index=[0, 2])


def append_columns(source_path, output_path, excluded_rows=(), **options):
    table = read_table(source_path, TableConfig(**options))
    write_with_added_columns(table, source_path, ADDED_COLUMNS, output_path, excluded_rows)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            '\ufeffTitle\r\n\r\nn; y\r\n 007,5 ;"a"\r\n2,5;\r\n3;"b\r\nc"',
            "\ufeffTitle\r\n\r\nn; y;quality;label\r\n"
            ' 007,5 ;"a";0,5;\'=f()\r\n2,5;;;\r\n3;"b\r\nc";1,0;"a;b"',
        ),
        ("1,a\n2,b\n3,a\n", "column1,column2,quality,label\n1,a,0.5,'=f()\n2,b,,\n3,a,1.0,a;b\n"),
        (
            "n y\n1  a\n2  b\n3  a\n",
            "n y quality label\n1  a 0.5 '=f()\n2  b NA NA\n3  a 1.0 a;b\n",
        ),
        (
            "n,y\nr1,1,a\nr2,2,b\nr3,3,a\n",
            "n,y,quality,label\nr1,1,a,0.5,'=f()\nr2,2,b,,\nr3,3,a,1.0,a;b\n",
        ),
        (
            "n,y\n1,a,\n2,b,,\n3,a,\n",
            "n,y,,quality,label\n1,a,,0.5,'=f()\n2,b,,,\n3,a,,1.0,a;b\n",
        ),
    ],
    ids=["Excel export", "no header", "spaces", "row labels", "trailing separators"],
)
def test_delimited_text_is_preserved_when_overwritten(tmp_path, content, expected):
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode())
    append_columns(path, path)
    assert path.read_bytes().decode() == expected


def test_preserves_encoding_and_skipped_rows_and_omits_excluded_rows(tmp_path):
    source_path, output_path = tmp_path / "table.csv", tmp_path / "new" / "output.csv.gz"
    source_path.write_bytes("größe,x\nn,y\n1,é\n2,b\n3,a\n".encode("cp1252"))
    append_columns(source_path, output_path, excluded_rows=[2], encoding="cp1252", skip_rows=1)
    expected = "größe,x\nn,y,quality,label\n1,é,0.5,'=f()\n2,b,,\n"
    assert gzip.decompress(output_path.read_bytes()).decode("cp1252") == expected


def test_worksheet_keeps_cell_types_and_gets_no_formulas(tmp_path):
    source_path, output_path = tmp_path / "table.xlsx", tmp_path / "output.xlsx"
    workbook = Workbook()
    for row in [["Title"], ["n", "y"], [1.234, "007"], [2, "b"], [3, "a"]]:
        workbook.active.append(row)
    workbook.save(source_path)
    append_columns(source_path, output_path, excluded_rows=[1])
    worksheet = load_workbook(output_path).active
    assert list(worksheet.values) == [
        ("Title", None, None, None),
        ("n", "y", "quality", "label"),
        (1.234, "007", 0.5, "=f()"),
        (3, "a", 1, "a;b"),
    ]
    assert worksheet["D3"].data_type == "s"


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl", ".xlsx", ".tsv"])
def test_output_suffix_selects_another_format(tmp_path, suffix):
    source_path, output_path = tmp_path / "table.csv", tmp_path / f"output{suffix}"
    source_path.write_text("n,y\n007,a\n2,b\n3,a\n")
    append_columns(source_path, output_path)
    cells = read_table(output_path, TableConfig()).cells
    assert list(cells) == ["n", "y", "quality", "label"]
    assert cells["n"].tolist() == ["007", "2", "3"]
    assert float(cells["quality"][0]) == 0.5


AUDITED_TEXT = (
    'label_quality,n,reviewed_label,y\n0.1,"0,07", b ,a\n0.2,2,,b\n'
    "label_quality,n,reviewed_label,y\n0.3,3,,a\n"
)
AUDIT_COLUMNS = pd.DataFrame(
    {"label_quality": [1, 2, 3], "mislabelled": False, "reviewed_label": [None, None, "b"]}
)


def test_existing_columns_are_replaced_in_place_and_reviews_are_kept(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(AUDITED_TEXT)
    write_with_added_columns(read_table(path, TableConfig()), path, AUDIT_COLUMNS, path)
    assert path.read_text().splitlines() == [
        "label_quality,n,reviewed_label,y,mislabelled",
        '1,"0,07", b ,a,False',
        "2,2,,b,False",
        "3,3,b,a,False",
    ]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_existing_columns_are_replaced_in_typed_formats(tmp_path, suffix):
    path = tmp_path / f"table{suffix}"
    cells = {"label_quality": 0.5, "reviewed_label": ["b", None, None], "y": ["a", "b", "a"]}
    write_table_chunks([pd.DataFrame(cells)], path)
    write_with_added_columns(read_table(path, TableConfig()), path, AUDIT_COLUMNS, path)
    result = read_table(path, TableConfig()).cells.astype("str").fillna("")
    assert result.to_numpy().tolist() == [
        ["1", "b", "a", "False"],
        ["2", "", "b", "False"],
        ["3", "b", "a", "False"],
    ]


def test_header_is_added_although_the_first_row_is_excluded(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("1,a\n2,b\n3,a\n")
    append_columns(path, path, excluded_rows=[0])
    assert path.read_text() == "column1,column2,quality,label\n2,b,,\n3,a,1.0,a;b\n"
