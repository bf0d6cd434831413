"""Files as other programs save them, read by `select` and `predict`."""

import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.artifacts import download_artifact, read_artifact_table
from tests.support.datasets import make_mixed_table

NO_SEARCH_OPTIONS = {"judge": "training", "max_iterations": 0, "effort": 0.01, "n_jobs": 1}


@pytest.fixture
def table(store):
    return make_mixed_table(120)


@pytest.fixture
def run_select(run_isel):
    return lambda path, **options: run_isel("select", data=path, **NO_SEARCH_OPTIONS, **options)


def read_stored_features(run):
    return pd.read_parquet(download_artifact(run, "data/features.parquet"))


def test_directory_name_of_a_single_parquet_file_is_not_the_target(table, run_select):
    Path("month=4").mkdir()
    table.to_parquet("month=4/loans.parquet")
    run, _ = run_select("month=4/loans.parquet")
    assert run.data.params["target_used"] == "answer"


def test_stale_pandas_index_gives_no_ids(table, run_select):
    indexed_table = table.set_axis(pd.RangeIndex(100, 220, name="id"))
    pq.write_table(pa.Table.from_pandas(indexed_table).slice(10), "table.parquet")
    run, _ = run_select("table.parquet")
    assert "id" not in read_artifact_table(run, "selection/selected_indices.csv")


def test_int96_date_after_2262_is_preserved(table, run_select):
    dates = [datetime.datetime(9999, 12, 31), datetime.datetime(2020, 1, 1)] * 60
    arrow_table = pa.Table.from_pandas(table).add_column(0, "valid_to", pa.array(dates))
    pq.write_table(arrow_table, "table.parquet", use_deprecated_int96_timestamps=True)
    run, _ = run_select("table.parquet")
    assert str(read_stored_features(run)["valid_to"].iloc[0]).startswith("9999-12-31")


def test_parquet_with_arrow_dtypes_has_all_its_features(table, run_select):
    table.convert_dtypes(dtype_backend="pyarrow").to_parquet("table.parquet")
    run, _ = run_select("table.parquet")
    assert list(read_stored_features(run)) == ["income", "debt", "visits", "town"]


def test_arff_with_tabs_has_its_values(table, run_select):
    header = "@relation t\n@attribute income numeric\n@attribute answer {no,yes}\n@data\n"
    rows = table[["income", "answer"]].to_csv(sep="\t", index=False, header=False)
    Path("table.arff").write_text(header + rows)
    run, _ = run_select("table.arff")
    assert read_stored_features(run)["income"].astype(float).tolist() == table["income"].tolist()


def test_spss_file_is_rejected_by_name(table, run_select):
    Path("table.sav").write_bytes(b"$FL2@(#) SPSS DATA FILE" + bytes(range(256)))
    _, stderr = run_select("table.sav", expected_status=2)
    assert "SPSS" in stderr


def test_full_width_label_joins_its_class(table, run_select):
    table.loc[table.index[table["answer"] == "yes"][:5], "answer"] = "ｙｅｓ"
    table.to_csv("table.csv", index=False)
    _, stdout = run_select("table.csv")
    assert "(2 classes)" in stdout


def test_feature_of_ones_and_blanks_is_served_as_booleans(table, run_select, run_isel):
    is_member = (table["answer"] == "yes") ^ (table.index % 6 == 0)
    table.insert(0, "member", is_member.map({True: "1", False: ""}))
    table.to_csv("table.csv", index=False)
    table.assign(member=is_member).to_csv("booleans.csv", index=False)
    run, _ = run_select("table.csv")
    for name in ("table", "booleans"):
        run_isel("predict", run_id=run.info.run_id, data=f"{name}.csv", output=f"{name}_scores.csv")
    assert Path("booleans_scores.csv").read_text() == Path("table_scores.csv").read_text()
