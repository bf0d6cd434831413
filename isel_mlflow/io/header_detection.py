"""Finds where a table starts below any title lines, and whether it has a header row."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from isel_mlflow.exceptions import InputError
from isel_mlflow.io.table import Header, Record, generate_column_name
from isel_mlflow.schema.hints import PANDAS_INDEX_COLUMN, ROW_LABELS_COLUMN
from isel_mlflow.schema.limits import check_size
from isel_mlflow.schema.parsing import QUANTITY_MISSING_TOKENS, normalize_name
from isel_mlflow.schema.units import CURRENCY_PATTERN

HEAD_LINE_COUNT = 200  # the leading lines from which the format and the header are detected
NUMBER_PATTERN = re.compile(
    rf"[-+(]?({CURRENCY_PATTERN})? ?-?(\d[\d.,\s]*|[.,]\d+)([eE][-+]?\d+)? ?"
    rf"({CURRENCY_PATTERN}|%)?\)?|[-+]?[iI]nf(inity)?"
)
GENERATED_NAME_PATTERN = re.compile(r"column\d+")
MIN_COLUMN_COUNT = 2  # a feature and the target
MIN_RANGE_HEADER_LENGTH = 3  # a shorter record like 0,1 may be data
MIN_NUMERIC_FRACTION = 0.8  # of the cells of a numeric column
MAX_CATEGORICAL_UNIQUE_FRACTION = 0.25
MAX_REPEATED_HEADER_FRACTION = 0.2  # a row that repeats more often is data
MIN_HEADER_FILL_RATIO = 0.6  # of the median non-blank cell count; title lines have fewer


@dataclass(frozen=True)
class HeaderOptions:
    """What is known about the header before the file is read.

    Attributes
    ----------
    header : {"auto", "yes", "no"}
        Whether the file has a header row.
    expected_columns : collection of str
        The columns of the training table, if the file has new rows for it.
    """

    header: str = "auto"
    expected_columns: Collection[str] = ()

    def count_expected_columns(self, cells: list[str]) -> int:
        """Return how many of `expected_columns` occur in `cells`."""
        if not self.expected_columns:
            return 0
        return len(set(map(normalize_name, cells)).intersection(self.expected_columns))


@dataclass(frozen=True)
class TableLayout:
    """The columns of a table, and the 1-based line from which records are data rows."""

    column_names: list[str]
    header: Header | None
    first_data_line: int


def count_non_blank(cells: list[str]) -> int:
    """Return the number of cells that contain more than whitespace."""
    return sum(bool(cell.strip()) for cell in cells)


def trim_record(line_number: int, cells: list[str], column_count: int) -> list[str]:
    """Drop trailing blank cells; raise InputError unless that leaves `column_count` cells."""
    if len(cells) < column_count or count_non_blank(cells[column_count:]):
        raise InputError(f"line {line_number} has {len(cells)} cells; expected {column_count}.")
    return cells[:column_count]


def make_unique_names(headings: Iterable[object]) -> list[str]:
    """Return a unique column name for each of `headings`, which may be blank or duplicated."""
    names, name_counts = [], Counter[str]()
    for column_index, heading in enumerate(headings):
        base_name = normalize_name(heading)
        if column_index == 0 and base_name in ("", PANDAS_INDEX_COLUMN):
            base_name = ROW_LABELS_COLUMN
        name = base_name = base_name or generate_column_name(column_index)
        while name_counts[name]:
            name = f"{base_name}.{name_counts[base_name]}"
            name_counts[base_name] += 1
        name_counts[name] += 1
        names.append(name)
    return names


def _is_range_header(cells: list[str]) -> bool:
    """Return True for ``0,1,2``, the header that pandas writes for unnamed columns."""
    column_indices = [str(index) for index in range(len(cells))]
    return len(cells) >= MIN_RANGE_HEADER_LENGTH and cells == column_indices


def _differs_from_data_rows(first_row: list[str], data_rows: list[list[str]]) -> bool:
    """Return True if `first_row` has text in numeric columns, or unseen categories."""
    header_votes = []
    for first_cell, *cells in zip(first_row, *data_rows, strict=False):
        heading = first_cell.strip()
        values = [cell.strip() for cell in cells if cell.strip() not in QUANTITY_MISSING_TOKENS]
        if heading in QUANTITY_MISSING_TOKENS or not values:
            continue
        number_count = sum(bool(NUMBER_PATTERN.fullmatch(value)) for value in values)
        is_numeric_column = number_count > MIN_NUMERIC_FRACTION * len(values)
        if is_numeric_column and not NUMBER_PATTERN.fullmatch(heading):
            return True
        if len(set(values)) <= MAX_CATEGORICAL_UNIQUE_FRACTION * len(values):
            header_votes.append(heading not in values)
    if header_votes:
        return sum(header_votes) > len(header_votes) / 2
    return not any(NUMBER_PATTERN.fullmatch(cell.strip()) for cell in first_row)


def normalize_heading(cell: str) -> str:
    """Return `cell` without case, padding, quotes and byte order marks."""
    return cell.strip('\ufeff"\xa0\t ').casefold()


def normalize_header_cells(cells: Iterable[str]) -> list[str]:
    """Return the non-blank `cells`, normalized."""
    return list(filter(None, map(normalize_heading, cells)))


def _drop_repeated_headers(first_row: list[str], data_rows: list[list[str]]) -> list[list[str]]:
    """Return `data_rows` without the repetitions of `first_row`, if it could be a header."""
    headings = sorted(normalize_header_cells(first_row))
    other_rows = [row for row in data_rows if sorted(normalize_header_cells(row)) != headings]
    is_rare = len(data_rows) - len(other_rows) <= MAX_REPEATED_HEADER_FRACTION * len(data_rows)
    return other_rows if is_rare and len(set(headings)) == len(headings) else data_rows


def _is_header(first_row: list[str], data_rows: list[list[str]], options: HeaderOptions) -> bool:
    if options.header != "auto":
        return options.header == "yes"
    if options.count_expected_columns(first_row):
        return True
    expected_columns = options.expected_columns
    if expected_columns and all(map(GENERATED_NAME_PATTERN.fullmatch, expected_columns)):
        return False
    data_rows = _drop_repeated_headers(first_row, data_rows)
    return _is_range_header(first_row) or _differs_from_data_rows(first_row, data_rows)


def _find_first_record(head: list[Record], column_count: int, options: HeaderOptions) -> int:
    """Return the index in `head` of the first record that is not a title line."""
    match_counts = [options.count_expected_columns(cells) for _, cells in head]
    if max(match_counts):
        return match_counts.index(max(match_counts))
    median_count = sorted(count_non_blank(cells) for _, cells in head)[len(head) // 2]
    min_count = min(median_count, max(MIN_COLUMN_COUNT, MIN_HEADER_FILL_RATIO * median_count))
    for index, (_, cells) in enumerate(head):
        if len(cells) >= column_count - 1 and count_non_blank(cells) >= min_count:
            return index
    return 0


def _is_labelled_row(record: Record, column_count: int) -> bool:
    _, cells = record
    return len(cells) == column_count and bool(cells[-1].strip())


def detect_layout(head: list[Record], options: HeaderOptions) -> TableLayout:
    """Return the layout of the table whose leading non-blank records are `head`."""
    # Reversed, so that a tie is resolved in favour of data rows over title lines.
    column_count = Counter(len(cells) for _, cells in reversed(head)).most_common(1)[0][0]
    check_size(features=column_count)
    if column_count < MIN_COLUMN_COUNT and not options.expected_columns:
        raise InputError("the file has only one column; a table needs features and a target.")
    first_index = _find_first_record(head, column_count, options)
    line_number, first_row = head[first_index]
    data_rows = [cells for _, cells in head[first_index + 1 :] if len(cells) == column_count]
    omits_first_cell = False
    if len(first_row) == column_count - 1:
        # The data rows either start with a row label or end with a separator.
        omits_first_cell = any(cells[-1].strip() for cells in data_rows)
        first_row = ["", *first_row] if omits_first_cell else [*first_row, ""]
    first_row = trim_record(line_number, first_row, column_count)

    if _is_header(first_row, data_rows, options):
        names = make_unique_names(first_row)
        header = Header(line_number, dict(zip(names, first_row, strict=True)), omits_first_cell)
        return TableLayout(names, header, first_data_line=line_number + 1)
    # Without a header, a mostly blank record that has a label is a data row, not a title.
    while first_index and _is_labelled_row(head[first_index - 1], column_count):
        first_index -= 1
    first_data_line, _ = head[first_index]
    names = [generate_column_name(index) for index in range(column_count)]
    return TableLayout(names, None, first_data_line)
