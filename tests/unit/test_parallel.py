"""Tasks on the threads and processes of an `Executor`."""

import math
import operator
import threading
import time
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from isel_mlflow.parallel import Executor
from tests.support.processes import wait_until

BARRIER_TIMEOUT_SECONDS = 30


def map_on_threads(function, tasks):
    with Executor(n_jobs=2) as executor:
        return executor.map(function, tasks, use_threads=True)


def test_tasks_run_concurrently_and_results_keep_their_order():
    barrier = threading.Barrier(2, timeout=BARRIER_TIMEOUT_SECONDS)

    def wait_and_negate(number):
        barrier.wait()
        return -number

    assert map_on_threads(wait_and_negate, [(1,), (2,), (3,), (4,)]) == [-1, -2, -3, -4]


def test_native_libraries_use_one_thread_in_each_task():
    (libraries,) = map_on_threads(threadpool_info, [()])
    assert {library["num_threads"] for library in libraries} == {1}


def test_task_neither_shows_warnings_nor_changes_the_callers_filters(recwarn):
    def reset_filters_and_warn():
        warnings.resetwarnings()
        warnings.warn("from a task", stacklevel=1)

    expected_filters = list(warnings.filters)
    map_on_threads(reset_filters_and_warn, [(), ()])
    assert not recwarn
    assert warnings.filters == expected_filters


def test_exception_of_a_task_is_raised():
    with pytest.raises(ZeroDivisionError):
        map_on_threads(divmod, [(1, 1), (1, 0)])


@pytest.fixture
def pool_executor():
    with Executor(n_jobs=2) as executor:
        executor.start_pool_if_beneficial(math.inf)
        yield executor


def test_pool_runs_other_tasks_while_results_are_pending(pool_executor):
    pending_results = pool_executor.iterate_results(operator.neg, [(1,), (2,), (3,)])
    assert pool_executor.map(operator.mul, [(2, 3), (4, 5)]) == [6, 20]
    assert list(pending_results) == [-1, -2, -3]


def test_pool_starts_tasks_before_their_results_are_requested(pool_executor, tmp_path):
    path = tmp_path / "started"
    with closing(pool_executor.iterate_results(Path.touch, [(path,)])):
        wait_until(path.exists)
    assert path.exists()


def test_closing_pending_results_cancels_the_tasks_without_a_warning(pool_executor, recwarn):
    pool_executor.iterate_results(time.sleep, [(BARRIER_TIMEOUT_SECONDS,)] * 3).close()
    assert pool_executor.map(operator.neg, [(1,)]) == [-1]
    assert not recwarn


@pytest.mark.parametrize("size", [10, 1_000_000])
def test_background_task_receives_its_arguments_as_they_were_at_the_start(pool_executor, size):
    arrays = [np.asfortranarray(np.arange(size).reshape(2, -1))]
    with pool_executor.run_in_background(np.vstack, arrays) as wait_for_result:
        expected = arrays.pop()
        assert np.array_equal(wait_for_result(), expected)
