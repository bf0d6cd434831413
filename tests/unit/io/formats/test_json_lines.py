"""The JSON Lines reader."""

import pytest

from isel_mlflow.config import TableConfig
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.reading import read_table_chunks
from tests.support.table_files import save_and_load


def test_line_that_is_not_an_object_raises(tmp_path):
    with pytest.raises(InputError, match="line 2 is not one JSON object"):
        save_and_load(tmp_path, '{"a": 1, "y": 2}\n[1]\n')


def test_expected_key_that_all_lines_omit_raises(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"a": 1}\n{"a": 2, "B": 3}\n')
    with pytest.raises(InputError, match="no line has the feature 'b'"):
        list(read_table_chunks(path, TableConfig(), ["a", "b"]))
