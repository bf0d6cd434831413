"""Kernels run without a writable cache, and are never loaded from a stale one."""

import os
import shutil
import subprocess
import sys

from tests.support.artifacts import PROJECT_ROOT

CALLER_SOURCE = """
from isel_mlflow.callee import inner
from isel_mlflow.utils.jit import kernel

@kernel()
def outer():
    return inner()
"""
CALLEE_TEMPLATE = """
from isel_mlflow.utils.jit import kernel

@kernel()
def inner():
    return {}
"""
SCRIPT = "from isel_mlflow.caller import outer; print(outer(), len(outer.stats.cache_hits))"


def write_package(directory, return_value):
    """Write a minimal package in which a kernel calls a kernel in another file."""
    package = directory / "isel_mlflow"
    (package / "utils").mkdir(parents=True)
    (package / "__init__.py").touch()
    shutil.copy(PROJECT_ROOT / "isel_mlflow/utils/jit.py", package / "utils")
    (package / "caller.py").write_text(CALLER_SOURCE)
    write_callee(package, return_value)
    return package


def write_callee(package, return_value):
    (package / "callee.py").write_text(CALLEE_TEMPLATE.format(return_value))


def run_kernel(directory, **variables):
    """Call the kernel in a new process; return its result and its number of cache hits."""
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-B", "-c", SCRIPT]
    output = subprocess.check_output(command, cwd=directory, env=environment, text=True)
    return tuple(map(int, output.split()))


def test_changed_callee_in_another_file_invalidates_cache(tmp_path):
    package = write_package(tmp_path, return_value=1)
    assert run_kernel(tmp_path) == (1, 0)
    assert run_kernel(tmp_path) == (1, 1)
    write_callee(package, return_value=2)
    assert run_kernel(tmp_path) == (2, 0)


def test_unrelated_kernel_file_keeps_cache(tmp_path):
    package = write_package(tmp_path, return_value=1)
    run_kernel(tmp_path)
    (package / "unrelated.py").write_text(CALLEE_TEMPLATE.format(2))
    assert run_kernel(tmp_path) == (1, 1)


def test_kernel_runs_without_writable_cache_directory(tmp_path):
    # A file at the directory's path prevents writes even by root.
    file_path = write_package(tmp_path, return_value=7) / "__pycache__"
    file_path.touch()
    assert run_kernel(tmp_path, HOME=str(file_path), XDG_CACHE_HOME=str(file_path)) == (7, 0)
    assert not list(tmp_path.rglob("*.nbi"))
