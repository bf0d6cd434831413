"""The linear relaxation of the master problem, in the `packing` and `single` formulations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
import pulp

BITS_PER_BYTE = 8
MOST_SIGNIFICANT_BIT = 0b1000_0000
MAX_DOMINANCE_CHECKS = 50  # only the densest constraints are tested for implying others
DUALITY_GAP_TOLERANCE = 1e-6
ZERO_DUAL_TOLERANCE = 1e-12


@dataclass(frozen=True)
class MasterSolution:
    """The optimal value and the dual solution of the relaxed master problem.

    Attributes
    ----------
    row_indices, dual_values : ndarray
        For `packing`, the training rows with a positive dual value, and those values.
    convexity_dual : float or None
        For `single`, the dual value of the convexity constraint.
    """

    objective_value: float
    row_indices: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    dual_values: np.ndarray = field(default_factory=lambda: np.empty(0))
    convexity_dual: float | None = None

    def get_dual_values(self, row_indices: np.ndarray) -> np.ndarray:
        """Return the dual value π of each of `row_indices`, which must be distinct."""
        _, requested_indices, stored_indices = np.intersect1d(
            row_indices, self.row_indices, assume_unique=True, return_indices=True
        )
        dual_values = np.zeros(len(row_indices))
        dual_values[requested_indices] = self.dual_values[stored_indices]
        return dual_values

    def compute_dual_cost(self, row_indices: np.ndarray) -> float:
        """Return the sum of the dual values of the constraints that contain this column."""
        return float(self.get_dual_values(row_indices).sum()) + (self.convexity_dual or 0.0)


def solve_relaxation(
    column_row_indices: Sequence[np.ndarray], objective_values: Sequence[float], formulation: str
) -> MasterSolution:
    """Solve the relaxed master problem for `formulation`, which is "packing" or "single"."""
    if formulation == "single":
        convexity_constraint = np.ones((1, len(column_row_indices)), bool)
        optimum, dual_values = _solve_linear_program(convexity_constraint, objective_values)
        return MasterSolution(optimum, convexity_dual=float(dual_values[0]))
    row_indices, constraint_matrix = _build_packing_constraints(column_row_indices)
    optimum, dual_values = _solve_linear_program(constraint_matrix, objective_values)
    order = np.argsort(row_indices)
    positive_indices = order[dual_values[order] > ZERO_DUAL_TOLERANCE]
    return MasterSolution(optimum, row_indices[positive_indices], dual_values[positive_indices])


def _build_packing_constraints(
    column_row_indices: Sequence[np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Return one training row for each non-redundant constraint, and the constraint matrix."""
    column_count = len(column_row_indices)
    covered_rows = np.unique(np.concatenate(column_row_indices))
    byte_count = ceil(column_count / BITS_PER_BYTE)
    bitsets = np.zeros((len(covered_rows), byte_count), np.uint8)
    for column_index, row_indices in enumerate(column_row_indices):
        byte, bit = divmod(column_index, BITS_PER_BYTE)
        bitsets[np.searchsorted(covered_rows, row_indices), byte] |= MOST_SIGNIFICANT_BIT >> bit
    _, distinct_indices = np.unique(bitsets.view(f"V{byte_count}").ravel(), return_index=True)
    bitsets = bitsets[distinct_indices]
    constraint_matrix = np.unpackbits(bitsets, axis=1, count=column_count).astype(bool)

    # A constraint is implied by any other whose columns are a superset of its own.
    is_required = np.ones(len(bitsets), bool)
    densest_first = np.argsort(-constraint_matrix.sum(1), kind="stable")
    for index in densest_first[:MAX_DOMINANCE_CHECKS]:
        if is_required[index]:
            is_required &= (bitsets & ~bitsets[index]).any(1)
            is_required[index] = True
    return covered_rows[distinct_indices[is_required]], constraint_matrix[is_required]


def _solve_linear_program(
    constraint_matrix: np.ndarray, objective_values: Sequence[float]
) -> tuple[float, np.ndarray]:
    """Maximise c·x subject to Ax <= 1 and x >= 0; return the optimum and the dual values."""
    # Stated as a minimisation, because solvers disagree on the sign of a maximisation's duals.
    model = pulp.LpProblem("master", pulp.LpMinimize)
    # An upper bound on a variable would absorb the dual values.
    variables = [model.add_variable(f"x{index}", 0) for index in range(len(objective_values))]
    model += pulp.lpSum(
        -float(value) * variable
        for value, variable in zip(objective_values, variables, strict=True)
    )
    constraint_names = [f"r{index}" for index in range(len(constraint_matrix))]
    for name, coefficients in zip(constraint_names, constraint_matrix, strict=True):
        model += pulp.lpSum(variables[index] for index in np.flatnonzero(coefficients)) <= 1, name
    model.solve(pulp.HiGHS(msg=False, mip=False))

    primal_values = np.array([variable.varValue or 0.0 for variable in variables])
    optimum = float(primal_values @ np.asarray(objective_values))
    constraints: list[Any] = [model.get_constraint_by_name(name) for name in constraint_names]
    dual_values = -np.array([constraint.pi for constraint in constraints], np.float64)
    if not np.isclose(dual_values.sum(), optimum, atol=DUALITY_GAP_TOLERANCE):
        raise RuntimeError(
            f"HiGHS did not solve the master problem: the primal objective is {optimum}, "
            f"but the dual objective is {dual_values.sum()}."
        )
    return optimum, dual_values
