"""Copies the user's file with added columns, preserving the original cells and format."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from isel_mlflow.io import verbatim
from isel_mlflow.io.escaping import FormulaEscaper
from isel_mlflow.io.formats import workbook
from isel_mlflow.io.table import Dialect, Table
from isel_mlflow.io.writing import write_atomically, write_table_chunks
from isel_mlflow.schema.features import REVIEWED_LABEL_COLUMN

# By dtype kind. Without these, a missing value would change the dtype of the whole column.
NULLABLE_DTYPES = {"b": "boolean", "i": "Int64", "u": "Int64"}
UNCHANGED = object()  # an added cell that keeps the value in the file


@dataclass(frozen=True)
class _RecordEditor:
    """Sets the added cells in the records of a delimited file or a worksheet.

    Attributes
    ----------
    table : Table
        The table that was read from the file.
    new_names : list of str
        The added columns that the table lacks.
    column_indices : list of int
        The index of each added column in an edited record.
    cells_by_line : mapping of int to list
        The added cells of each data row.
    omitted_lines : set of int
        The lines that are not written.
    """

    table: Table
    new_names: list[str]
    column_indices: list[int]
    cells_by_line: Mapping[int, list]
    omitted_lines: set[int]

    def edit_record(self, line_number: int, cells: list) -> list[list] | None:
        """Return the records that replace `cells`, or None if the record is unchanged."""
        header, source_names = self.table.header, self.table.source_column_names
        if line_number in self.omitted_lines and line_number not in self.cells_by_line:
            return []
        if header and line_number == header.line_number:
            return [_resize(cells, len(source_names) - header.omits_first_cell) + self.new_names]
        if line_number not in self.cells_by_line:
            return None
        records: list[list] = []
        # Without a header, the added columns would be read back as features.
        if header is None and line_number == next(iter(self.cells_by_line)):
            records.append(source_names + self.new_names)
        if line_number not in self.omitted_lines:
            cells = _resize(cells, len(source_names)) + [""] * len(self.new_names)
            added_cells = self.cells_by_line[line_number]
            for index, cell in zip(self.column_indices, added_cells, strict=True):
                if cell is not UNCHANGED:
                    cells[index] = cell
            records.append(cells)
        return records


def _resize(cells: list, cell_count: int) -> list:
    """Trim or pad the trailing blank cells."""
    return cells[:cell_count] + [""] * (cell_count - len(cells))


def _create_editor(
    table: Table, added_columns: pd.DataFrame, added_rows: list[list], excluded_rows: list[int]
) -> _RecordEditor:
    """Return an editor that sets `added_rows`, the formatted cells of `added_columns`."""
    assert table.line_numbers is not None
    source_names = table.source_column_names
    new_names = [name for name in added_columns if name not in source_names]
    column_indices = [(source_names + new_names).index(name) for name in added_columns]
    cells_by_line = dict(zip(table.line_numbers.tolist(), added_rows, strict=True))
    if REVIEWED_LABEL_COLUMN in source_names and REVIEWED_LABEL_COLUMN in added_columns:
        review_index = list(added_columns).index(REVIEWED_LABEL_COLUMN)
        for line_number in table.line_numbers[added_columns[REVIEWED_LABEL_COLUMN].isna()]:
            cells_by_line[line_number][review_index] = UNCHANGED
    omitted_lines = {*table.line_numbers[excluded_rows].tolist(), *table.repeated_header_lines}
    return _RecordEditor(table, new_names, column_indices, cells_by_line, omitted_lines)


def _edit_delimited(editor: _RecordEditor, source_path: Path, dialect: Dialect) -> Iterator[str]:
    for record in verbatim.read_raw_records(source_path, dialect):
        records = editor.edit_record(record.line_number, record.split_cells(dialect.separator))
        if records is None:
            yield record.text
        elif records:
            lines = map(dialect.separator.join, records)
            yield (record.line_ending or "\n").join(lines) + record.line_ending


def _edit_worksheet(editor: _RecordEditor, rows: list[list]) -> Iterator[list]:
    for line_number, row in enumerate(rows, 1):
        records = editor.edit_record(line_number, row)
        yield from [row] if records is None else records


def _merge_columns(cells: pd.DataFrame, added_columns: pd.DataFrame) -> pd.DataFrame:
    merged = cells.assign(**added_columns)
    if REVIEWED_LABEL_COLUMN in cells and REVIEWED_LABEL_COLUMN in added_columns:
        reviews, new_reviews = cells[REVIEWED_LABEL_COLUMN], added_columns[REVIEWED_LABEL_COLUMN]
        if new_reviews.notna().any():
            reviews = new_reviews.astype("str").fillna(reviews.astype("str"))
        merged[REVIEWED_LABEL_COLUMN] = reviews
    return merged


def write_with_added_columns(
    table: Table,
    source_path: Path,
    added_columns: pd.DataFrame,
    output_path: Path,
    excluded_rows: Collection[int] = (),
) -> int:
    """Write `table` with `added_columns`, and return the number of escaped cells.

    Unless `output_path` specifies another format, the delimited file at `source_path` keeps its
    lines, separator, quotes, encoding and line endings, and a worksheet keeps its rows and cell
    types. `added_columns` is indexed by row number; a row that it omits gets blank cells. A column
    that `table` already has is replaced in place, but a reviewed label is never blanked. The row
    numbers in `excluded_rows` are not written.
    """
    dtypes = {
        name: NULLABLE_DTYPES.get(dtype.kind, dtype) for name, dtype in added_columns.dtypes.items()
    }
    added_columns = added_columns.astype(dtypes).reindex(table.cells.index)
    excluded_rows, dialect = list(excluded_rows), table.dialect
    if dialect and verbatim.can_keep_dialect(dialect, source_path, output_path):
        escaper = FormulaEscaper()
        escaped_columns = escaper.escape_rows(added_columns.drop(index=excluded_rows))
        added_rows = verbatim.format_raw_rows(
            escaped_columns.reindex(table.cells.index),
            dialect.separator,
            verbatim.detect_decimal_mark(table),
        )
        editor = _create_editor(table, added_columns, added_rows, excluded_rows)
        lines = _edit_delimited(editor, source_path, dialect)
        verbatim.write_raw_lines(lines, source_path, dialect, output_path)
        return escaper.escaped_count
    if workbook.can_keep_worksheet(source_path, output_path):
        added_rows = added_columns.astype(object).to_numpy().tolist()
        editor = _create_editor(table, added_columns, added_rows, excluded_rows)
        title, rows = workbook.load_largest_worksheet(source_path)
        with write_atomically(output_path) as temporary_path:
            workbook.write_worksheet(_edit_worksheet(editor, rows), temporary_path, title)
        return 0
    merged = _merge_columns(table.cells, added_columns)
    return write_table_chunks([merged.drop(index=excluded_rows)], output_path)
