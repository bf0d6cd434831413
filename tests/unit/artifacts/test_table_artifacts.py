"""CSV artifacts: formula escaping and compression."""

import pandas as pd

from isel_mlflow.artifacts.directory import ArtifactDirectory
from tests.support.table_files import TABLE


def test_formulas_are_escaped_on_write_and_restored_on_read(tmp_path):
    cells = ["=SUM(1)", "@x", "-2+3", "'=quoted", "-1", "+", "plain"]
    directory = ArtifactDirectory(tmp_path)
    directory.write_table("table.csv", pd.DataFrame({"label": cells, "=SUM(A1)": -1.5}))
    assert pd.read_csv(tmp_path / "table.csv").to_dict("list") == {
        "label": ["'=SUM(1)", "@x", "-2+3", "''=quoted", "-1", "+", "plain"],
        "'=SUM(A1)": [-1.5] * len(cells),
    }
    assert directory.read_table("table.csv", text_columns=("label",))["label"].tolist() == cells


def test_large_table_is_compressed_without_loss(tmp_path, monkeypatch):
    monkeypatch.setattr("isel_mlflow.artifacts.directory.COMPRESSION_THRESHOLD_BYTES", 100)
    directory = ArtifactDirectory(tmp_path)
    directory.write_table("table.csv", TABLE)
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv.gz"]
    pd.testing.assert_frame_equal(directory.read_table("table.csv"), TABLE)
