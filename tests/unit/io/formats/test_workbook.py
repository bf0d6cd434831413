"""Percentages in workbooks."""

import zipfile

import pandas as pd
import pytest

from isel_mlflow.cli.input_tables import read_scoring_chunks
from isel_mlflow.config import TableConfig
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.formats.percent_cells import PERCENT_CELL_FINDERS
from isel_mlflow.io.reading import read_table
from isel_mlflow.schema.features import create_feature
from isel_mlflow.schema.parsing import apply_schema
from tests.support.table_files import save_percent_workbook

FRAME = pd.DataFrame({"rate": [0.089, 1, -0.07, 0.08125], "y": list("abab")})
FORMAT_2_FEATURE = create_feature("rate", "numeric")
ODS_CONTENT = """<office:document-content
xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0">
<office:body><office:spreadsheet><table:table table:name="data">
<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>
<table:table-row table:number-rows-repeated="2">
<table:table-cell table:number-columns-repeated="2" office:value-type="float" office:value="0.5"/>
<table:table-cell office:value-type="percentage" office:value="0.089"><text:p>8,90 %</text:p>
</table:table-cell></table:table-row>
</table:table></office:spreadsheet></office:body></office:document-content>"""


def parse_rates(path, feature):
    (cells,) = read_scoring_chunks(str(path), TableConfig(), [feature])
    return apply_schema(cells, [feature])["rate"].tolist()


@pytest.mark.parametrize(
    ("number_format", "expected"),
    [
        ("0.00%", ["8.90%", "100.00%", "-7.00%", "8.1250%"]),
        ("0%;[Red]-0%", ["8.9%", "100%", "-7%", "8.1250%"]),
        ('0.0"%"', ["0.089", "1", "-0.07", "0.08125"]),
    ],
)
def test_percent_format_scales_the_number_without_rounding(tmp_path, number_format, expected):
    path = tmp_path / "table.xlsx"
    save_percent_workbook(FRAME, path, number_format)
    assert read_table(path, TableConfig()).cells["rate"].tolist() == expected


def test_opendocument_percentages_are_scaled(tmp_path):
    path = tmp_path / "table.ods"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", ODS_CONTENT.replace(">\n<", "><"))
    cells = read_table(path, TableConfig()).cells
    assert cells.to_numpy().tolist() == [["0.5", "0.5", "8.90%"]] * 2


@pytest.mark.parametrize(
    ("feature", "expected"),
    [
        (FORMAT_2_FEATURE, FRAME["rate"].tolist()),
        (FORMAT_2_FEATURE | {"unit": "%"}, [8.9, 100, -7, 8.125]),
        (FORMAT_2_FEATURE | {"unit": "%", "percent_cells": True}, [8.9, 100, -7, 8.125]),
    ],
    ids=["format 2 workbook", "format 2 CSV", "current"],
)
def test_model_gets_percentages_on_the_scale_of_its_training_rows(tmp_path, feature, expected):
    path = tmp_path / "table.xlsx"
    save_percent_workbook(FRAME, path)
    assert parse_rates(path, feature) == expected


def test_percentages_for_a_feature_of_plain_numbers_raise(tmp_path):
    path = tmp_path / "table.xlsx"
    save_percent_workbook(FRAME, path)
    with pytest.raises(ValueError, match=r"8\.90%"):
        parse_rates(path, FORMAT_2_FEATURE | {"percent_cells": False})


def test_percent_feature_raises_if_number_formats_are_unreadable(tmp_path, monkeypatch):
    path = tmp_path / "table.xlsx"
    save_percent_workbook(FRAME, path)
    monkeypatch.delitem(PERCENT_CELL_FINDERS, ".xlsx")  # as for .xls, which openpyxl cannot write
    with pytest.raises(InputError, match="number formats"):
        parse_rates(path, FORMAT_2_FEATURE | {"unit": "%"})
