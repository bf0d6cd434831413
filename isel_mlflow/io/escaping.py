"""Escapes CSV cells with which a spreadsheet could call a function or a program (CSV injection).

Other cells, such as ``-A0`` and ``+ve``, are written unchanged, so that ids and labels still join.
"""

import re

import pandas as pd

FORMULA_START_PATTERN = "\\s*[=+\\-@\uff1d\uff0b\uff0d\uff20]"  # ASCII or full-width
CALL_PATTERN = re.compile(
    r"[^\W\d][\d.]*\s*[(\uff08]"  # a function: SUM(
    r"|[|\uff5c]"  # a program, through DDE: cmd|' /C calc'!A0
    r"|[!\uff01]\s*\S|'#"  # a reference to another file: 'book.xlsx'!A1
)
PUNCTUATION_PATTERN = "[(|!'\uff08\uff5c\uff01]"  # every call and every escaped cell has one
# Formats 1 and 2 escaped every cell that starts with a sign, so the prefix is removed from all.
ESCAPED_SIGN_PATTERN = r"'+[=+\-@\t\r][\s\S]+"


def _find_calls(text: pd.Series) -> pd.Series:
    """Return a mask of the cells that could call a function or a program."""
    candidates = text[text.str.match(FORMULA_START_PATTERN)].unique()
    # Python's `re`, unlike that of Arrow, matches function names in any alphabet.
    return text.isin(list(filter(CALL_PATTERN.search, candidates)))


def _find_escaped_cells(text: pd.Series) -> pd.Series:
    """Return a mask of the cells from which `unescape_formulas` removes an apostrophe."""
    is_escaped_call = text.str.startswith("'") & _find_calls(text.str.lstrip("'"))
    return is_escaped_call | text.str.fullmatch(ESCAPED_SIGN_PATTERN)


class FormulaEscaper:
    """Puts an apostrophe before each cell that could call a function or a program, and counts them.

    If `is_reversible`, a cell that already resembles an escaped one gets an apostrophe too.
    """

    def __init__(self, is_reversible: bool = False) -> None:
        self.is_reversible = is_reversible
        self.escaped_count = 0

    def escape_cells(self, cells: pd.Series) -> pd.Series:
        """Return numeric `cells` unchanged, and others as escaped strings."""
        if cells.dtype.kind in "fiub":
            return cells
        text = cells.astype("str")
        is_candidate = text.str.contains(PUNCTUATION_PATTERN)
        if not is_candidate.any():
            return text
        candidates = text[is_candidate].drop_duplicates()
        is_unsafe = _find_calls(candidates)
        if self.is_reversible:
            is_unsafe |= _find_escaped_cells(candidates)
        needs_prefix = text.isin(candidates[is_unsafe])
        self.escaped_count += int(needs_prefix.sum())
        return text.mask(needs_prefix, "'" + text)

    def escape_header(self, column_names: pd.Index) -> list[str]:
        """Return the escaped `column_names`."""
        return self.escape_cells(pd.Series(column_names, dtype="str")).tolist()

    def escape_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `table` with escaped cells. Column names may be duplicated."""
        return pd.concat([self.escape_cells(cells) for _, cells in table.items()], axis=1)


def escape_table(table: pd.DataFrame) -> pd.DataFrame:
    """Escape the header and the cells of an artifact, so that `unescape_formulas` restores them."""
    escaper = FormulaEscaper(is_reversible=True)
    return escaper.escape_rows(table).set_axis(escaper.escape_header(table.columns), axis=1)


def unescape_formulas(cells: pd.Series) -> pd.Series:
    """Invert `escape_table` for one column."""
    candidates = cells[cells.str.startswith("'")]
    return cells.mask(cells.isin(candidates[_find_escaped_cells(candidates)]), cells.str[1:])


def describe_escaped_cells(escaped_count: int) -> list[str]:
    """Return a line of output on the escaped cells, or no line if there are none."""
    if not escaped_count:
        return []
    noun = "cell" if escaped_count == 1 else "cells"
    return [
        f"Escaped {escaped_count:,} {noun} with a leading apostrophe, because a spreadsheet would "
        "call a function or a program. Write .parquet, .jsonl or .xlsx for the unescaped text."
    ]
