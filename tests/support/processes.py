"""Subprocesses, loopback servers and the browser."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
lazy from playwright.sync_api import sync_playwright

LOOPBACK_HOST = "127.0.0.1"
POLL_INTERVAL_SECONDS = 0.05


def require_executable(name, path=None):
    """Return the path of an executable. If it is missing, skip the test, or fail it in CI."""
    path = path or shutil.which(name)
    if not path:
        abort_test = pytest.fail if os.environ.get("CI") else pytest.skip
        abort_test(f"{name} is not installed")
    return str(path)


def find_free_port():
    """Return an unused loopback port."""
    with socket.socket() as server_socket:
        server_socket.bind((LOOPBACK_HOST, 0))
        return server_socket.getsockname()[1]


def wait_until(condition, timeout=120):
    """Poll `condition` for up to `timeout` seconds, and return its first truthy result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition is still false after {timeout} seconds"
        time.sleep(POLL_INTERVAL_SECONDS)
    return result


def is_listening(port):
    """Return True if the loopback `port` accepts connections."""
    with socket.socket() as client_socket:
        return client_socket.connect_ex((LOOPBACK_HOST, port)) == 0


def kill_process_group(process):
    """Send SIGKILL to the process group of `process`, and wait for it to exit."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def start_process(*command, **options):
    """Yield a subprocess in a new process group, which is killed on exit."""
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        yield process
    finally:
        kill_process_group(process)


def start_python(*arguments, **options):
    """Call `start_process` with the current interpreter."""
    return start_process(sys.executable, *arguments, **options)


@contextmanager
def start_tracking_server(directory, port=None, extra_flags=()):
    """Yield the URI and the process of an `mlflow server` whose store is in `directory`."""
    port = port or find_free_port()
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    store_uri = f"sqlite:///{directory}/mlflow.db"
    flags = ["--backend-store-uri", store_uri, "--port", port, "--workers", 1, *extra_flags]
    with start_python("-m", "mlflow", "server", *flags, cwd=directory, env=environment) as process:
        wait_until(lambda: is_listening(port))
        yield f"http://{LOOPBACK_HOST}:{port}", process


@contextmanager
def open_browser_page():
    """Yield a blank page in headless Chromium."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_executable("chromium"))
        yield browser.new_page(viewport={"width": 1400, "height": 1000})
        browser.close()
