"""Resolution of `max_rows` and `column_budget` to row counts."""

from numbers import Integral

import numpy as np

from isel_mlflow.classifiers.registry import get_classifier_spec
from isel_mlflow.config import SearchConfig
from isel_mlflow.exceptions import InputError
from isel_mlflow.problem import Problem

DEFAULT_COLUMN_BUDGET = 100_000
SMALL_BUDGET_FRACTION = 0.25
ROUNDING_TOLERANCE = 1e-9  # 0.29 * 100 must give 29 rows, not 28


def resolve_max_rows(problem: Problem, search_config: SearchConfig) -> int:
    """Return the maximum number of rows in the final selection."""
    max_rows = search_config.max_rows
    if max_rows is None:
        return problem.n_rows
    return _resolve_row_count(problem, "max_rows", max_rows)


def resolve_column_budget(problem: Problem, search_config: SearchConfig) -> int:
    """Return the maximum number of rows in a column."""
    requested = search_config.column_budget
    min_rows, _ = _compute_min_column_size(problem)
    if requested is None:
        column_budget = DEFAULT_COLUMN_BUDGET + min_rows - problem.n_classes
    elif _is_fraction(requested):
        # Unlike `max_rows`, a fractional budget is raised to the smallest feasible size.
        column_budget = max(min_rows, round(requested * problem.n_rows))
    else:
        column_budget = _resolve_row_count(problem, "column_budget", requested)
    return min(column_budget, resolve_max_rows(problem, search_config))


def is_small_budget(problem: Problem, row_count: int) -> bool:
    """Return True if a limit of `row_count` excludes most training rows."""
    return row_count <= SMALL_BUDGET_FRACTION * min(problem.n_rows, DEFAULT_COLUMN_BUDGET)


def _is_fraction(value: float) -> bool:
    """The float 1.0 is a fraction of the rows, but the integer 1 is a row count."""
    return value <= 1 and not isinstance(value, Integral)


def _resolve_row_count(problem: Problem, option_name: str, value: float) -> int:
    """Convert a fraction or count to a feasible row count, or raise InputError."""
    if _is_fraction(value):
        row_count = int(value * problem.n_rows + ROUNDING_TOLERANCE)
    elif value == int(value):
        row_count = int(value)
    else:
        raise InputError(
            f"{option_name} must be a fraction of at most 1.0 or an integer; got {value!r}."
        )
    min_rows, constraint = _compute_min_column_size(problem)
    if row_count < min_rows:
        raise InputError(
            f"{option_name}={value!r} allows {row_count:,} rows, "
            f"but at least {min_rows:,} are required {constraint}."
        )
    return min(problem.n_rows, row_count)


def _compute_min_column_size(problem: Problem) -> tuple[int, str]:
    """Return the size of the smallest feasible column, and the constraint that determines it."""
    min_rows = problem.n_classes
    constraint = "to include one row of each class"
    if problem.protected_classes:
        protected_count = int(np.isin(problem.y, problem.protected_classes).sum())
        min_rows += protected_count - len(problem.protected_classes)
        constraint = "to include the protected rows and one row of each other class"
    spec = get_classifier_spec(problem.estimator)
    min_fit_rows = spec.get_min_row_count(problem.estimator)
    if min_fit_rows > min_rows:
        return min_fit_rows, f"by the classifier's {spec.min_rows_parameter}"
    return min_rows, constraint
