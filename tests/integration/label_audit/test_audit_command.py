"""The `audit` command."""

import csv
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import f1_score

from tests.support.artifacts import download_artifact, read_artifact_table
from tests.support.corruption import make_corrupted_dataset
from tests.support.label_noise import write_mislabelled_csv

pytestmark = pytest.mark.usefixtures("store")


def read_csv_cells(path):
    return list(csv.reader(Path(path).read_text().splitlines()))


def test_audit_appends_results_to_unchanged_cells_and_logs_only_results(run_isel):
    table, is_mislabelled = write_mislabelled_csv("input.csv")
    run, stdout = run_isel("audit", data="input.csv", target="answer", output="audited.csv")

    output_rows = read_csv_cells("audited.csv")
    assert [cells[:-4] for cells in output_rows] == read_csv_cells("input.csv")
    header, *appended_rows = [cells[-4:] for cells in output_rows]
    assert header == ["label_quality", "suggested_label", "mislabelled", "reviewed_label"]
    assert appended_rows[100] == ["", "", "", ""]
    assert [flag == "True" for _, _, flag, _ in appended_rows] == is_mislabelled.tolist()
    assert {cells[-1] for cells in appended_rows} == {""}

    assert "Flagged 24 of 239 labels" in stdout
    assert "model-labelled" in stdout

    assert run.data.metrics["estimated_wrong_share"] == pytest.approx(0.1, abs=0.02)
    flagged_counts = read_artifact_table(run, "audit/confused.csv").set_index("label")["flagged"]
    assert flagged_counts.to_dict() == table["answer"][is_mislabelled].value_counts().to_dict()
    artifact_paths = [path for path in download_artifact(run, "").rglob("*") if path.is_file()]
    assert [path for path in artifact_paths if b"do not log" in path.read_bytes()] == []


def test_drop_flagged_omits_mislabelled_rows(run_isel):
    table, is_mislabelled = write_mislabelled_csv("input.csv")
    run_isel("audit", data="input.csv", target="answer", output="clean.csv", drop_flagged=True)
    output_ids = pd.read_csv("clean.csv", dtype=str)["id"]
    assert output_ids.tolist() == table["id"][~is_mislabelled].tolist()


def test_output_equal_to_data_is_rejected_without_writing(run_isel, table_path):
    original_bytes = table_path.read_bytes()
    _, stderr = run_isel(
        "audit", expected_status=2, data=table_path, output=table_path, drop_flagged=True
    )
    assert "output must differ from data" in stderr
    assert table_path.read_bytes() == original_bytes


def test_drop_flagged_without_output_is_rejected_without_writing(run_isel, table_path):
    original_bytes = table_path.read_bytes()
    _, stderr = run_isel("audit", expected_status=2, data=table_path, drop_flagged=True)
    assert "drop_flagged requires" in stderr
    assert table_path.read_bytes() == original_bytes


@pytest.mark.parametrize("method", ["reviewed_label", "overwrite"])
def test_reviews_persist_through_later_audits(run_isel, method):
    _, is_mislabelled = write_mislabelled_csv("input.csv")
    run_isel("audit", data="input.csv", target="answer", output="first.csv")
    first = pd.read_csv("first.csv", dtype=str)
    column = "answer" if method == "overwrite" else method
    first.loc[:15, column] = first["suggested_label"]
    first.loc[[16, 100], "reviewed_label"] = first.loc[16, "answer"]  # confirmed, and was blank
    first.to_csv("first.csv", index=False)
    run_isel("audit", data="first.csv", target="answer", output="second.csv")
    _, stdout = run_isel("audit", data="second.csv", target="answer", output="third.csv")

    third = pd.read_csv("third.csv", dtype=str)
    assert list(third) == list(first)
    assert "Of the 18 reviewed labels, 16 were corrected." in stdout
    is_flagged = third["mislabelled"] == "True"
    assert not is_flagged[[*range(17), 100]].any()
    assert is_flagged[17:][is_mislabelled[17:]].all()
    assert read_csv_cells("third.csv") == read_csv_cells("second.csv")


def test_ignored_columns_and_group_names_are_not_stored(run_isel):
    table, _ = write_mislabelled_csv("input.csv")
    table["email"] = [f"person{index}@example.com" for index in table.index]
    table["clinic"] = [f"private clinic {index // 24}" for index in table.index]
    table["id"] = "secret-key-" + table["id"]
    table.to_csv("input.csv", index=False)
    run, _ = run_isel(
        "audit", data="input.csv", target="answer", group="clinic", ignore="id,clinic"
    )

    assert read_artifact_table(run, "audit/groups.csv")["group"][0] == "the group of record 1"
    paths = [path for path in download_artifact(run, "").rglob("*") if path.is_file()]
    stored_bytes = b"".join(path.read_bytes() for path in paths)
    for text in (b"@example.com", b"private clinic", b"secret-key"):
        assert text not in stored_bytes


def test_validation_data_reveals_faulty_branch_by_rule_and_by_group(run_isel):
    dataset = make_corrupted_dataset()
    table = dataset.X.assign(label=dataset.y)
    table.insert(0, "till", table["branch"] + (table.index % 8).astype(str))
    table.to_csv("input.csv", index=False)
    checked = dataset.X_val.assign(till="head office", label=dataset.y_val)
    wrong_row = table[dataset.is_wrong].head(1)
    corrected_row = wrong_row.replace({"label": {"yes": "no", "no": "yes"}})
    pd.concat([checked, corrected_row]).to_csv("checked.csv", index=False)
    run, stdout = run_isel(
        "audit", data="input.csv", validation_data="checked.csv", group="till", output="out.csv"
    )

    output = pd.read_csv("out.csv")
    assert f1_score(dataset.is_wrong, output["mislabelled"]) > 0.8
    assert output["label_quality"][wrong_row.index].item() == 0
    assert "  branch is north: " in stdout
    rule = read_artifact_table(run, "audit/rules.csv").iloc[0]
    assert rule["rows"] == (table["branch"] == "north").sum() - 1
    groups = read_artifact_table(run, "audit/groups.csv")
    assert groups["group"].head(8).str.startswith("north").all()
