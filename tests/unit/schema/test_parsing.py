"""Parsing cells with an inferred or a stored schema."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from isel_mlflow.schema.inference import infer_schema
from isel_mlflow.schema.parsing import apply_schema
from tests.support.table_files import DATES


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$67,349", "$1,200", "-$5", "($20)"], [67349, 1200, -5, -20]),
        (["8.90%", "10 %", "-0.5%", "0"], [8.9, 10, -0.5, 0]),
        (["1.234,50 €", "12,00 €", "7,25- €"], [1234.5, 12, -7.25]),
        (["$   1,200.00", "$   -", "$7.50"], [1200, 0, 7.5]),
        (["٣", "١٢"], [3, 12]),
        (["€1.200", "€25.000"], [1200, 25000]),
        (["950", "1.200", "25.000"], [950, 1200, 25000]),
        (["950", "1,200", "25,000"], [950, 1200, 25000]),
        (["1.250", "2.500"], [1.25, 2.5]),
        (["12,34,567", "1,000.5"], [1234567, 1000.5]),
        (["1\u202f234,5", "\u22127"], [1234.5, -7]),
        (["1.5", " ", "?", "2"], [1.5, np.nan, np.nan, 2]),
        (["TRUE", "false", ""], [1, 0, np.nan]),
        ([1.5, "2", Decimal("3.5"), None], [1.5, 2, 3.5, np.nan]),
        ([f"{weight} kg" for weight in range(0, 84, 7)], list(range(0, 84, 7))),
        (["16-Mar-2019", "1-May-2019"], [17971, 18017]),
        (["16-Mar-19", "01-MAY-19"], [17971, 18017]),
        (["May 1, 2019", "March 16, 2019"], [18017, 17971]),
        (["16/03/2019", "17/03/2019 12:00", "2019-03-18"], [17971, 17972.5, 17973]),
        (["3/16/19 6:00 PM", "3/17/19"], [17971.75, 17972]),
        (["2019-03-16", "2019-03-16T18:00:00+06:00"], [17971, 17971.5]),
        (["2019-03-16 12:00:00 UTC", "2019-03-17 00:00:00 UTC"], [17971.5, 17972]),
        (["Mar 2019", "May 2019"], [17956, 18017]),
        (["1:30:00", "26:00:05", "1 day, 0:00:01"], [5400, 93605, 86401]),
        (["PT1H30M", "P2D"], [5400, 172800]),
        ([f"{hour}h 30m" for hour in range(12)], [hour * 3600 + 1800 for hour in range(12)]),
        ([f"{hour}:00 PM" for hour in range(1, 12)], [(12 + hour) * 3600 for hour in range(1, 12)]),
        (pd.to_timedelta([1, 90], "s"), [1, 90]),
        (pd.array([1, None, 3], "int64[pyarrow]"), [1, np.nan, 3]),
        (pd.array([True, None, False], "bool[pyarrow]"), [1, np.nan, 0]),
        (pd.array(["$1", None, "$3"], pd.ArrowDtype(pa.string())), [1, np.nan, 3]),
        (pd.array(DATES[:2], "timestamp[us][pyarrow]"), [18262, 18263]),
        (pd.array(DATES[:2].date, "date32[pyarrow]"), [18262, 18263]),
        (pd.array(pd.to_timedelta([1, 90], "s"), "duration[s][pyarrow]"), [1, 90]),
    ],
    ids=lambda cells: str(cells[0]),
)
def test_cells_parse_the_same_in_a_batch_and_row_by_row(cells, expected):
    frame = pd.DataFrame({"a": cells})
    schema = infer_schema(frame)
    np.testing.assert_array_equal(apply_schema(frame, schema)["a"], expected)
    row_results = [apply_schema(frame.loc[[index]], schema)["a"].item() for index in frame.index]
    np.testing.assert_array_equal(row_results, expected)


@pytest.mark.parametrize(
    ("training_cells", "new_cell"),
    [
        (["$5", "$7"], "€5"),
        (["5", "7"], "5%"),
        (["5", "7"], "1,234"),
        (["16/03/2019", "17/03/2019"], "03/16/2019"),
        (["16/03/2019", "17/03/2019"], "today"),
        (["1:30:00", "2:00:00"], "long"),
    ],
)
def test_cell_in_another_format_raises_with_feature_and_row(training_cells, new_cell):
    schema = infer_schema(pd.DataFrame({"a": training_cells}))
    with pytest.raises(ValueError, match=f"'a' must be .* row 0 has '{new_cell}'"):
        apply_schema(pd.DataFrame({"a": [new_cell]}), schema)


def test_boolean_maps_only_to_an_equivalent_category():
    schema = infer_schema(pd.DataFrame({"paid": ["Yes", "No"], "sex": ["F", "M"]}))
    X = apply_schema(pd.DataFrame({"paid": [1, False], "sex": [0, "F"]}), schema)
    assert X.to_dict("list") == {"paid": ["Yes", "No"], "sex": ["0", "F"]}


def test_format_1_schema_gives_unchanged_values():
    schema = [
        {"name": "n", "kind": "numeric", "reason": "", "layout": None},
        {"name": "c", "kind": "categorical", "reason": "", "layout": None},
        {"name": "d", "kind": "date", "reason": "", "layout": "%d/%m/%Y %H:%M"},
    ]
    cells = {"n": ["1.200", "950"], "c": ["None", "TRUE"], "d": ["16/03/2019 12:00", "2019-03-17"]}
    expected = {"n": [1.2, 950], "c": ["None", "true"], "d": [17971.5, 17972]}
    assert apply_schema(pd.DataFrame(cells), schema).to_dict("list") == expected
