"""Messages for binary files."""

import gzip
import pickle

import pytest

from isel_mlflow.exceptions import InputError
from tests.support.table_files import CSV_TEXT, ROW_COUNT, TABLE, save_and_load

SPSS_HEAD = b"$FL2@(#) SPSS DATA FILE" + bytes(40) + b"\xff\xfe"


@pytest.mark.parametrize(
    ("content", "file_name", "message"),
    [
        (SPSS_HEAD, "survey.sav", "SPSS format"),
        (gzip.compress(SPSS_HEAD), "survey.csv.gz", "SPSS format"),
        (b"\x72\x02\x01\x00\xff", "survey.dta", "Stata format"),
        (TABLE.to_feather, "table.data", "Feather"),
        (pickle.dumps([1]), "table", "pickle"),
        (TABLE.to_parquet, "table.csv", "must end in .parquet"),
        (b"\xfe\x07" + bytes(20), "table.bin", "unknown binary format"),
    ],
    ids=["SPSS", "compressed", "by suffix", "Feather", "pickle", "misnamed", "unknown"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_binary_format_is_named(tmp_path, content, file_name, message, encoding):
    with pytest.raises(InputError, match=message):
        save_and_load(tmp_path, content, file_name, encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_text_that_starts_like_a_signature_is_read(tmp_path, encoding):
    dataset = save_and_load(tmp_path, f"ORC{CSV_TEXT}".encode(encoding), encoding=encoding)
    assert len(dataset.X) == ROW_COUNT
