"""Caching of read-only arrays that all evaluators of one objective share."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

from isel_mlflow.objective.objective import Objective


def cache_per_objective[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Memoize `function(objective, *hashable_args)` for the lifetime of `objective`."""
    cache: WeakKeyDictionary[Objective, dict[tuple, Result]] = WeakKeyDictionary()

    @wraps(function)
    def get_cached_result(objective: Objective, *args: Any) -> Result:
        results = cache.setdefault(objective, {})
        if args not in results:
            results[args] = function(objective, *args)
        return results[args]

    return get_cached_result
