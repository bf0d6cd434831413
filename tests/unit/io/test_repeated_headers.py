"""Files that were concatenated with their headers."""

import pytest

from isel_mlflow.config import TableConfig
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.reading import read_table

HEADER = "income,debt,sold\n"
ROWS = "low,low,no\nhigh,low,yes\nlow,high,no\nhigh,high,yes\n" * 5


def read_text(directory, text):
    path = directory / "table.csv"
    path.write_text(text, encoding="utf-8")
    return read_table(path, TableConfig())


@pytest.mark.parametrize("second_header", [HEADER, f"\ufeff{HEADER}", '"Income", "Debt",SOLD\n'])
def test_repeated_header_is_skipped(tmp_path, second_header):
    table = read_text(tmp_path, HEADER + ROWS + second_header + ROWS)
    assert table.cells.to_csv(index=False) == HEADER + ROWS + ROWS
    assert table.repeated_header_lines == (22,)


def test_header_in_another_order_raises(tmp_path):
    with pytest.raises(InputError, match="line 22 repeats the header"):
        read_text(tmp_path, f"{HEADER}{ROWS}debt,income,sold\n{ROWS}")


def test_repeated_first_data_row_is_not_a_header(tmp_path):
    assert len(read_text(tmp_path, "red,yes\nblue,no\n" * 20).cells) == 40
