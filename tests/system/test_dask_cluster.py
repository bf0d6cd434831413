"""A real Dask scheduler with two worker processes, and a real PostgreSQL server, on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import optuna
import pandas as pd
import pytest
from distributed import Client
from sklearn.ensemble import RandomForestClassifier

from isel_mlflow import InstanceSelector
from isel_mlflow.parallel import Executor
from tests.support.artifacts import read_artifact_table
from tests.support.datasets import FAST_PARAMS, make_noisy_classification
from tests.support.processes import (
    find_free_port,
    is_listening,
    kill_process_group,
    require_executable,
    start_process,
    start_python,
    wait_until,
)

LOOPBACK_FLAGS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
DATABASE_PASSWORD = "hunter2"


class Cluster(NamedTuple):
    address: str
    client: Client
    worker_processes: list[subprocess.Popen]


@pytest.fixture(scope="module")
def cluster():
    port = find_free_port()
    address = f"tcp://127.0.0.1:{port}"
    scheduler_command = ["-m", "dask", "scheduler", "--port", port, *LOOPBACK_FLAGS]
    worker_command = ["-m", "dask", "worker", address, "--nthreads", 1, "--no-nanny"]
    with ExitStack() as stack:
        stack.enter_context(start_python(*scheduler_command))
        worker_processes = [
            stack.enter_context(start_python(*worker_command, *LOOPBACK_FLAGS)) for _ in range(2)
        ]
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        yield Cluster(address, client, worker_processes)


@pytest.fixture
def postgres_uri():
    debian_path = next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None)
    initdb = Path(require_executable("initdb", debian_path))
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL does not run as root
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)
        Path(directory, "password").write_text(DATABASE_PASSWORD)
        auth_flags = ["-U", "isel", "-A", "scram-sha-256", "--pwfile=password"]
        init_command = [initdb, "-D", "db", "--no-sync", *auth_flags]
        subprocess.run(init_command, user=user, cwd=directory, check=True)
        server_flags = ["-D", "db", "-p", port, "-h", "127.0.0.1", "-k", directory]
        pid_file = Path(directory, "db/postmaster.pid")
        with start_process(initdb.with_name("postgres"), *server_flags, user=user, cwd=directory):
            wait_until(lambda: is_listening(port) and "ready" in pid_file.read_text())
            yield f"postgresql+psycopg://isel:{DATABASE_PASSWORD}@127.0.0.1:{port}/postgres"


def count_executed_tasks(client):
    """Return the number of tasks that each worker has executed."""
    return client.run(lambda dask_worker: dask_worker.state.executed_count).values()


def assert_equal_except_timings(expected_run, actual_run, artifact_path, **options):
    expected = read_artifact_table(expected_run, artifact_path).drop(columns="seconds")
    actual = read_artifact_table(actual_run, artifact_path).drop(columns="seconds")
    pd.testing.assert_frame_equal(actual, expected, **options)


def test_distributed_tuning_equals_local_tuning(store, run_isel, table_path, cluster, postgres_uri):
    options = {"data": table_path, "trials": 4}
    local_run, _ = run_isel("tune", **options)
    cluster_run, _ = run_isel("tune", **options, scheduler=cluster.address, storage=postgres_uri)
    assert_equal_except_timings(local_run, cluster_run, "tuning/trials.csv")
    study = optuna.load_study(study_name=cluster_run.data.params["study"], storage=postgres_uri)
    assert len(study.trials) == 4
    assert min(count_executed_tasks(cluster.client)) > 0
    assert DATABASE_PASSWORD not in str(cluster_run.data)


def test_distributed_study_equals_local_study(store, run_isel, table_path, cluster):
    options = {"data": table_path, "classifiers": "naive_bayes", "replications": 2}
    local_run, _ = run_isel("study", **options)
    cluster_run, _ = run_isel("study", **options, scheduler=cluster.address)
    assert_equal_except_timings(local_run, cluster_run, "study/replications.csv", check_exact=True)


def test_distributed_selection_equals_local_selection(cluster):
    X, y = make_noisy_classification(200, flip_y=0.3)
    selector = InstanceSelector(RandomForestClassifier(5), **FAST_PARAMS)
    local_columns = selector.fit(X, y).columns_
    cluster_columns = selector.set_params(scheduler=cluster.address).fit(X, y).columns_
    pd.testing.assert_frame_equal(cluster_columns, local_columns)


def test_broadcast_data_survives_loss_of_its_only_worker(cluster):
    data = np.arange(1000)
    with Executor(scheduler=cluster.address) as executor:
        executor.broadcast(data)
        assert executor.map(np.sum, [(data,)]) == [499_500]
        future = executor._get_reference(data)

        def get_replica_addresses():
            # Dask's memory manager drops unused replicas periodically; run it now.
            cluster.client.amm.run_once()
            return list(executor.client.who_has([future])[future.key])

        wait_until(lambda: len(get_replica_addresses()) == 1)
        (pid,) = cluster.client.run(os.getpid, workers=get_replica_addresses()).values()
        kill_process_group(next(worker for worker in cluster.worker_processes if worker.pid == pid))
        assert executor.map(np.take, [(data, 7), (data, 9)]) == [7, 9]
