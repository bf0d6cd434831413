"""Commands that read what another command wrote or stored."""

from pathlib import Path

import pandas as pd
import pytest

from isel_mlflow.cli.commands import select
from tests.support.artifacts import read_artifact_table
from tests.support.datasets import make_mixed_table


def test_select_learns_nothing_from_the_audit_columns_and_stores_no_ignored_id(store, run_isel):
    table = make_mixed_table(150)
    table.insert(0, "id", [f"private-{row_id}" for row_id in table.index])
    table.to_csv("data.csv", index=False)
    run_isel("audit", data="data.csv", ignore="id", output="audited.csv")
    run, _ = run_isel("select", data="audited.csv", ignore="id")
    features = read_artifact_table(run, "data/features.csv").query("kind != 'ignored'")
    assert run.data.params["target_used"] == "answer"
    assert features["name"].tolist() == ["income", "debt", "visits", "town"]
    for path in filter(Path.is_file, Path("artifacts").rglob("*")):
        assert b"private-" not in path.read_bytes(), path


def test_refitted_run_with_validation_rows_is_promoted_again_without_its_files(store, run_isel):
    make_mixed_table(150).to_csv("data.csv", index=False)
    make_mixed_table(120, seed=1).to_csv("checked.csv", index=False)
    tables = {"data": "data.csv", "validation_data": "checked.csv"}
    run, _ = run_isel("main", **tables, trials=0, refit=True)
    refit_rows = read_artifact_table(run, "selection/refit_indices.csv")
    assert set(refit_rows.query("row >= 150")["part"]) == {"validation"}
    for path in tables.values():
        Path(path).unlink()
    run_isel("promote", run_id=run.info.run_id, model_name="other")
    assert store.get_model_version_by_alias("other", "champion").run_id == run.info.run_id


@pytest.fixture
def interrupted_run_id(store, run_isel, monkeypatch):
    """The id of a `select --output` run that stopped before its search."""

    def raise_error(*_):
        raise RuntimeError("interrupted")

    make_mixed_table(150).to_csv("data.csv", index=False)
    with monkeypatch.context() as patch:
        patch.setattr(select, "select_rows", raise_error)
        run, _ = run_isel("select", expected_status=1, data="data.csv", output="selected.csv")
    return run.info.run_id


def test_resumed_run_writes_the_cells_as_typed(interrupted_run_id, run_isel):
    run, _ = run_isel("resume", run_id=interrupted_run_id)
    rows = read_artifact_table(run, "selection/selected_rows.csv", dtype="str")
    pd.testing.assert_frame_equal(
        rows.drop(columns="row"), pd.read_csv("selected.csv", dtype="str")
    )


def test_output_is_not_written_from_a_changed_table(interrupted_run_id, run_isel):
    make_mixed_table(150, seed=1).to_csv("data.csv", index=False)
    _, error = run_isel("resume", expected_status=2, run_id=interrupted_run_id)
    assert "an input table changed" in error
    assert not Path("selected.csv").exists()
