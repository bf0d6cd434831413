"""A table of unparsed cells, with the metadata of the file that it was read from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isel_mlflow.schema.hints import NO_HINTS, FormatHints

type NumberedLine = tuple[int, str]  # a 1-based line number and the line's text
type Record = tuple[int, list[str]]  # the 1-based line number at which it starts, and its cells

MAX_CHUNK_CELLS = 1_000_000
MAX_CHUNK_CHARACTERS = 32_000_000


def generate_column_name(column_index: int) -> str:
    """Return the name of a column that has no header cell."""
    return f"column{column_index + 1}"


@dataclass(frozen=True)
class Header:
    """The header row of a delimited file or a worksheet.

    Attributes
    ----------
    line_number : int
        The 1-based line at which the header starts.
    headings : mapping of str to str
        The original header cell for each column name.
    omits_first_cell : bool
        Whether the data rows start with a row label that has no header cell.
    """

    line_number: int
    headings: Mapping[str, str]
    omits_first_cell: bool = False


@dataclass(frozen=True)
class Dialect:
    """The format of a delimited file. `skip_rows` counts the leading lines that are not parsed."""

    separator: str
    encoding: str
    skip_rows: int


@dataclass(frozen=True)
class Table:
    """The data rows of a file, or one chunk of them.

    Attributes
    ----------
    cells : DataFrame
        Indexed by 0-based row number. The cells of text formats are unparsed strings.
    line_numbers : ndarray or None
        The 1-based line at which each row starts, if the format has lines.
    hints : FormatHints
        The number and date formats that the file specifies.
    header : Header or None
        The header row, if the file has one.
    column_count : int or None
        The cells per record in a delimited file or a worksheet, including blank columns.
    dialect : Dialect or None
        The format of a delimited file.
    target : str or None
        The target column that the file declares.
    fill_value : float or None
        In a sparse format, the value of a feature that a row omits.
    separator_line_count : int
        The number of skipped separator lines, such as ``---,---``.
    repeated_header_lines : tuple of int
        The skipped lines that repeat the header, as in concatenated files.
    """

    cells: pd.DataFrame
    line_numbers: np.ndarray | None = None
    hints: FormatHints = NO_HINTS
    header: Header | None = None
    column_count: int | None = None
    dialect: Dialect | None = None
    target: str | None = None
    fill_value: float | None = None
    separator_line_count: int = 0
    repeated_header_lines: tuple[int, ...] = ()

    @property
    def source_column_names(self) -> list[str]:
        """The name of each cell in a record of a delimited file or a worksheet."""
        if self.header:
            return list(self.header.headings)
        assert self.column_count is not None
        return [generate_column_name(index) for index in range(self.column_count)]
