"""Finds the cells that a workbook displays as percentages; python-calamine omits the formats."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

lazy from openpyxl import load_workbook

type FormattedCell = tuple[int, int, str]  # the 0-based row and column index, and the format code

# The built-in formats 9 and 10 are 0% and 0.00%.
PERCENT_STYLE_PATTERN = re.compile(rb"""numFmtId=["'](9|10)["']|formatCode=[^>]*%""")
FORMAT_LITERAL_PATTERN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
DECIMALS_PATTERN = re.compile(r"[.,](\d+)")


def _has_percent_style(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        style_names = [name for name in archive.namelist() if name.endswith("styles.xml")]
        return any(PERCENT_STYLE_PATTERN.search(archive.read(name)) for name in style_names)


def _find_excel_percent_cells(path: Path, title: str) -> Iterator[FormattedCell]:
    if not _has_percent_style(path):  # openpyxl is much slower than python-calamine
        return
    with closing(load_workbook(path, read_only=True, data_only=True)) as workbook:
        worksheet = workbook[title]
        worksheet.reset_dimensions()  # some programs store a wrong size
        for row in worksheet.iter_rows():
            for cell in row:
                # A quoted percent sign, as in 0.0"%", does not scale the number.
                if "%" in FORMAT_LITERAL_PATTERN.sub("", cell.number_format or ""):
                    yield cell.row - 1, cell.column - 1, cell.number_format


def _find_ods_percent_columns(row: ElementTree.Element) -> Iterator[tuple[int, str]]:
    column_index = 0
    for cell in row:
        repeat_count = int(cell.get(f"{ODS_TABLE}number-columns-repeated", 1))
        if cell.get(ODS_VALUE_TYPE) == "percentage":
            decimals = DECIMALS_PATTERN.search("".join(cell.itertext()))
            format_code = f"0.{'0' * len(decimals[1])}%" if decimals else "0%"
            for index in range(column_index, column_index + repeat_count):
                yield index, format_code
        column_index += repeat_count


def _find_ods_percent_cells(path: Path, title: str) -> Iterator[FormattedCell]:
    row_index, is_requested_table = 0, False
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{ODS_TABLE}table":
                is_requested_table = element.get(f"{ODS_TABLE}name") == title
            elif event == "end" and element.tag == f"{ODS_TABLE}table-row":
                if is_requested_table:
                    repeat_count = int(element.get(f"{ODS_TABLE}number-rows-repeated", 1))
                    for column_index, format_code in _find_ods_percent_columns(element):
                        for index in range(row_index, row_index + repeat_count):
                            yield index, column_index, format_code
                    row_index += repeat_count
                element.clear()


PERCENT_CELL_FINDERS = {
    ".xlsx": _find_excel_percent_cells,
    ".xlsm": _find_excel_percent_cells,
    ".ods": _find_ods_percent_cells,
}
