"""Detects the format of a file, and reads it as one table or in chunks."""

import lzma
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Protocol
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd

from isel_mlflow.exceptions import InputError, format_error
from isel_mlflow.io.binary_formats import HEAD_BYTE_COUNT, reject_binary_content
from isel_mlflow.io.compression import (
    COMPRESSION_SUFFIXES,
    get_format_suffix,
    open_binary,
    open_text,
)
from isel_mlflow.io.formats import arff, delimited, json_lines, libsvm, parquet, workbook
from isel_mlflow.io.header_detection import HEAD_LINE_COUNT, HeaderOptions
from isel_mlflow.io.table import Dialect, Table
from isel_mlflow.schema.limits import check_size

SUPPORTED_SUFFIXES = (
    *delimited.SUFFIXES,
    *arff.SUFFIXES,
    *libsvm.SUFFIXES,
    *json_lines.SUFFIXES,
    *workbook.SUFFIXES,
    *parquet.SUFFIXES,
    *COMPRESSION_SUFFIXES,
)
DECIMAL_MARKS = {"point": ".", "comma": ","}  # by the value of the `decimal` option
HEAD_CHARACTER_COUNT = 4_000_000
SCAN_BLOCK_BYTES = 2**20
COMMENT_PREFIXES = ("%", "#")
TOTALS_LABEL_PATTERN = r"(?i)\s*(grand )?(totals?|sum):?\s*"
CORRUPT_FILE_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    LookupError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    ParseError,
)


class ReadOptions(Protocol):
    """The table options that control reading."""

    @property
    def header(self) -> str: ...

    @property
    def encoding(self) -> str: ...

    @property
    def skip_rows(self) -> int: ...

    @property
    def decimal(self) -> str: ...


@contextmanager
def _translate_read_errors(path: Path, encoding: str) -> Iterator[None]:
    """Convert errors during reading to an InputError that names the file."""
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except UnicodeError:
        raise InputError(
            f"{path.name} is not valid {encoding.removesuffix('-sig')}. Save it as UTF-8, or pass "
            "its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except MemoryError:
        raise InputError(f"{path.name} is too large for the available memory.") from None
    except CORRUPT_FILE_ERRORS as error:
        raise InputError(f"{path.name} cannot be read: {format_error(error)}") from None


def _scan_text_size(stream: IO[bytes], is_streaming: bool) -> int:
    """Check the size limits in constant memory, and return the line count without the header.

    If `is_streaming`, only the limit on the line length applies.
    """
    byte_count = line_count = partial_line_length = 0
    while block := stream.read(SCAN_BLOCK_BYTES):
        newline = b"\n" if b"\n" in block else b"\r"
        newline_index = block.find(newline)
        if newline_index < 0:
            partial_line_length += len(block)
            check_size(bytes_in_a_line=partial_line_length)
        else:
            check_size(bytes_in_a_line=partial_line_length + newline_index)
            partial_line_length = len(block) - block.rfind(newline) - 1
            line_count += block.count(newline)
        byte_count += len(block)
        if not is_streaming:
            check_size(bytes=byte_count, rows=line_count - 1)
    return max(0, line_count - 1)


def _read_text_chunks(
    path: Path, options: ReadOptions, header_options: HeaderOptions
) -> Iterator[Table]:
    suffix = get_format_suffix(path)
    with open_text(path, options.encoding) as stream:
        for _ in islice(stream, options.skip_rows):
            pass
        head = stream.readlines(HEAD_CHARACTER_COUNT)
        numbered_lines = enumerate(chain(head, stream), options.skip_rows + 1)
        content_lines = [
            line for line in map(str.strip, head) if line and not line.startswith(COMMENT_PREFIXES)
        ]
        if suffix in arff.SUFFIXES or arff.is_arff(content_lines):
            yield from arff.read_arff(numbered_lines)
        elif suffix in json_lines.SUFFIXES or json_lines.is_json_lines(content_lines):
            yield from json_lines.read_json_lines(numbered_lines)
        elif libsvm.is_libsvm(content_lines[:HEAD_LINE_COUNT]):
            yield from libsvm.read_libsvm(numbered_lines)
        else:
            separator = delimited.detect_separator(head, header_options)
            dialect = Dialect(separator, options.encoding, options.skip_rows)
            yield from delimited.read_delimited(head, stream, dialect, header_options)


def _open_chunks(
    path: Path, options: ReadOptions, header_options: HeaderOptions, is_streaming: bool
) -> tuple[Iterator[Table], int]:
    """Return the chunks of the file, and an estimate of its row count (0 if unknown)."""
    suffix = path.suffix.lower()
    if path.is_dir() and not any(child.suffix in parquet.SUFFIXES for child in path.rglob("*")):
        raise InputError("the directory contains no Parquet file. Pass the path of a file.")
    if path.is_dir() or suffix in parquet.SUFFIXES:
        return parquet.read_parquet(path, is_streaming), 0
    if suffix in workbook.SUFFIXES:
        return workbook.read_workbook(path, options.skip_rows, header_options), 0
    with open_binary(path) as stream:
        reject_binary_content(stream.read(HEAD_BYTE_COUNT), get_format_suffix(path))
    with open_binary(path) as stream:
        line_count = _scan_text_size(stream, is_streaming)
    return _read_text_chunks(path, options, header_options), line_count


def _read_checked_chunks(
    path: Path, options: ReadOptions, expected_columns: Collection[str], is_streaming: bool
) -> Iterator[Table]:
    """Yield chunks with consecutive row numbers; in sparse formats, add `expected_columns`."""
    header_options = HeaderOptions(options.header, expected_columns)
    chunks, estimated_row_count = _open_chunks(path, options, header_options, is_streaming)
    row_count = 0
    column_names: set[str] = set()
    fills_with_nan = False
    for chunk in chunks:
        cells = chunk.cells.set_axis(pd.RangeIndex(row_count, row_count + len(chunk.cells)))
        row_count += len(cells)
        column_names.update(cells.columns)
        if not is_streaming:
            cell_count = max(row_count, estimated_row_count) * len(column_names)
            check_size(rows=row_count, features=len(column_names), cells=cell_count)
        if chunk.fill_value is not None:
            fills_with_nan = bool(np.isnan(chunk.fill_value))
            omitted = [name for name in expected_columns if name not in cells]
            cells = cells.reindex(columns=[*cells.columns, *omitted], fill_value=chunk.fill_value)
        yield replace(chunk, cells=cells)
    if not row_count:
        raise InputError("the file has no data rows.")
    # A key that some lines omit is a missing value; one that all omit is probably misspelled.
    missing_columns = [name for name in expected_columns if name not in column_names]
    if fills_with_nan and missing_columns:
        raise InputError(
            f"no line has the feature {missing_columns[0]!r}. Set it to null if it is unknown."
        )


def read_table_chunks(
    path: Path, options: ReadOptions, expected_columns: Collection[str]
) -> Iterator[Table]:
    """Yield the rows to predict, indexed by row number, in bounded memory.

    `expected_columns` identifies the header, so the file may have one column, one row or no
    target. A workbook is loaded whole.
    """
    with _translate_read_errors(path, options.encoding):
        yield from _read_checked_chunks(path, options, expected_columns, is_streaming=True)


def _concatenate_chunks(chunks: list[Table]) -> Table:
    first_chunk = chunks[0]
    cells = pd.concat([chunk.cells for chunk in chunks])
    if first_chunk.fill_value == 0:  # `concat` fills the columns that a chunk omits with NaN
        for chunk in chunks:
            omitted = cells.columns.difference(chunk.cells.columns)
            cells.loc[chunk.cells.index, omitted] = first_chunk.fill_value
    categorical_columns = first_chunk.cells.select_dtypes("category").columns
    if len(categorical_columns):
        cells = cells.astype(dict.fromkeys(categorical_columns, "category"))
    line_numbers = [chunk.line_numbers for chunk in chunks if chunk.line_numbers is not None]
    return replace(
        first_chunk,
        cells=cells,
        line_numbers=np.concatenate(line_numbers) if line_numbers else None,
        separator_line_count=sum(chunk.separator_line_count for chunk in chunks),
        repeated_header_lines=sum((chunk.repeated_header_lines for chunk in chunks), ()),
    )


def _drop_blank_columns(table: Table) -> Table:
    """Drop the columns that have neither a heading nor a value."""
    cells = table.cells
    headings = table.header.headings if table.header else {}
    unnamed_columns = [name for name in cells if not headings.get(name, "").strip()]
    blank_columns = [name for name in unnamed_columns if (cells[name].str.strip() == "").all()]
    return replace(table, cells=cells.drop(columns=blank_columns))


def _check_totals_row(cells: pd.DataFrame) -> None:
    first_column = cells.iloc[:, 0]
    ends_with_total = first_column.tail(1).str.fullmatch(TOTALS_LABEL_PATTERN).all()
    if ends_with_total and first_column.str.fullmatch(TOTALS_LABEL_PATTERN).sum() == 1:
        raise InputError(
            f"the last row starts with {first_column.iloc[-1]!r} and appears to contain totals. "
            "Delete it."
        )


def read_table(path: Path, options: ReadOptions, expected_columns: Collection[str] = ()) -> Table:
    """Read all data rows of a file or a Parquet directory.

    `expected_columns` identifies the header if the file has more rows for a known table.

    Raises
    ------
    InputError
        If the file is corrupt or ambiguous, or exceeds a size limit.
    """
    with _translate_read_errors(path, options.encoding):
        chunks = list(_read_checked_chunks(path, options, expected_columns, is_streaming=False))
        table = _concatenate_chunks(chunks)
        if table.column_count is not None:
            table = _drop_blank_columns(table)
            _check_totals_row(table.cells)
    if decimal_mark := DECIMAL_MARKS.get(options.decimal):
        table = replace(table, hints=replace(table.hints, decimal_mark=decimal_mark))
    return table
