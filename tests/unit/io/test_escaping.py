"""Escaping of CSV cells that could call a function or a program."""

import pandas as pd
import pytest

from isel_mlflow.io.escaping import escape_table, unescape_formulas
from isel_mlflow.io.writing import write_table_chunks

CALLS = [
    '=HYPERLINK("http://localhost")',
    "@SUM(A1)",
    "-2+LOG10 (3)",
    "+cmd|' /C calc'!A0",
    "\t=СУММ(1)",
    "\uff1dSUM(1)",
    "='other.xlsx'!A1",
]
PLAIN_CELLS = ["-A0", "+ve", "@user", "=1+1", "-", "+1 (555) 010", "-(20.00)", "'-A0", "f(x)"]


@pytest.mark.parametrize("suffix", [".csv", ".out"])
def test_only_calls_are_escaped_and_counted(tmp_path, suffix):
    output_path = tmp_path / f"output{suffix}"
    chunk = pd.DataFrame({"id": CALLS + PLAIN_CELLS})
    escaped_count = write_table_chunks([chunk, chunk], output_path)
    expected = [f"'{cell}" for cell in CALLS] + PLAIN_CELLS
    assert pd.read_csv(output_path)["id"].tolist() == expected * 2
    assert escaped_count == 2 * len(CALLS)


def test_artifact_cells_round_trip():
    cells = [prefix + cell for cell in CALLS + PLAIN_CELLS for prefix in ("", "'", "''")]
    escaped = escape_table(pd.DataFrame({"id": cells}))
    assert unescape_formulas(escaped["id"]).tolist() == cells


def test_cells_escaped_by_format_2_are_restored():
    stored_cells = pd.Series(["'-A0", "'+ve", "''=x", "'plain", "' =x", "'-"])
    expected = ["-A0", "+ve", "'=x", "'plain", "' =x", "'-"]
    assert unescape_formulas(stored_cells).tolist() == expected
