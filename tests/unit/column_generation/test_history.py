import numpy as np

from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.history import rank_columns


def test_ranking_omits_failed_columns_and_keeps_the_order_of_ties():
    row_indices = np.arange(2)
    columns = [
        Column(row_indices, "first tied", objective_value=0.5),
        Column(row_indices, "failed", error="ValueError"),
        Column(row_indices, "best", objective_value=0.9),
        Column(row_indices, "second tied", objective_value=0.5),
    ]
    origins = [column.origin for column in rank_columns(columns)]
    assert origins == ["best", "first tied", "second tied"]
