"""The column generation loop, compared with the linear program over all columns."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linprog

from isel_mlflow.column_generation import loop
from isel_mlflow.column_generation.column import Column

ROW_COUNT = 6
ALL_SUBSETS = [
    np.array(subset)
    for size in range(1, ROW_COUNT + 1)
    for subset in combinations(range(ROW_COUNT), size)
]


class ExactColumnGenerator:
    """Prices by enumerating every subset."""

    objective_offset = 0.0

    def __init__(self, objective_values):
        self.objective_values = objective_values

    def generate_initial_columns(self):
        value = self.objective_values[-1]
        return [Column(ALL_SUBSETS[-1], "all", objective_value=value, accepted=True)]

    def price_columns(self, existing_columns, master_solution, iteration_number, restart_count):
        best = np.argmax(self.objective_values - compute_dual_costs(master_solution))
        return [Column(ALL_SUBSETS[best], "priced", objective_value=self.objective_values[best])]

    def pop_fit_failures(self):
        return []

    def is_timed_out(self):
        return False


class ScriptedColumnGenerator(ExactColumnGenerator):
    """Returns one column per iteration, with the next of `objective_values`."""

    def generate_initial_columns(self):
        return [Column(ALL_SUBSETS[-1], "all", objective_value=0.5, accepted=True)]

    def price_columns(self, existing_columns, master_solution, iteration_number, restart_count):
        value = self.objective_values[iteration_number - 1]
        return [Column(ALL_SUBSETS[iteration_number], "priced", objective_value=value)]


@pytest.mark.parametrize(
    ("objective_values", "expected_count"),
    [
        ([0.6, 0.7, 0.701, 0.9], 3),
        ([0.6, 0.7, 0.8, 0.9], 4),
        ([0.3, 0.4, 0.6, 0.7], 4),
        ([0.6, 0.6, 0.6, 0.7, 0.7, 0.8, 0.9, 1.0], 3),
        ([0.6, 0.6, 0.7, 0.7, 0.8, 0.8, 0.8, 1.0], 7),
    ],
)
def test_search_stops_after_a_quarter_of_its_iterations_without_gain(
    objective_values, expected_count
):
    generator, max_iterations = ScriptedColumnGenerator(objective_values), len(objective_values)
    _, *iterations = loop.generate_columns(generator, "single", max_iterations, 9, min_gain=0.01)
    assert len(iterations) == expected_count


def compute_dual_costs(solution):
    return np.array([solution.compute_dual_cost(subset) for subset in ALL_SUBSETS])


def draw_objective_values(seed):
    relative_sizes = [len(subset) / ROW_COUNT for subset in ALL_SUBSETS]
    return np.random.default_rng(seed).random(len(ALL_SUBSETS)) * relative_sizes


def solve_complete_program(objective_values, formulation):
    matrix = np.ones((1, len(ALL_SUBSETS)))
    if formulation == "packing":
        matrix = np.array([[row in subset for subset in ALL_SUBSETS] for row in range(ROW_COUNT)])
    return -linprog(-objective_values, matrix.astype(float), np.ones(len(matrix))).fun


@pytest.mark.parametrize("formulation", ["packing", "single"])
@pytest.mark.parametrize(("seed", "max_master_columns"), [(0, 9), (1, 300), (2, 9), (3, 300)])
def test_exact_pricing_reaches_the_optimum_with_strong_duality(
    formulation, seed, max_master_columns, monkeypatch
):
    monkeypatch.setattr(loop, "MAX_MASTER_COLUMNS", max_master_columns)
    objective_values = draw_objective_values(seed)
    optimum = solve_complete_program(objective_values, formulation)
    generator = ExactColumnGenerator(objective_values)

    history = list(loop.generate_columns(generator, formulation, 100, max_restarts=2))

    solution = history[-1].master_solution
    assert solution.objective_value == pytest.approx(optimum)
    assert solution.compute_dual_cost(np.arange(ROW_COUNT)) == pytest.approx(optimum)
    assert (objective_values - compute_dual_costs(solution)).max() <= 1e-7
    accepted = [iteration.columns[0].accepted for iteration in history]
    assert accepted[-4:] == [True, False, False, False]
