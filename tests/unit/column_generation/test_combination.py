import numpy as np

from isel_mlflow.column_generation.column import Column
from isel_mlflow.column_generation.combination import combine_columns

OBJECTIVE_VALUES = {(0,): 0.7, (1,): 0.6, (2,): 0.5, (0, 1): 0.72, (0, 2): 0.8, (0, 1, 2): 0.75}


def evaluate_columns(columns):
    for column in columns:
        column.objective_value = OBJECTIVE_VALUES[tuple(column.row_indices)]
    return columns


def make_single_row_columns():
    return evaluate_columns([Column(np.array([row]), "random") for row in range(3)])


def test_columns_are_added_while_the_union_improves():
    chosen_columns, union = combine_columns(make_single_row_columns(), evaluate_columns, max_rows=3)
    assert [column.row_indices.tolist() for column in chosen_columns] == [[0], [2]]
    assert union.row_indices.tolist() == [0, 2]


def test_union_does_not_exceed_max_rows():
    _, union = combine_columns(make_single_row_columns(), evaluate_columns, max_rows=1)
    assert union.row_indices.tolist() == [0]
