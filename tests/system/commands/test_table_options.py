"""One `isel select` run with validation rows, weights, reviews, ignored columns and `output`."""

import io
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

from isel_mlflow.cli.main import main
from tests.support.artifacts import download_artifact, format_flags, read_artifact_table
from tests.support.datasets import FAST_PARAMS, make_mixed_table

DATA_ROW_COUNT = 200
SHARED_ROW_IDS = list(range(100, 200, 5))
REVIEWED_ROW_IDS = list(range(10))
AS_TYPED = {"dtype": "str", "keep_default_na": False}


def make_typed_table(row_count, seed):
    table = make_mixed_table(row_count, seed)
    keys = [f"{seed}x{row_id}" for row_id in table.index]
    return table.assign(
        income=table["income"].map("{:.4f}".format),
        id=[f"K{key}" for key in keys],
        email=[f"user{key}@example.com" for key in keys],
        weight=1 + table.index % 4,
        reviewed_label="",
    )


@pytest.fixture(scope="module")
def input_rows(tmp_path_factory, empty_store):
    """The cells of data.csv and checked.csv by row id; both are in the working directory."""
    directory = tmp_path_factory.mktemp("table_options")
    table = make_typed_table(DATA_ROW_COUNT, seed=0)
    validation_table = pd.concat([table.loc[SHARED_ROW_IDS], make_typed_table(70, seed=1)])
    table.loc[REVIEWED_ROW_IDS, "reviewed_label"] = table["answer"]
    table.loc[REVIEWED_ROW_IDS, "answer"] = table["answer"].map({"yes": "no", "no": "yes"})
    table.to_csv(directory / "data.csv", index=False)
    validation_table.to_csv(directory / "checked.csv", index=False)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(directory)
        monkeypatch.setenv("ISEL_HOME", str(directory / "state"))
        mlflow.set_tracking_uri(f"sqlite:///{shutil.copy(empty_store, directory)}")
        experiment_id = mlflow.create_experiment("test", str(directory / "artifacts"))
        monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", experiment_id)
        frames = [pd.read_csv(name, **AS_TYPED) for name in ("data.csv", "checked.csv")]
        yield pd.concat(frames, ignore_index=True)


@pytest.fixture(scope="module")
def output(input_rows):
    options = {
        "data": "data.csv",
        "validation_data": "checked.csv",
        "target": "answer",
        "sample_weight": "weight",
        "classifier": "decision_tree",
        "max_leaves": 4,
        "output": "selected.csv",
    }
    with redirect_stdout(io.StringIO()) as stdout:
        assert main(["select", *format_flags(options | FAST_PARAMS)]) == 0
    return stdout.getvalue()


@pytest.fixture(scope="module")
def run(output):
    return mlflow.get_run(mlflow.last_active_run().info.run_id)


@pytest.fixture(scope="module")
def split(run):
    return read_artifact_table(run, "selection/split.csv", index_col="row")


@pytest.fixture(scope="module")
def selected(run):
    return read_artifact_table(run, "selection/selected_indices.csv", index_col="row")


@pytest.mark.parametrize(
    "expected",
    [
        "180 training, 61 validation and 29 test rows",
        "Left out 20 rows: replaced by the same row in validation_data",
        "Labels corrected by reviewed_label: 10",
        "'id' names the rows, so it is stored",
        "selected rows to",
    ],
)
def test_output_describes_the_rows_and_columns(output, expected):
    assert expected in output


def test_split_numbers_the_validation_rows_after_data(split):
    assert split["validation_row"].dropna().to_dict() == {200 + row: row for row in range(90)}


def test_no_test_row_is_also_a_training_row(split, input_rows):
    ids = input_rows["id"][split.index]
    assert set(ids[split["part"] == "test"]).isdisjoint(ids[split["part"] != "test"])


def test_row_diagnostics_mark_the_validation_rows(run, split):
    rows = read_artifact_table(run, "selection/rows.csv", index_col="row")
    assert rows["part"].to_dict() == split.query("part != 'test'")["part"].to_dict()


def test_selected_indices_have_the_id_and_the_line_in_each_file(selected, input_rows):
    assert selected["id"].tolist() == input_rows["id"][selected.index].tolist()
    assert selected["line"].tolist() == (selected.index % DATA_ROW_COUNT + 2).tolist()


def test_output_file_has_every_cell_as_in_the_input(selected, input_rows):
    expected = input_rows.loc[selected.index].reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv("selected.csv", **AS_TYPED), expected)


def test_selected_rows_have_the_features_as_typed_and_the_reviewed_labels(run, input_rows):
    rows = read_artifact_table(run, "selection/selected_rows.csv", **AS_TYPED)
    labels = input_rows["reviewed_label"].replace("", None).fillna(input_rows["answer"])
    columns = ["id", "income", "debt", "visits", "town", "answer"]
    expected = input_rows.assign(answer=labels).loc[rows.pop("row").astype(int), columns]
    pd.testing.assert_frame_equal(rows, expected.reset_index(drop=True))


def test_ignored_column_is_stored_nowhere(run):
    for path in filter(Path.is_file, Path("artifacts").rglob("*")):
        is_parquet = path.suffix == ".parquet"
        content = pd.read_parquet(path).to_csv().encode() if is_parquet else path.read_bytes()
        assert b"@example.com" not in content, path


def test_test_score_is_weighted(run, split, input_rows):
    test_rows = input_rows.loc[split.query("part == 'test'").index]
    model = mlflow.pyfunc.load_model(run.data.tags["isel.model_uri"])
    features = pd.read_csv(io.StringIO(test_rows.to_csv(index=False)))
    is_correct = np.asarray(model.predict(features)) == test_rows["answer"]
    expected = np.average(is_correct, weights=test_rows["weight"].astype(float))
    assert run.data.metrics["test_shipped"] == pytest.approx(expected)


def test_logged_tree_has_at_most_max_leaves(run):
    assert len(pd.read_csv(download_artifact(run, "served_model/rules.csv"))) <= 4


def test_lineage_lists_both_tables(run):
    sources = {item.tags[0].value: item.dataset.source for item in run.inputs.dataset_inputs}
    assert "data.csv" in sources["training"]
    assert "checked.csv" in sources["validation"]


def test_output_must_differ_from_validation_data(input_rows, run_isel):
    options = {"data": "data.csv", "target": "answer", "validation_data": "checked.csv"}
    _, error = run_isel("select", expected_status=2, output="checked.csv", **options)
    assert "must differ" in error
