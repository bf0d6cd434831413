"""Task execution in this thread, in a local pool or on Dask, with identical results."""

import gc
import pickle
import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import cache, partial
from importlib import import_module
from typing import Any, Literal

from threadpoolctl import ThreadpoolController
lazy import cloudpickle
lazy import numpy as np
lazy from joblib import Parallel, delayed, effective_n_jobs  # `isel --help` needs no NumPy
lazy from joblib.parallel import LokyBackend

from isel_mlflow.exceptions import InputError

POOL_STARTUP_SECONDS = 5.0  # a shorter workload finishes before a process pool has started
INITIAL_POOL_SIZE = 4  # each process takes 250 MB, so the pool grows only for more tasks
CONNECT_TIMEOUT_SECONDS = 10


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    import xgboost  # noqa: F401  (its OpenMP library must be loaded before it can be limited)

    return ThreadpoolController()


@contextmanager
def isolate_fit(warning_action: Literal["ignore", "default"] = "ignore") -> Iterator[None]:
    """Limit native code to one thread and disable MLflow autologging.

    More threads would oversubscribe the cores and change the rounding of sums.

    Parameters
    ----------
    warning_action : {"ignore", "default"}, default="ignore"
        The warning filter. Only the final fit uses "default", because hundreds of candidate fits
        would repeat each warning.
    """
    with ExitStack() as stack:
        stack.enter_context(_get_threadpool_controller().limit(limits=1))
        stack.enter_context(_disable_autologging())
        if warning_action == "ignore":
            stack.enter_context(warnings.catch_warnings(action="ignore"))
        yield


def _disable_autologging() -> AbstractContextManager:
    # A program that has not imported MLflow has no autologging, so the slow import is avoided.
    autologging = sys.modules.get("mlflow.utils.autologging_utils")
    # MLflow's context manager is not re-entrant: exiting an inner one re-enables autologging.
    if autologging is None or autologging._AUTOLOGGING_GLOBALLY_DISABLED:
        return nullcontext()
    return autologging.disable_autologging()


def _run_task(function: Callable[..., Any], *arguments: Any) -> Any:
    with isolate_fit():
        return function(*arguments)


def _freeze_call(call: Callable[[], Any]) -> tuple[bytes, list[np.ndarray]]:
    """Pickle `call`, except the data of its arrays, which joblib maps into memory."""
    buffers: list[pickle.PickleBuffer] = []
    content = cloudpickle.dumps(call, buffer_callback=buffers.append)
    return content, [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]


def _run_frozen_call(content: bytes, buffers: list[np.ndarray]) -> Any:
    return pickle.loads(content, buffers=buffers)()


def _limit_openmp_threads() -> None:
    _get_threadpool_controller().limit(limits=1, user_api="openmp")


def _map_on_threads(
    function: Callable[..., Any], tasks: Sequence[tuple], thread_count: int
) -> list:
    """Run `tasks` on threads, with the isolation of `isolate_fit`.

    Warning filters, autologging and the BLAS limit are process-wide, so only the calling thread
    sets them. The OpenMP limit is per thread.
    """
    # scikit-learn resets the filters temporarily, which would show another thread's warnings.
    with isolate_fit(), warnings.catch_warnings(record=True):
        pool = ThreadPoolExecutor(thread_count, initializer=_limit_openmp_threads)
        with pool:
            return list(pool.map(lambda task: function(*task), tasks))


def _create_pool(process_count: int, **options: Any) -> Parallel:
    """Return a handle to joblib's processes, which all pools with this backend share."""
    backend = LokyBackend(inner_max_num_threads=1)
    return Parallel(process_count, backend=backend, batch_size=1, pre_dispatch="all", **options)


def import_permanently(*module_names: str) -> None:
    """Import modules, and exempt all existing objects from garbage collection.

    Scanning the objects of large libraries would take seconds, during and after their import.
    """
    gc.disable()
    try:
        for module_name in module_names:
            import_module(module_name)
    finally:
        gc.freeze()
        gc.enable()


def preload_workers(n_jobs: int, estimated_seconds: float, module_name: str) -> None:
    """Start the processes that `start_pool_if_beneficial` would use, and return at once.

    They import `module_name` while the caller continues. A failure recurs in their first task.
    """
    process_count = min(effective_n_jobs(n_jobs), INITIAL_POOL_SIZE)
    if process_count > 1 and estimated_seconds > POOL_STARTUP_SECONDS:
        calls = [delayed(import_permanently)(module_name, "xgboost")] * process_count
        background = ThreadPoolExecutor(1)
        background.submit(_create_pool(process_count), calls)
        background.shutdown(wait=False)


class Executor(ExitStack):
    """A context manager whose `map` distributes tasks over workers.

    Parameters
    ----------
    n_jobs : int or None, default=1
        The number of local threads or processes, as in joblib.
    scheduler : str, optional
        The address of a Dask scheduler. If set, its workers run all tasks.
    """

    def __init__(self, n_jobs: int | None = 1, scheduler: str | None = None) -> None:
        super().__init__()
        if n_jobs == 0:
            raise InputError("n_jobs must not be 0. Use 1 for one core, or -1 for all cores.")
        self.n_jobs = effective_n_jobs(n_jobs)
        self.client = self.enter_context(_connect_to_scheduler(scheduler)) if scheduler else None
        self._uses_pool = False
        self._process_count = INITIAL_POOL_SIZE
        self._idle_pool: Parallel | None = None
        # (object, future) by object id. Holding the object prevents the reuse of its id.
        self._broadcasts: dict[int, tuple[Any, Any]] = {}

    @property
    def worker_count(self) -> int:
        """The number of tasks that can run concurrently."""
        if self.client is None:
            return self.n_jobs
        return max(1, sum(self.client.nthreads().values()))

    def broadcast(self, *data: Any) -> None:
        """Send large task arguments to the Dask cluster once, for later tasks to reference."""
        if self.client is None:
            return
        from distributed.protocol.pickle import dumps

        for item in data:
            if id(item) in self._broadcasts:
                continue
            # Scattered data is lost with the workers that hold it. The scheduler retains a task's
            # arguments, so it can always recompute this result.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                future = self.client.submit(pickle.loads, dumps(item), pure=False)
            self._broadcasts[id(item)] = (item, future)

    def start_pool_if_beneficial(self, estimated_seconds: float) -> None:
        """Use the process pool if `estimated_seconds` of serial work exceed its startup time."""
        self._uses_pool |= self.n_jobs > 1 and estimated_seconds > POOL_STARTUP_SECONDS

    def map(
        self, function: Callable[..., Any], tasks: Sequence[tuple], *, use_threads: bool = False
    ) -> list:
        """Return `function(*task)` for each task, in order. Each call is under `isolate_fit`.

        Parameters
        ----------
        use_threads : bool, default=False
            Use local threads, which start at once, instead of processes. Only for tasks that
            release the GIL and use no global state; liblinear's random generator is such a state.
        """
        if use_threads and self.client is None and self.n_jobs > 1:
            return _map_on_threads(function, tasks, self.n_jobs)
        return list(self.iterate_results(function, tasks))

    @contextmanager
    def run_in_background(
        self, function: Callable[..., Any], *arguments: Any
    ) -> Iterator[Callable[[], Any]]:
        """Start one task, and yield a function that waits for its result."""
        if self._uses_pool and self.client is None:
            # joblib would pickle on another thread, while the caller uses the same objects.
            function, arguments = _run_frozen_call, _freeze_call(partial(function, *arguments))
        with closing(self.iterate_results(function, [arguments])) as results:
            yield lambda: list(results).pop()

    def iterate_results(self, function: Callable[..., Any], tasks: Sequence[tuple]) -> Generator:
        """Return the results of `map` as a generator, so that the caller can work meanwhile.

        Workers start at once. Without any, a task runs when its result is requested. Until then,
        the caller must not change its arguments.
        """
        if self.client is not None:
            # joblib's Dask backend is not used, because it scatters each large argument.
            futures = [
                self.client.submit(_run_task, function, *map(self._get_reference, task), pure=False)
                for task in tasks
            ]
            return (future.result() for future in futures)
        if not self._uses_pool:
            return self._iterate_serial_results(function, tasks)
        results = self._iterate_pool_results(function, tasks)
        next(results)  # dispatches the tasks
        return results

    def _iterate_serial_results(
        self, function: Callable[..., Any], tasks: Sequence[tuple]
    ) -> Generator:
        """Run `tasks` in this thread, until the remaining ones justify the process pool."""
        start_time = time.monotonic()
        for finished_count, task in enumerate(tasks, 1):
            result = _run_task(function, *task)
            remaining_tasks = tasks[finished_count:]
            seconds_per_task = (time.monotonic() - start_time) / finished_count
            self.start_pool_if_beneficial(seconds_per_task * len(remaining_tasks))
            yield result
            if self._uses_pool:
                yield from self.iterate_results(function, remaining_tasks)
                return

    def _iterate_pool_results(
        self, function: Callable[..., Any], tasks: Sequence[tuple]
    ) -> Generator:
        """Yield None when `tasks` are dispatched, and then their results."""
        self._process_count = min(self.n_jobs, max(self._process_count, len(tasks)))
        # A pool serves one call at a time. It is reused because it caches large arguments.
        pool, self._idle_pool = self._idle_pool, None
        if pool is None or pool.n_jobs < self._process_count:
            pool = self.enter_context(_create_pool(self._process_count, return_as="generator"))
        results = pool(delayed(_run_task)(function, *task) for task in tasks)
        try:
            yield None
            for result in results:  # noqa: UP028  (`yield from` would close `results` first)
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of cancelled tasks
                results.close()
        self._idle_pool = pool

    def _get_reference(self, argument: Any) -> Any:
        """Return the future of a broadcast argument, and any other argument unchanged."""
        if id(argument) not in self._broadcasts:
            return argument
        _, future = self._broadcasts[id(argument)]
        return future


def _connect_to_scheduler(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "scheduler requires Dask. Install this package with its `dask` extra."
        ) from None
    try:
        return Client(scheduler, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot connect to the Dask scheduler at {scheduler}: {error}") from None
