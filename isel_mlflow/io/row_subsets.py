"""Copies a subset of the rows of the user's files, preserving the original cells and format."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from isel_mlflow.io import verbatim
from isel_mlflow.io.compression import create_text_file, get_format_suffix, open_text
from isel_mlflow.io.escaping import FormulaEscaper
from isel_mlflow.io.formats import json_lines, workbook
from isel_mlflow.io.table import Dialect, Table
from isel_mlflow.io.writing import write_atomically, write_table_chunks

BOOLEAN_CELLS = {"true": True, "false": False, "": None}
DECIMAL_MARK_SWAP = str.maketrans(".,", ",.")


@dataclass(frozen=True)
class RowSubset:
    """The rows with the 0-based `row_numbers` of `table`, which was read from `path`."""

    table: Table
    path: Path
    encoding: str
    row_numbers: Collection[int]

    @property
    def cells(self) -> pd.DataFrame:
        return self.table.cells.iloc[sorted(self.row_numbers)]

    @property
    def line_numbers(self) -> list[int]:
        assert self.table.line_numbers is not None
        return self.table.line_numbers[sorted(self.row_numbers)].tolist()

    def get_lines_with_header(self) -> set[int]:
        """Return the line numbers of the rows, and those that precede the first data row."""
        assert self.table.line_numbers is not None
        header_lines = set(range(self.table.line_numbers[0]))
        return header_lines.difference(self.table.repeated_header_lines).union(self.line_numbers)


def _convert_decimal_mark(subset: RowSubset, decimal_mark: str) -> pd.DataFrame:
    """Return the cells with `decimal_mark`, since a column with both marks cannot be read."""
    cells = subset.cells
    if verbatim.detect_decimal_mark(subset.table) != decimal_mark:
        for name, feature in verbatim.infer_number_columns(subset.table).items():
            if feature.get("decimal") != decimal_mark:
                cells[name] = cells[name].astype("str").str.translate(DECIMAL_MARK_SWAP)
    return cells


def _copy_delimited(
    first: RowSubset, others: Sequence[RowSubset], dialect: Dialect, output_path: Path
) -> int:
    escaper = FormulaEscaper()
    added_rows: list[list[str]] = []
    for subset in others:
        decimal_mark = verbatim.detect_decimal_mark(first.table)
        cells = _convert_decimal_mark(subset, decimal_mark)
        cells = escaper.escape_rows(cells.reindex(columns=first.table.source_column_names))
        added_rows += verbatim.format_raw_rows(cells, dialect.separator, decimal_mark)

    def generate_lines() -> Iterator[str]:
        line_numbers, line_ending = first.get_lines_with_header(), "\n"
        for record in verbatim.read_raw_records(first.path, dialect):
            line_ending = record.line_ending or line_ending
            if record.line_number in line_numbers:
                yield record.content + line_ending
        for row in added_rows:
            yield dialect.separator.join(row) + line_ending

    verbatim.write_raw_lines(generate_lines(), first.path, dialect, output_path)
    return escaper.escaped_count


def _load_typed_cells(subset: RowSubset, first_table: Table) -> pd.DataFrame:
    if get_format_suffix(subset.path) not in workbook.SUFFIXES:
        return _convert_decimal_mark(subset, verbatim.detect_decimal_mark(first_table))
    _, rows = workbook.load_largest_worksheet(subset.path)
    selected_rows = [rows[line_number - 1] for line_number in subset.line_numbers]
    return pd.DataFrame(selected_rows, columns=subset.table.source_column_names, dtype=object)


def _copy_worksheet(first: RowSubset, others: Sequence[RowSubset], output_path: Path) -> None:
    title, rows = workbook.load_largest_worksheet(first.path)
    line_numbers = first.get_lines_with_header()
    selected_rows = [row for line_number, row in enumerate(rows, 1) if line_number in line_numbers]
    for subset in others:
        cells = _load_typed_cells(subset, first.table)
        cells = cells.reindex(columns=first.table.source_column_names)
        selected_rows += cells.astype(object).to_numpy().tolist()
    with write_atomically(output_path) as temporary_path:
        workbook.write_worksheet(selected_rows, temporary_path, title)


def _read_lines(subset: RowSubset) -> Iterator[str]:
    line_numbers = set(subset.line_numbers)
    with open_text(subset.path, subset.encoding) as source:
        for line_number, line in enumerate(source, 1):
            if line_number in line_numbers:
                yield line.rstrip("\r\n") + "\n"


def _copy_json_lines(subsets: Iterable[RowSubset], output_path: Path) -> None:
    with (
        write_atomically(output_path) as temporary_path,
        create_text_file(temporary_path) as output,
    ):
        output.writelines(chain.from_iterable(map(_read_lines, subsets)))


def _concatenate_cells(first: pd.Series, second: pd.Series) -> pd.Series:
    """Return both columns with the dtype of `first` if it can hold `second`, or else as text."""
    if second.isna().all():
        nullable_first = first.convert_dtypes() if first.dtype.kind in "iub" else first
        return nullable_first.reindex(range(len(first) + len(second)))
    if first.dtype.kind in "fiu":
        with suppress(ValueError, TypeError):
            second = pd.to_numeric(second, dtype_backend="numpy_nullable")
    elif first.dtype.kind == "b":
        with suppress(ValueError, TypeError):
            second = second.astype("str").str.lower().replace(BOOLEAN_CELLS).astype("boolean")
    elif first.dtype.kind == "M" and second.dtype.kind == "O":
        with suppress(ValueError, TypeError):
            second = pd.to_datetime(second, format="ISO8601")
    combined = pd.concat([first, second], ignore_index=True)
    is_mixed = pd.api.types.infer_dtype(combined).startswith("mixed")
    return combined.astype("str") if is_mixed and first.dtype != second.dtype else combined


def _concatenate_subsets(first: RowSubset, others: Sequence[RowSubset]) -> pd.DataFrame:
    cells = first.cells.reset_index(drop=True)
    for subset in others:
        added_cells = _convert_decimal_mark(subset, verbatim.detect_decimal_mark(first.table))
        blank_cells = pd.Series(None, added_cells.index, dtype=object)
        columns = {
            name: _concatenate_cells(values, added_cells.get(name, blank_cells))
            for name, values in cells.items()
        }
        cells = pd.DataFrame(columns)
    return cells


def write_row_subsets(subsets: Sequence[RowSubset], output_path: Path) -> int:
    """Write the rows in file order, and return the number of escaped cells.

    The output has the columns of the first file and, unless `output_path` specifies another, its
    format. The columns of the other files are matched by name; a missing one is blank.
    """
    first, *others = subsets
    others = [subset for subset in others if len(subset.row_numbers)]
    dialect = first.table.dialect
    if dialect and verbatim.can_keep_dialect(dialect, first.path, output_path):
        return _copy_delimited(first, others, dialect, output_path)
    paths = [output_path, *(subset.path for subset in subsets)]
    if workbook.can_keep_worksheet(first.path, output_path):
        _copy_worksheet(first, others, output_path)
    elif all(get_format_suffix(path) in json_lines.SUFFIXES for path in paths):
        _copy_json_lines(subsets, output_path)
    else:
        return write_table_chunks([_concatenate_subsets(first, others)], output_path)
    return 0
