"""Reads and writes CSV and other delimited text."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from isel_mlflow.exceptions import InputError
from isel_mlflow.io.compression import create_text_file, get_format_suffix
from isel_mlflow.io.escaping import FormulaEscaper
from isel_mlflow.io.header_detection import HEAD_LINE_COUNT, HeaderOptions
from isel_mlflow.io.table import Dialect, Header, Record, Table
from isel_mlflow.io.table_detection import extract_table
from isel_mlflow.schema.hints import FormatHints
from isel_mlflow.schema.limits import SIZE_LIMITS, describe_exceeded_limit
from isel_mlflow.schema.parsing import normalize_name

SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".dat")
SEPARATORS = "\t;|, "  # in order of preference: commas and spaces also occur within values
SPACE_SEPARATOR_WEIGHT = 0.5  # text can have a consistent number of spaces by coincidence


def _create_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _score_separator(separator: str, head: list[str], options: HeaderOptions) -> tuple[int, float]:
    """Return the number of expected columns found, and of rows with the modal cell count."""
    rows = list(_create_reader(head, separator))
    length_counts = Counter(len(cells) for cells in rows if len(cells) > 1)
    consistency: float = max(length_counts.values(), default=0)
    if separator == " ":
        consistency *= SPACE_SEPARATOR_WEIGHT
    return max(map(options.count_expected_columns, rows), default=0), consistency


def detect_separator(head: list[str], options: HeaderOptions) -> str:
    """Return the separator that best splits `head`, the leading lines of the file."""
    csv.field_size_limit(sum(map(len, head)) + 1)
    head = head[:HEAD_LINE_COUNT]
    is_single_column = len(options.expected_columns) == 1 and any(
        len(cells) == options.count_expected_columns(cells) == 1
        for cells in _create_reader(head, "\t")
    )
    if is_single_column:
        return "\t"  # commas and spaces are part of the values
    return max(SEPARATORS, key=lambda separator: _score_separator(separator, head, options))


def parse_records(lines: Iterable[str], dialect: Dialect) -> Iterator[Record]:
    """Yield the records in `lines`, which start after the ``dialect.skip_rows`` skipped lines."""
    csv.field_size_limit(SIZE_LIMITS["characters_in_a_cell"])
    reader = _create_reader(lines, dialect.separator, strict=True)
    line_number = first_line_number = dialect.skip_rows + 1
    try:
        for cells in reader:
            yield line_number, cells
            line_number = first_line_number + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"line {line_number} has an oversized cell or an unclosed quote. "
                f"{describe_exceeded_limit('characters_in_a_cell')}"
            ) from None
        raise InputError(
            f"line {line_number} has a misplaced or unclosed quote ({error})."
        ) from None


def _restore_header_padding(header: Header, head: list[str], dialect: Dialect) -> Header:
    """Restore the spaces after separators, which the CSV reader of MLflow's server keeps."""
    lines = head[header.line_number - dialect.skip_rows - 1 :]
    padded_cells = next(csv.reader(lines, delimiter=dialect.separator), [])
    padded_headings = {normalize_name(cell): cell for cell in padded_cells}
    headings = {name: padded_headings.get(name, cell) for name, cell in header.headings.items()}
    return replace(header, headings=headings)


def read_delimited(
    head: list[str], remaining_lines: Iterable[str], dialect: Dialect, options: HeaderOptions
) -> Iterator[Table]:
    """Yield the data rows of a file whose unskipped lines are `head` and `remaining_lines`."""
    hints = FormatHints(is_semicolon_separated=dialect.separator == ";")
    records = parse_records(chain(head, remaining_lines), dialect)
    for chunk in extract_table(records, options):
        header = chunk.header and _restore_header_padding(chunk.header, head, dialect)
        yield replace(chunk, header=header, hints=hints, dialect=dialect)


def write_delimited(chunks: Iterator[pd.DataFrame], output_path: Path) -> int:
    """Write TSV to a ``.tsv`` file and CSV to any other; return the number of escaped cells."""
    separator = "\t" if get_format_suffix(output_path) == ".tsv" else ","
    escaper = FormulaEscaper()
    with create_text_file(output_path) as stream:
        for chunk_index, chunk in enumerate(chunks):
            header = escaper.escape_header(chunk.columns) if chunk_index == 0 else False
            escaper.escape_rows(chunk).to_csv(stream, sep=separator, index=False, header=header)
    return escaper.escaped_count
