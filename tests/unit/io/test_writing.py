"""Atomic writing of new tables."""

import os
import stat

import pandas as pd
import pytest

from isel_mlflow.config import TableConfig
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.reading import read_table
from isel_mlflow.io.writing import check_output_path, write_table_chunks

CHUNK = pd.DataFrame({"quality": [0.5, 1.5], "label": ["a", "b"]})


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".jsonl", ".parquet", ".xlsx"])
def test_chunks_are_written_as_one_table(tmp_path, suffix):
    output_path = tmp_path / f"output{suffix}"
    write_table_chunks([CHUNK, CHUNK], output_path)
    cells = read_table(output_path, TableConfig()).cells.astype({"quality": float})
    assert cells.to_dict("list") == {"quality": [0.5, 1.5] * 2, "label": ["a", "b"] * 2}


@pytest.mark.parametrize("suffix", [".arff", ".json", ".xls", ".svm", ".csv.zip", ".parquet.gz"])
def test_unsupported_output_format_raises(tmp_path, suffix):
    with pytest.raises(InputError, match="cannot be written"):
        write_table_chunks([CHUNK], tmp_path / f"output{suffix}")


def test_failure_preserves_the_existing_file(tmp_path):
    def generate_chunks():
        yield CHUNK
        raise InputError("invalid row")

    output_path = tmp_path / "output.csv"
    output_path.write_text("existing content")
    with pytest.raises(InputError, match="invalid row"):
        write_table_chunks(generate_chunks(), output_path)
    assert output_path.read_text() == "existing content"
    assert list(tmp_path.iterdir()) == [output_path]


CHUNK_TEXT = "quality,label\n0.5,a\n1.5,b\n"


def test_existing_file_keeps_its_mode(tmp_path):
    output_path = tmp_path / "output.csv"
    output_path.touch(mode=0o600)
    write_table_chunks([CHUNK], output_path)
    assert stat.S_IMODE(output_path.stat().st_mode) == 0o600


@pytest.mark.parametrize("create_link", [os.symlink, os.link])
def test_link_is_written_through(tmp_path, create_link):
    target_path, link_path = tmp_path / "target", tmp_path / "link.csv"
    target_path.write_text("existing content, which is longer than the new content")
    create_link(target_path, link_path)
    write_table_chunks([CHUNK], link_path)
    assert target_path.read_text() == CHUNK_TEXT


def test_fifo_receives_the_table(tmp_path):
    fifo_path = tmp_path / "output.csv"
    os.mkfifo(fifo_path)
    with open(os.open(fifo_path, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_table_chunks([CHUNK], fifo_path)
        assert reader.read() == CHUNK_TEXT


@pytest.mark.parametrize("output_name", ["link.csv", "parts/output.parquet"])
def test_output_that_would_alter_an_input_raises(tmp_path, output_name):
    (tmp_path / "parts").mkdir()
    (tmp_path / "data.csv").touch()
    (tmp_path / "link.csv").symlink_to("data.csv")
    with pytest.raises(InputError, match="output must"):
        check_output_path(tmp_path / output_name, [None, tmp_path / "data.csv", tmp_path / "parts"])
