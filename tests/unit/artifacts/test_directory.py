import json

import pandas as pd
import pytest

from isel_mlflow.artifacts.directory import FORMAT_VERSION, ArtifactDirectory
from isel_mlflow.exceptions import InputError


@pytest.fixture
def directory(tmp_path):
    return ArtifactDirectory(tmp_path)


def test_newer_format_is_rejected(directory):
    directory.write_bytes("job.json", json.dumps({"format": FORMAT_VERSION + 1}).encode())
    with pytest.raises(InputError, match=r"job\.json was written by a newer release"):
        directory.read_json("job.json")


def test_text_columns_round_trip_unchanged(directory):
    cells = ["007", "=1+1", "'=1+1", "NA"]
    directory.write_table("table.csv", pd.DataFrame({"id": cells}))
    assert directory.read_table("table.csv", text_columns=("id",))["id"].tolist() == cells


def test_compressed_table_replaces_the_uncompressed_file(directory, monkeypatch):
    directory.write_table("table.csv", pd.DataFrame({"row": [1]}))
    monkeypatch.setattr("isel_mlflow.artifacts.directory.COMPRESSION_THRESHOLD_BYTES", 0)
    directory.write_table("table.csv", pd.DataFrame({"row": [2, 3]}))
    assert [path.name for path in directory.root.iterdir()] == ["table.csv.gz"]
    assert directory.read_table("table.csv")["row"].tolist() == [2, 3]
