"""Predicates for the estimator parameter values that an incremental evaluator supports."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

type ParameterCheck = Callable[[Any], bool]


def allow_any(value: Any) -> bool:
    """Return True for every value."""
    return True


def allow_integer(value: Any) -> bool:
    """Return True if `value` is an integer."""
    return isinstance(value, Integral)


def allow_values(*allowed_values: Any) -> ParameterCheck:
    """Return a check that passes only for the given scalars or None."""
    return lambda value: (value is None or np.isscalar(value)) and value in allowed_values
