"""Size limits on input tables."""

import gzip

import pytest

from isel_mlflow.exceptions import InputError
from isel_mlflow.schema.limits import SIZE_LIMITS
from tests.support.table_files import CSV_TEXT, save_and_load


@pytest.mark.parametrize(
    ("limit_name", "limit"),
    [
        ("rows", 50),
        ("features", 4),
        ("cells", 300),
        ("classes", 1),
        ("bytes", 999),
        ("bytes_in_a_line", 20),
        ("characters_in_a_cell", 5),
    ],
)
def test_exceeded_limit_raises(tmp_path, monkeypatch, limit_name, limit):
    monkeypatch.setitem(SIZE_LIMITS, limit_name, limit)
    with pytest.raises(InputError, match=f"more than {limit} {limit_name.replace('_', ' ')}"):
        save_and_load(tmp_path, CSV_TEXT)


def test_oversized_compressed_file_is_rejected_before_parsing(tmp_path, monkeypatch):
    monkeypatch.delattr("isel_mlflow.io.reading._read_text_chunks")
    content = gzip.compress(b"a,y\n" + b"x" * 6_000_000, compresslevel=1)
    with pytest.raises(InputError, match="5,000,000 bytes in a line"):
        save_and_load(tmp_path, content, "table.csv.gz")
