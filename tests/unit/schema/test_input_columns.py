"""A user's Pipeline receives the table as pandas reads it, whichever client sent the rows."""

import io

import pandas as pd
import pytest

from isel_mlflow.datasets.pipeline_input import infer_input_column
from isel_mlflow.schema.features import create_feature
from isel_mlflow.schema.parsing import cast_columns

CSV_TEXT = """count,gaps,rate,flag,optional,code,day,price
57,1,0.5,True,true,A1,2024-01-31,$5
3,,1e3,False,,7,2024-02-01,NA
007,2,NA,True,FALSE,,2024-02-02,$7
"""


def infer_columns(cells, source_dtypes=None):
    return [
        infer_input_column(create_feature(name, "text"), values, source_dtypes)
        for name, values in cells.items()
    ]


@pytest.fixture
def cells():
    return pd.read_csv(io.StringIO(CSV_TEXT), dtype="str", keep_default_na=False)


def test_unparsed_and_parsed_cells_are_cast_as_pandas_reads_them(cells):
    expected = pd.read_csv(io.StringIO(CSV_TEXT))
    pd.testing.assert_frame_equal(cast_columns(cells, infer_columns(cells)), expected)
    pd.testing.assert_frame_equal(cast_columns(expected, infer_columns(cells)), expected)


def test_typed_table_keeps_its_dtypes():
    table = pd.DataFrame(
        {
            "zip": ["007", "NA"],
            "size": pd.Categorical([1, 2]),
            "day": pd.to_datetime(["2024-01-31", "2024-02-01"], utc=True),
            "count": pd.array([1, None], dtype="Int32"),
        }
    )
    columns = infer_columns(table, dict(table.dtypes))
    pd.testing.assert_frame_equal(cast_columns(table, columns), table)
    pd.testing.assert_frame_equal(cast_columns(table.astype("str"), columns), table)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [("count", [1.5, 2.0], [1.5, 2.0]), ("code", [7.0, 8.0], ["7", "8"])],
)
def test_request_of_another_dtype_loses_no_value(cells, name, values, expected):
    request = pd.DataFrame({name: values})
    assert cast_columns(request, infer_columns(cells[[name]]))[name].tolist() == expected


def test_invalid_cell_names_its_column(cells):
    with pytest.raises(ValueError, match="'rate' must be float64"):
        cast_columns(cells.assign(rate="high"), infer_columns(cells))
