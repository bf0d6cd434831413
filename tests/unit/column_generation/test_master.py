"""The master problem, on examples that can be solved by hand."""

import numpy as np
import pytest

from isel_mlflow.column_generation.master import MasterSolution, solve_relaxation

NESTED_COLUMNS = [np.array([1]), np.array([1, 3])]
NESTED_VALUES = [0.6, 0.7]


@pytest.mark.parametrize(("formulation", "expected"), [("packing", 1.2), ("single", 0.7)])
def test_only_packing_combines_disjoint_columns(formulation, expected):
    columns = [np.array([1]), np.array([2]), np.array([1, 2])]
    solution = solve_relaxation(columns, [0.7, 0.5, 0.6], formulation)
    assert solution.objective_value == pytest.approx(expected)


def test_packing_duals_are_feasible_and_sum_to_the_optimum():
    solution = solve_relaxation(NESTED_COLUMNS, NESTED_VALUES, "packing")
    assert solution.objective_value == pytest.approx(0.7)
    assert solution.dual_values.sum() == pytest.approx(0.7)
    assert solution.compute_dual_cost(np.array([1])) >= 0.6


def test_row_in_no_column_has_zero_dual_cost():
    solution = solve_relaxation(NESTED_COLUMNS, NESTED_VALUES, "packing")
    assert solution.compute_dual_cost(np.array([2])) == 0


@pytest.mark.parametrize(
    ("row_indices", "objective_value", "expected"),
    [
        ([], 0.3, 0.3),
        ([2], 0.6, 0.6),
        ([3], 0.6, 0.5),
        ([1, 2], 0.5, -0.1),
        ([2, 3], 0.7, 0.6),
        ([1, 2, 3], 0.7, 0),
    ],
)
def test_reduced_costs_match_the_published_example(row_indices, objective_value, expected):
    solution = MasterSolution(0.7, np.array([1, 3]), np.array([0.6, 0.1]))
    dual_cost = solution.compute_dual_cost(np.array(row_indices, np.int64))
    assert objective_value - dual_cost == pytest.approx(expected)


def test_column_with_positive_reduced_cost_raises_the_optimum():
    solution = solve_relaxation([*NESTED_COLUMNS, np.array([2])], [*NESTED_VALUES, 0.6], "packing")
    assert solution.objective_value == pytest.approx(1.3)


def test_convexity_dual_equals_the_best_column_value():
    solution = solve_relaxation(NESTED_COLUMNS, NESTED_VALUES, "single")
    assert solution.convexity_dual == pytest.approx(0.7)
