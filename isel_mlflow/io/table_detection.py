"""Extracts the data rows from the records of a delimited file or a worksheet."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from isel_mlflow.exceptions import InputError
from isel_mlflow.io.header_detection import (
    HEAD_LINE_COUNT,
    NUMBER_PATTERN,
    HeaderOptions,
    TableLayout,
    count_non_blank,
    detect_layout,
    normalize_header_cells,
    normalize_heading,
    trim_record,
)
from isel_mlflow.io.table import MAX_CHUNK_CELLS, MAX_CHUNK_CHARACTERS, Record, Table

WHITESPACE = " \t\xa0"
HORIZONTAL_LINE_CHARACTERS = WHITESPACE + "-=`"
SEPARATOR_LINE_CHARACTERS = HORIZONTAL_LINE_CHARACTERS + "+:|_"
SEPARATOR_RUN_PATTERN = re.compile(r"---|===|___|```")
SIGN_VALUES = frozenset({"+", "-", "++", "--", "="})


def _has_separator_run(cells: list[str]) -> bool:
    return any(map(SEPARATOR_RUN_PATTERN.search, cells))


def _resembles_separator_line(cells: list[str]) -> bool:
    text = "".join(cells)
    if text.strip(SEPARATOR_LINE_CHARACTERS):
        return False
    return _has_separator_run(cells) or not text.strip(HORIZONTAL_LINE_CHARACTERS)


def _uses_sign_values(data_rows: list[list[str]]) -> bool:
    """Return True if at least half of the columns contain signs, so that ``-,-,-`` is data."""
    columns = zip(*data_rows, strict=False)
    has_sign = [not SIGN_VALUES.isdisjoint(map(str.strip, cells)) for cells in columns]
    return sum(has_sign) >= len(has_sign) / 2


def _is_separator_line(cells: list[str], column_count: int, uses_sign_values: bool) -> bool:
    if not _resembles_separator_line(cells):
        return False
    return not uses_sign_values or len(cells) != column_count or _has_separator_run(cells)


def _build_chunk(
    flat_cells: list[str], line_numbers: list[int], layout: TableLayout, separator_line_count: int
) -> Table:
    column_count = len(layout.column_names)
    cells = pa.array(flat_cells, pa.large_string())  # several times as fast as column by column
    columns = {
        name: pd.array(cells.take(np.arange(index, len(cells), column_count)), dtype="str")
        for index, name in enumerate(layout.column_names)
    }
    return Table(
        pd.DataFrame(columns, copy=False),
        line_numbers=np.array(line_numbers),
        header=layout.header,
        column_count=column_count,
        separator_line_count=separator_line_count,
    )


def _generate_chunks(
    records: Iterator[Record], layout: TableLayout, uses_sign_values: bool
) -> Iterator[Table]:
    column_count = len(layout.column_names)
    flat_cells: list[str] = []  # a list per row would slow down garbage collection
    line_numbers: list[int] = []
    character_count = separator_line_count = 0
    for line_number, cells in records:
        text = "".join(cells)
        if not text.strip(SEPARATOR_LINE_CHARACTERS):
            # A blank record is a data row only in a table of one column.
            if not text.strip(WHITESPACE) and not column_count == len(cells) == 1:
                continue
            if _is_separator_line(cells, column_count, uses_sign_values):
                separator_line_count += 1
                continue
        if len(cells) != column_count:
            cells = trim_record(line_number, cells, column_count)
        if len(flat_cells) >= MAX_CHUNK_CELLS or character_count >= MAX_CHUNK_CHARACTERS:
            yield _build_chunk(flat_cells, line_numbers, layout, separator_line_count)
            flat_cells, line_numbers = [], []
            character_count = separator_line_count = 0
        flat_cells += cells
        line_numbers.append(line_number)
        character_count += len(text)
    if line_numbers:
        yield _build_chunk(flat_cells, line_numbers, layout, separator_line_count)


def _skip_repeated_headers(
    records: Iterator[Record], layout: TableLayout, skipped_lines: list[int]
) -> Iterator[Record]:
    """Yield the `records` that do not repeat the header; append the others to `skipped_lines`."""
    header_cells = list(layout.header.headings.values()) if layout.header else []
    headings = normalize_header_cells(header_cells)
    if all(map(NUMBER_PATTERN.fullmatch, headings)):  # a record like 0,1,2 can be data
        yield from records
        return
    # One cell rules out almost every record.
    index, heading_set = list(map(normalize_heading, header_cells)).index(headings[0]), {*headings}
    for line_number, cells in records:
        is_candidate = len(cells) > index and normalize_heading(cells[index]) in heading_set
        if not is_candidate or sorted(texts := normalize_header_cells(cells)) != sorted(headings):
            yield line_number, cells
        elif texts == headings:
            skipped_lines.append(line_number)
        else:
            raise InputError(
                f"line {line_number} repeats the header with the columns in another order. "
                "Use one order for all rows."
            )


def _read_head(records: Iterator[Record]) -> list[Record]:
    """Consume `HEAD_LINE_COUNT` non-blank records; also keep those of a single empty cell."""
    head, non_blank_count = [], 0
    for line_number, cells in records:
        is_blank = not count_non_blank(cells)
        if not is_blank or cells == [""]:
            head.append((line_number, cells))
        non_blank_count += not is_blank
        if non_blank_count == HEAD_LINE_COUNT:
            break
    return head


def extract_table(records: Iterator[Record], options: HeaderOptions) -> Iterator[Table]:
    """Yield the data rows in chunks, without titles, headers, and blank and separator lines."""
    head = _read_head(records)
    non_blank = [(line_number, cells) for line_number, cells in head if count_non_blank(cells)]
    if not non_blank:
        raise InputError("the file is empty.")
    content = [
        (line_number, cells)
        for line_number, cells in non_blank
        if not _resembles_separator_line(cells)
    ]
    layout = detect_layout(content or non_blank, options)
    column_count = len(layout.column_names)
    data_rows = [cells for line_number, cells in content if line_number >= layout.first_data_line]
    uses_sign_values = column_count == 1 or _uses_sign_values(data_rows)
    if layout.header is None and uses_sign_values:
        first_data_line = min(
            line_number for line_number, cells in non_blank if len(cells) == column_count
        )
        layout = replace(layout, first_data_line=first_data_line)
    data_head = [
        (line_number, cells) for line_number, cells in head if line_number >= layout.first_data_line
    ]
    skipped_lines: list[int] = []
    data_records = _skip_repeated_headers(chain(data_head, records), layout, skipped_lines)
    for chunk in _generate_chunks(data_records, layout, uses_sign_values):
        yield replace(chunk, repeated_header_lines=tuple(skipped_lines))
        skipped_lines.clear()
