"""Reads Excel and OpenDocument workbooks, and writes ``.xlsx`` workbooks."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd
lazy from openpyxl import Workbook
lazy from openpyxl.cell import WriteOnlyCell
lazy from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
lazy from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from isel_mlflow.exceptions import InputError
from isel_mlflow.io.compression import get_format_suffix
from isel_mlflow.io.formats.percent_cells import PERCENT_CELL_FINDERS
from isel_mlflow.io.header_detection import HeaderOptions
from isel_mlflow.io.table import Table
from isel_mlflow.io.table_detection import extract_table
from isel_mlflow.schema.hints import FormatHints
from isel_mlflow.schema.limits import check_size
from isel_mlflow.schema.percentages import format_percent_number

WRITABLE_SUFFIXES = (".xlsx",)
SUFFIXES = (*WRITABLE_SUFFIXES, ".xlsm", ".xlsb", ".xls", ".ods")
AMBIGUOUS_DECIMAL_PATTERN = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
MAX_EXACT_INTEGER = 10**15 - 1  # a spreadsheet rounds a longer id to 15 digits
MAX_WORKSHEET_ROWS = 1_048_576
FORMAT_DECIMALS_PATTERN = re.compile(r"\.(0+)")


@dataclass(frozen=True)
class PercentCell:
    """A number that is displayed as a percentage, by a `format_code` such as ``0.00%``."""

    fraction: float
    format_code: str


def can_keep_worksheet(source_path: Path, output_path: Path) -> bool:
    """Return True if both paths are workbooks, so that typed cells can be copied."""
    is_workbook = get_format_suffix(source_path) in SUFFIXES
    return is_workbook and get_format_suffix(output_path) in WRITABLE_SUFFIXES


def _mark_percent_cells(path: Path, title: str, rows: list[list[Any]]) -> None:
    find_percent_cells = PERCENT_CELL_FINDERS.get(path.suffix.lower())
    if find_percent_cells is None:
        return
    for row_index, column_index, format_code in find_percent_cells(path, title):
        if row_index < len(rows) and column_index < len(rows[row_index]):
            value = rows[row_index][column_index]
            if type(value) in (int, float):
                rows[row_index][column_index] = PercentCell(value, format_code)


def load_largest_worksheet(path: Path) -> tuple[str, list[list[Any]]]:
    """Return the title and the typed rows of the largest visible worksheet.

    The first worksheet is often a cover page, and hidden ones are often lookup lists.
    """
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(bytes=sum(member.file_size for member in archive.infolist()))
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            worksheets = [
                workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
                for metadata in workbook.sheets_metadata
                if metadata.visible == SheetVisibleEnum.Visible
                and metadata.typ == SheetTypeEnum.WorkSheet
            ]
    except CalamineError as error:
        raise ValueError(error) from None
    if not worksheets:
        raise ValueError("the workbook has no visible worksheet")
    largest = max(worksheets, key=lambda worksheet: worksheet.height * worksheet.width)
    check_size(cells=largest.height * largest.width)
    rows = largest.to_python(skip_empty_area=False)
    _mark_percent_cells(path, largest.name, rows)
    return largest.name, rows


def _disambiguate_decimal_point(text: str) -> str:
    """Add a fourth decimal, which prevents the point from being parsed as a thousands separator."""
    return text + "0" if AMBIGUOUS_DECIMAL_PATTERN.fullmatch(text) else text


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return _disambiguate_decimal_point(str(value).removesuffix(".0"))
    if isinstance(value, PercentCell):
        decimals = FORMAT_DECIMALS_PATTERN.search(value.format_code)
        number = format_percent_number(value.fraction, len(decimals[1]) if decimals else 0)
        return _disambiguate_decimal_point(number) + "%"
    return str(value)


def read_workbook(path: Path, skip_rows: int, options: HeaderOptions) -> Iterator[Table]:
    """Yield the data rows of the largest worksheet as strings, as for a delimited file."""
    _, rows = load_largest_worksheet(path)
    percent_indices = {
        index for row in rows for index, value in enumerate(row) if isinstance(value, PercentCell)
    }
    has_number_formats = path.suffix.lower() in PERCENT_CELL_FINDERS
    numbered_rows = islice(enumerate(rows, 1), skip_rows, None)
    records = ((line_number, list(map(_format_cell, row))) for line_number, row in numbered_rows)
    for chunk in extract_table(records, options):
        percent_columns = set(chunk.cells.columns[list(percent_indices)])
        hints = FormatHints(percent_columns=percent_columns if has_number_formats else None)
        yield replace(chunk, hints=hints)


def _create_cell(worksheet: Any, value: Any) -> Any:
    if isinstance(value, PercentCell):
        cell = WriteOnlyCell(worksheet, value.fraction)
        cell.number_format = value.format_code
        return cell
    if isinstance(value, Integral) and abs(int(value)) > MAX_EXACT_INTEGER:
        value = str(value)
    if not pd.api.types.is_scalar(value) or getattr(value, "tzinfo", None):
        value = str(value)
    if pd.isna(value) or value == "":
        return None
    if not isinstance(value, str):
        return value
    cell = WriteOnlyCell(worksheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
    cell.data_type = "s"  # otherwise a string that starts with = becomes a formula
    return cell


def write_worksheet(
    rows: Iterable[Iterable[Any]], output_path: Path, title: str | None = None
) -> None:
    """Write a workbook with one worksheet, in which no string is a formula."""
    workbook = Workbook(write_only=True)
    worksheet = workbook.create_sheet(title)
    for row_number, row in enumerate(rows, 1):
        if row_number > MAX_WORKSHEET_ROWS:
            raise InputError(
                f"A worksheet is limited to {MAX_WORKSHEET_ROWS:,} rows. Write .csv or .parquet."
            )
        worksheet.append([_create_cell(worksheet, value) for value in row])
    workbook.save(output_path)


def write_workbook(chunks: Iterator[pd.DataFrame], output_path: Path) -> None:
    """Write the header and the rows of all chunks to one worksheet."""
    first_chunk = next(chunks)
    arrays = (chunk.astype(object).to_numpy() for chunk in chain([first_chunk], chunks))
    write_worksheet(chain([first_chunk.columns], chain.from_iterable(arrays)), output_path)
