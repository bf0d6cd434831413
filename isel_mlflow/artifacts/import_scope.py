"""Imports a user's modules without mixing them with other versions of the same modules."""

import csv
import importlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from types import ModuleType

from isel_mlflow.artifacts.served_package import LOADER_PREFIX

OWN_MODULE_PREFIXES = ("isel_mlflow", LOADER_PREFIX, "__main__", "__mp_main__")
PACKAGE_DIRECTORY_NAMES = frozenset({"site-packages", "dist-packages"})


def is_library_path(path: Path) -> bool:
    """Return True if `path` belongs to the standard library or to an installed distribution."""
    is_installed = not PACKAGE_DIRECTORY_NAMES.isdisjoint(path.parts)
    if is_installed or path.is_relative_to(sysconfig.get_path("stdlib")):
        return True
    # `pip install --target` installs into a directory of any name.
    return any(entry.name in _list_installed_names(entry.parent) for entry in (path, *path.parents))


@cache
def _list_installed_names(directory: Path) -> frozenset[str]:
    """Return the entries of `directory` that an installer has recorded."""
    records = (
        distribution.read_text("RECORD") for distribution in distributions(path=[str(directory)])
    )
    lines = "\n".join(filter(None, records)).splitlines()
    return frozenset(row[0].partition("/")[0] for row in csv.reader(lines) if row)


class ImportScope:
    """The modules in `directories`, which are in `sys.modules` only while the scope is active.

    So a champion and a challenger each keep their own version of a module. Outside the scope,
    cloudpickle sends the modules' classes by value, and workers need no copy of the files.
    """

    def __init__(self, directories: Iterable[Path] = ()) -> None:
        self.directories = [directory.absolute() for directory in directories]
        self._modules: dict[str, ModuleType] = {}

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Give the scope's modules precedence over those of the same names."""
        shadowed_modules = self._remove_modules()
        original_path = sys.path
        sys.path = [*map(str, self.directories), *original_path]
        sys.modules.update(self._modules)
        importlib.invalidate_caches()
        # Bytecode files would be logged with the code.
        skipped_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            yield
        finally:
            self._modules = self._remove_modules()
            sys.modules.update(shadowed_modules)
            sys.path, sys.dont_write_bytecode = original_path, skipped_bytecode

    def allow_deferred_imports(self) -> None:
        """Append the directories to `sys.path`, for import statements inside functions."""
        sys.path.extend(path for path in map(str, self.directories) if path not in sys.path)

    def _remove_modules(self) -> dict[str, ModuleType]:
        """Remove and return the imported user modules whose package name is in `directories`."""
        names = {entry.stem for directory in self.directories for entry in directory.glob("*")}
        packages = {name for name in names if _is_user_module(name, sys.modules.get(name))}
        module_names = [name for name in sys.modules if name.partition(".")[0] in packages]
        return {name: sys.modules.pop(name) for name in module_names}


def _is_user_module(name: str, module: ModuleType | None) -> bool:
    if name.startswith(OWN_MODULE_PREFIXES):
        return False
    locations = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return any(location and not is_library_path(Path(location)) for location in locations)
