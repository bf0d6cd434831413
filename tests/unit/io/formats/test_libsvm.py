"""The LIBSVM reader."""

from tests.support.table_files import get_labels, save_and_load


def test_features_that_a_chunk_omits_are_zero(tmp_path, monkeypatch):
    monkeypatch.setattr("isel_mlflow.io.line_batches.MAX_BATCH_CHARACTERS", 1)
    content = "".join(f"+1 1:{value}.5\n-1 3:{value} # note\n" for value in range(1, 5))
    dataset = save_and_load(tmp_path, content, "no_suffix")
    assert get_labels(dataset)[:2] == [1, -1]
    assert dataset.X[:2].to_dict("list") == {"feature1": [1.5, 0], "feature3": [0, 1]}
