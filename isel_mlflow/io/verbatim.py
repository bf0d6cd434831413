"""Reads and writes the records of a delimited file without changing their text."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from isel_mlflow.exceptions import InputError
from isel_mlflow.io.compression import create_text_file, get_format_suffix, open_binary, open_text
from isel_mlflow.io.formats.delimited import parse_records
from isel_mlflow.io.table import Dialect, Table
from isel_mlflow.io.writing import is_delimited_output, write_atomically
from isel_mlflow.schema.number_formats import infer_number_schemas
from isel_mlflow.schema.parsing import FeatureSchema

NUMBER_FORMAT_SAMPLE_ROWS = 1000


class RawRecord(NamedTuple):
    """The text of a record that starts at the 1-based `line_number`."""

    line_number: int
    content: str
    line_ending: str

    @classmethod
    def from_text(cls, line_number: int, text: str) -> RawRecord:
        """Separate the line ending from `text`."""
        content = text.rstrip("\r\n")
        return cls(line_number, content, text[len(content) :])

    @property
    def text(self) -> str:
        return self.content + self.line_ending

    def split_cells(self, separator: str) -> list[str]:
        """Return the cells with their quotes and padding."""
        if separator != " " and '"' not in self.content:  # faster than the pattern
            return self.content.split(separator)
        content = self.content.rstrip() if separator == " " else self.content
        delimiter = re.escape(separator)
        cell_pattern = rf' *+(?:"(?:[^"]|"")*+"|[^{delimiter}]*)'
        return re.findall(f"({cell_pattern}){delimiter}", content + separator)


def can_keep_dialect(dialect: Dialect, source_path: Path, output_path: Path) -> bool:
    """Return True unless the suffix of `output_path` specifies another format than the source's."""
    source_suffix, output_suffix = get_format_suffix(source_path), get_format_suffix(output_path)
    requests_tabs = output_suffix == ".tsv" and source_suffix != ".tsv"
    return is_delimited_output(output_path) and (dialect.separator == "\t" or not requests_tabs)


def read_raw_records(source_path: Path, dialect: Dialect) -> Iterator[RawRecord]:
    """Yield all records of the file, and each skipped line as a record."""
    consumed_lines: list[str] = []

    def track_lines(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            consumed_lines.append(line)
            yield line

    with open_text(source_path, dialect.encoding) as source:
        for line_number, line in enumerate(islice(source, dialect.skip_rows), 1):
            yield RawRecord.from_text(line_number, line)
        for line_number, _ in parse_records(track_lines(source), dialect):
            yield RawRecord.from_text(line_number, "".join(consumed_lines))
            consumed_lines.clear()


def write_raw_lines(
    lines: Iterable[str], source_path: Path, dialect: Dialect, output_path: Path
) -> None:
    """Write `lines` in the source's encoding, with a UTF-8 byte order mark only if it has one."""
    with open_binary(source_path) as stream:
        has_byte_order_mark = stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
    omits_mark = dialect.encoding == "utf-8-sig" and not has_byte_order_mark
    with (
        write_atomically(output_path) as temporary_path,
        create_text_file(temporary_path, "utf-8" if omits_mark else dialect.encoding) as output,
    ):
        output.writelines(lines)


def infer_number_columns(table: Table) -> dict[str, FeatureSchema]:
    """Return the schemas of the columns whose leading cells are numbers as text."""
    schemas: dict[str, FeatureSchema] = {}
    for name, cells in table.cells.head(NUMBER_FORMAT_SAMPLE_ROWS).items():
        with suppress(InputError):  # an ignored column may have invalid cells
            schemas |= infer_number_schemas({name: cells}, (), table.hints)
    return schemas


def detect_decimal_mark(table: Table) -> str:
    """Return the decimal mark of the numbers in `table`."""
    marks = {feature.get("decimal") for feature in infer_number_columns(table).values()}
    marks.add(table.hints.decimal_mark)
    if "," in marks:
        return ","
    return "," if "." not in marks and table.hints.is_semicolon_separated else "."


def _quote_cell(cell: str, separator: str) -> str:
    if not cell:
        return "NA" if separator == " " else ""  # consecutive spaces are one separator
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerow([cell])
    return buffer.getvalue().removesuffix("\r\n")


def format_raw_rows(frame: pd.DataFrame, separator: str, decimal_mark: str) -> list[list[str]]:
    """Return the cells of each row as text, quoted where `separator` requires it."""
    columns = []
    for _, values in frame.items():
        cells = values.astype("str").fillna("")
        if values.dtype.kind == "f":
            cells = cells.str.replace(".", decimal_mark)
        quoted_cells = {cell: _quote_cell(cell, separator) for cell in cells.unique()}
        columns.append([quoted_cells[cell] for cell in cells.tolist()])
    return [list(row) for row in zip(*columns, strict=True)]
