"""JIT compilation with numba, cached on disk per version of the kernel sources."""

import ast
import hashlib
import inspect
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

PACKAGE_DIRECTORY = Path(__file__).parents[1]
DIGEST_LENGTH = 16


def _find_imported_paths(source: bytes) -> Iterator[Path]:
    """Yield the path that each `from` import would have if it were a module of this package."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and node.module:
            parent = PACKAGE_DIRECTORY.parent.joinpath(*node.module.split("."))
            yield parent.with_suffix(".py")
            yield from (parent / f"{alias.name}.py" for alias in node.names)


@cache
def _hash_kernel_sources(source_path: Path) -> str:
    """Return a digest of a file and of the kernel files that it imports, transitively."""
    source = source_path.read_bytes()
    digest = hashlib.sha256(source)
    for path in _find_imported_paths(source):
        if path.is_file() and b"@kernel" in path.read_bytes():
            digest.update(_hash_kernel_sources(path).encode())
    return digest.hexdigest()[:DIGEST_LENGTH]


@cache
def get_cache_directory(source_path: Path) -> Path | None:
    """Return a writable cache directory for the kernels of a file, or None if there is none.

    numba does not detect a change to a callee in another file, so the name of the directory
    includes a digest of the imported kernel files.
    """
    name = f"kernels-{_hash_kernel_sources(source_path)}"
    parents = [PACKAGE_DIRECTORY / "__pycache__", user_cache_path("isel_mlflow")]
    if configured_directory := os.environ.get("NUMBA_CACHE_DIR"):
        parents.insert(0, Path(configured_directory))
    for parent in parents:
        directory = parent / name
        try:
            directory.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=directory).close()
        except OSError:
            continue
        return directory
    return None


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that compiles a function, which releases the GIL, on its first call.

    Parameters
    ----------
    **options
        Passed to `numba.njit`. `fastmath` defaults to an explicit False, because an unset value is
        inherited from whichever caller triggers the compilation.
    """

    def compile_lazily(function: Callable[..., Any]) -> Any:
        cache_directory = get_cache_directory(Path(inspect.getfile(function)))
        jit_options = {"fastmath": False, "nogil": True, "cache": bool(cache_directory), **options}
        numba_config: Any = numba.config
        previous_directory = numba_config.CACHE_DIR
        numba_config.CACHE_DIR = str(cache_directory or previous_directory)
        try:
            return numba.njit(**jit_options)(function)
        finally:
            numba_config.CACHE_DIR = previous_directory

    return compile_lazily
