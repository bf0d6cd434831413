"""Rejection of ambiguous dates and durations."""

import pytest

from isel_mlflow.exceptions import InputError
from tests.support.table_files import DATES, ROW_COUNT, TABLE, save_and_load


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"] * 40, "order of day, month and year"),
        ([*DATES[:40].strftime("%d/%m/%Y"), *DATES[40:].strftime("%d %b %Y")], "mixes date"),
        ([*DATES[1:].strftime("%d/%m/%Y"), "31/02/2020"], "31/02/2020"),
        ([f"{hour}:30" + ":00" * (hour % 2) for hour in range(ROW_COUNT)], "minutes and seconds"),
    ],
    ids=["ambiguous order", "mixed date formats", "invalid date", "mixed duration formats"],
)
def test_ambiguous_or_invalid_cells_raise(tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        save_and_load(tmp_path, TABLE.assign(visits=cells))
