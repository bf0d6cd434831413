"""The Parquet reader."""

from datetime import datetime

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from isel_mlflow.config import TableConfig
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.reading import read_table
from isel_mlflow.schema.limits import SIZE_LIMITS
from tests.support.table_files import TABLE, get_labels, save_and_load


def test_partition_key_becomes_a_column(tmp_path):
    dataset = save_and_load(
        tmp_path, lambda path: TABLE.to_parquet(path, partition_cols=["answer"]), "partitions"
    )
    expected = TABLE.sort_values("answer", kind="stable")
    assert dataset.X["income"].tolist() == expected["income"].tolist()
    assert get_labels(dataset) == expected["answer"].tolist()


def test_byte_limit_applies_to_decoded_text(tmp_path, monkeypatch):
    monkeypatch.setitem(SIZE_LIMITS, "bytes", 50_000)
    with pytest.raises(InputError, match="50,000 bytes"):
        save_and_load(tmp_path, TABLE.assign(town="x" * 1000).to_parquet, "table.parquet")


def test_file_in_a_partition_directory_gets_no_partition_column(tmp_path):
    (tmp_path / "month=4").mkdir()
    path = tmp_path / "month=4" / "table.parquet"
    TABLE.to_parquet(path)
    assert list(read_table(path, TableConfig()).cells) == list(TABLE)


@pytest.mark.parametrize("has_pandas_metadata", [True, False])
def test_partition_key_does_not_replace_the_default_target(tmp_path, has_pandas_metadata):
    table = pa.Table.from_pandas(TABLE.assign(month=TABLE.index % 3)[["month", *TABLE]])
    if not has_pandas_metadata:
        table = table.replace_schema_metadata()
    dataset = save_and_load(
        tmp_path, lambda path: parquet.write_to_dataset(table, path, ["month"]), "partitions"
    )
    assert dataset.target == TABLE.columns[-1]


def test_later_files_may_widen_types_and_add_columns(tmp_path):
    parquet.write_table(pa.table({"n": [1], "town": [None], "y": ["a"]}), tmp_path / "0.parquet")
    columns = {"n": [1.5], "town": ["x"], "new": [2.5], "y": ["b"]}
    parquet.write_table(pa.table(columns), tmp_path / "1.parquet")
    cells = read_table(tmp_path, TableConfig()).cells
    assert cells.to_csv(index=False).split() == ["n,town,new,y", "1.0,,,a", "1.5,x,2.5,b"]


def test_directory_of_different_tables_raises(tmp_path):
    parquet.write_table(pa.table({"a": [1], "y": [1]}), tmp_path / "0.parquet")
    parquet.write_table(pa.table({"b": [1], "y": [1]}), tmp_path / "1.parquet")
    with pytest.raises(InputError, match="different columns"):
        read_table(tmp_path, TableConfig())


@pytest.mark.parametrize(
    ("index", "row_count", "expected"),
    [
        (pd.RangeIndex(100, 103, name="key"), 3, {"key": [100, 101, 102], "y": [0, 1, 2]}),
        (pd.RangeIndex(100, 103, name="key"), 2, {"y": [0, 1]}),
        (pd.Index([7, 3, 5], name="key"), 2, {"key": [7, 3], "y": [0, 1]}),
        (pd.Index([7, 3, 5]), 2, {"y": [0, 1]}),
    ],
    ids=["range", "stale range", "stored", "unnamed"],
)
def test_named_index_is_a_column_unless_stale(tmp_path, index, row_count, expected):
    path = tmp_path / "table.parquet"
    parquet.write_table(pa.table(pd.DataFrame({"y": [0, 1, 2]}, index)).slice(0, row_count), path)
    assert read_table(path, TableConfig()).cells.to_dict("list") == expected


def test_int96_timestamp_after_2262_does_not_overflow(tmp_path):
    end_date = datetime(9999, 12, 31)
    table = pa.Table.from_pandas(TABLE)
    table = table.add_column(0, "end", [[end_date, datetime(1970, 1, 2)] * (len(TABLE) // 2)])
    dataset = save_and_load(
        tmp_path,
        lambda path: parquet.write_table(table, path, use_deprecated_int96_timestamps=True),
        "table.parquet",
    )
    assert set(dataset.X["end"]) == {1, (end_date - datetime(1970, 1, 1)).days}


@pytest.mark.parametrize(
    ("arrow_type", "value"),
    [(pa.dictionary(pa.int8(), pa.string()), "a"), (pa.list_(pa.int64()), [1]), (pa.string(), "a")],
    ids=["dictionary", "list", "string"],
)
def test_column_with_an_arrow_dtype_is_read(tmp_path, arrow_type, value):
    column = pd.Series([value] * len(TABLE), dtype=pd.ArrowDtype(arrow_type))
    frame = TABLE.assign(town=column)
    assert len(save_and_load(tmp_path, frame.to_parquet, "table.parquet").X) == len(TABLE)


def test_arrow_dtypes_give_the_same_features_as_numpy_dtypes(tmp_path):
    frame = TABLE.assign(day=pd.date_range("2020-01-01", periods=len(TABLE)))[["day", *TABLE]]
    arrow_frame = frame.convert_dtypes(dtype_backend="pyarrow")
    expected = save_and_load(tmp_path, frame.to_parquet, "numpy.parquet")
    result = save_and_load(tmp_path, arrow_frame.to_parquet, "arrow.parquet")
    pd.testing.assert_frame_equal(result.X, expected.X)
