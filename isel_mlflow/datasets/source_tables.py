"""The input tables of a run, aligned on the columns of `data` and numbered consecutively."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from isel_mlflow.io.table import Table
from isel_mlflow.schema.features import AUDIT_COLUMNS

OPTION_BY_PART = {"train": "data", "test": "test_data", "validation": "validation_data"}


@dataclass(frozen=True)
class SourceTables:
    """The tables by part, in the order of their row ids: train, then any test and validation."""

    tables: dict[str, Table]

    @classmethod
    def from_tables(
        cls, table: Table, test_table: Table | None, validation_table: Table | None
    ) -> SourceTables:
        """Collect the tables that are not None."""
        pairs = zip(OPTION_BY_PART, (table, test_table, validation_table), strict=True)
        return cls({part: source for part, source in pairs if source is not None})

    @cached_property
    def first_row_ids(self) -> dict[str, int]:
        """The id of each table's first row."""
        row_counts = [len(table.cells) for table in self.tables.values()]
        return dict(zip(self.tables, np.cumsum([0, *row_counts]).tolist(), strict=False))

    @cached_property
    def frames(self) -> dict[str, pd.DataFrame]:
        """Each table's stripped cells, by row id. A column that a table lacks is blank.

        The columns are those of `data`, and the audit's columns of any table.
        """
        audit_columns = [
            name
            for name in AUDIT_COLUMNS
            if any(name in table.cells for table in self.tables.values())
        ]
        columns = list(dict.fromkeys([*self.tables["train"].cells, *audit_columns]))
        return {
            part: _align_cells(table.cells, columns, self.first_row_ids[part])
            for part, table in self.tables.items()
        }

    def get_parts(self, row_ids: pd.Index) -> pd.Series:
        """Return the part of the table that each row comes from."""
        indices = np.searchsorted(list(self.first_row_ids.values()), row_ids, side="right") - 1
        return pd.Series(pd.array(list(self.tables), dtype="str").take(indices), row_ids)

    def get_line_numbers(self, row_ids: pd.Index) -> np.ndarray | None:
        """Return the line of each row in its file, or None unless every table has line numbers."""
        tables = self.tables.values()
        arrays = [table.line_numbers for table in tables if table.line_numbers is not None]
        return np.concatenate(arrays)[row_ids] if len(arrays) == len(tables) else None

    def get_missing_columns(self, part: str) -> list[str]:
        """Return the columns of `data` that the table of `part` lacks."""
        return [name for name in self.tables["train"].cells if name not in self.tables[part].cells]

    def count_skipped_lines(self) -> dict[str, int]:
        """Return the number of lines that are not rows, by reason."""
        tables = self.tables.values()
        counts = {
            "ruled lines": sum(table.separator_line_count for table in tables),
            "repeated headers": sum(len(table.repeated_header_lines) for table in tables),
        }
        return {reason: count for reason, count in counts.items() if count}

    def locate_row(self, row_id: int) -> str:
        """Return a phrase such as "line 12 of data", for an error message."""
        part = self.get_parts(pd.Index([row_id])).item()
        index, line_numbers = row_id - self.first_row_ids[part], self.tables[part].line_numbers
        position = f"row {index}" if line_numbers is None else f"line {line_numbers[index]}"
        return f"{position} of {OPTION_BY_PART[part]}"


def concatenate_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack the frames, casting a column to text if its dtype kind differs between them."""
    if len(frames) == 1:
        return frames[0]
    text_dtypes = {
        name: "str" for name in frames[0] if len({frame[name].dtype.kind for frame in frames}) > 1
    }
    return pd.concat([frame.astype(text_dtypes) for frame in frames])


def _align_cells(cells: pd.DataFrame, columns: list[str], first_row_id: int) -> pd.DataFrame:
    blank_column = pd.Series(index=cells.index, dtype="str")
    aligned_columns = {name: _strip_text(cells.get(name, blank_column)) for name in columns}
    return pd.DataFrame(aligned_columns, copy=False).set_axis(cells.index + first_row_id)


def _strip_text(values: pd.Series) -> pd.Series:
    return values.str.strip() if isinstance(values.dtype, pd.StringDtype) else values
