"""Decides which types a skops file may contain. The list that a model stores is never used."""

import sys
from collections.abc import Collection
from contextlib import suppress
from importlib import import_module
from typing import Any

from isel_mlflow.artifacts.dependencies import find_user_source
from isel_mlflow.artifacts.served_package import LOADER_PACKAGE
from isel_mlflow.exceptions import InputError

# skops trusts scikit-learn's public estimators, NumPy's ufuncs and the basic containers itself.
DATA_TYPES = frozenset(
    {"builtins.bytearray", "builtins.object", "collections.OrderedDict", "collections.defaultdict"}
    | {"functools.partial", "numpy.dtype", "pandas.to_datetime", "pandas.to_numeric"}
    | {"numpy.asarray", "numpy.clip", "numpy.nan_to_num", "numpy.ravel", "numpy.squeeze"}
    | {f"{LOADER_PACKAGE}.served_pipeline.{name}" for name in ("RowParser", "ServedPipeline")}
)
CLASS_PREFIXES = ("sklearn.", "xgboost.", "numpy.random.", "scipy.sparse.", "scipy.interpolate.")
FUNCTION_PREFIXES = ("sklearn.feature_selection.", "sklearn.metrics.", "sklearn.preprocessing.")


def find_untrusted_types(type_names: Collection[str]) -> list[str]:
    """Return the names that are no data type, no part of an estimator library and no user code."""
    names = [name for name in type_names if name not in DATA_TYPES]
    values = {name: _resolve_type(name) for name in names if not _is_user_code(name)}
    estimator_prefixes = [
        f"{name.partition('.')[0]}."
        for name, value in values.items()
        if hasattr(value, "__sklearn_tags__")
    ]
    class_prefixes = (*CLASS_PREFIXES, *estimator_prefixes)
    return sorted(
        name
        for name, value in values.items()
        if not _is_defined_in(
            value, class_prefixes if isinstance(value, type) else FUNCTION_PREFIXES
        )
    )


def check_trusted_types(type_names: Collection[str]) -> None:
    """Raise InputError if a model contains a type that `find_untrusted_types` returns."""
    if untrusted_names := find_untrusted_types(type_names):
        raise InputError(
            f"The model refers to {', '.join(untrusted_names)}, which is not installed or not a "
            "trusted part of an estimator. It was not loaded."
        )


def _is_user_code(type_name: str) -> bool:
    module_name = type_name.rpartition(".")[0]
    is_user_module = find_user_source(module_name) is not None
    # A name that a user's module only imports, such as os.system, is not the user's code.
    return is_user_module and _is_defined_in(_resolve_type(type_name), (f"{module_name}.",))


def _resolve_type(type_name: str) -> Any:
    """Return the named class or function; None if it is missing or in the standard library."""
    module_name, _, name = type_name.rpartition(".")
    is_script = module_name.endswith("__main__")
    if not is_script and module_name.partition(".")[0] not in sys.stdlib_module_names:
        with suppress(ImportError, AttributeError, ValueError):
            return getattr(import_module(module_name), name)
    return None


def _is_defined_in(value: Any, module_prefixes: tuple[str, ...]) -> bool:
    module_name = getattr(value, "__module__", None)
    # scikit-learn's compiled losses report the module name "_loss".
    return module_name == "_loss" or f"{module_name}.".startswith(module_prefixes)
