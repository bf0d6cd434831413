"""Finds the user's source files and the installed packages that an estimator needs."""

import ast
import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from isel_mlflow.artifacts.import_scope import OWN_MODULE_PREFIXES, is_library_path
from isel_mlflow.artifacts.served_package import LOADER_PACKAGE


@dataclass(frozen=True)
class Dependencies:
    """What must be importable to load and call an estimator.

    Attributes
    ----------
    sources : dict of str to bytes
        The content of each of the user's source files, by its path in a code directory.
    packages : set of str
        The top-level names of all other modules, except those of the standard library.
    """

    sources: dict[str, bytes] = field(default_factory=dict)
    packages: set[str] = field(default_factory=set)


class _ModuleRecorder(cloudpickle.Pickler):
    """Records the module of every class, function and module that it pickles."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO(), buffer_callback=lambda buffer: None)  # skips array data
        self.module_names: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self.module_names.add(value.__name__)
        elif isinstance(value, type | FunctionType) and value.__module__:
            self.module_names.add(value.__module__)
        else:
            self.module_names.add(type(value).__module__)
        return super().reducer_override(value)


def find_dependencies(estimator: Any) -> Dependencies:
    """Return the modules that `estimator` refers to, and those that the user's modules import."""
    recorder = _ModuleRecorder()
    recorder.dump(estimator)
    dependencies = Dependencies()
    pending_names, visited_names = recorder.module_names, set()
    while pending_names:
        name = pending_names.pop()
        visited_names.add(name)
        parent_name = name.rpartition(".")[0]
        imported_names = {parent_name} if parent_name else set()
        if source := find_user_source(name):
            path, content = source
            dependencies.sources[path.as_posix()] = content
            imported_names.update(_iterate_imports(content, path.parent.parts))
        elif not parent_name and not _is_provided(name):
            dependencies.packages.add(name)
        pending_names |= imported_names - visited_names
    return dependencies


def find_user_source(module_name: str) -> tuple[Path, bytes] | None:
    """Return the relative path and the content of a module on `sys.path` that is not installed."""
    package_name = module_name.partition(".")[0]
    if package_name in sys.stdlib_module_names or package_name.startswith(OWN_MODULE_PREFIXES):
        return None
    stem = module_name.replace(".", "/")
    for directory in sys.path:
        for path in (Path(stem, "__init__.py"), Path(f"{stem}.py")):
            source_path = Path(directory, path).absolute()
            if source_path.is_file():
                return None if is_library_path(source_path) else (path, source_path.read_bytes())
    return None


def _iterate_imports(source: bytes, package_parts: tuple[str, ...]) -> Iterator[str]:
    """Yield the absolute name of everything that `source` imports, inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base_parts = package_parts[: len(package_parts) + 1 - node.level] if node.level else ()
            module_parts = [*base_parts, *filter(None, [node.module])]
            yield from (".".join([*module_parts, alias.name]) for alias in node.names)


def _is_provided(package_name: str) -> bool:
    """Return True for a package that needs no requirement, since Python or the model has it."""
    return package_name in (*sys.stdlib_module_names, LOADER_PACKAGE, "__main__")
