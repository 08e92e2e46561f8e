"""Runs tasks in this process, in local worker processes or on a Dask cluster, and outlives workers that die."""

import importlib
import logging
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from contextlib import closing, suppress
from functools import partial
from typing import Any, Protocol, Self, TypeVar

from pipeline.errors import EtlError
from pipeline.ingestion.tuning import ALLOCATOR, collect_rarely

_CONNECT_SECONDS = 10
_NO_WORKERS_SECONDS = 60

R = TypeVar("R", covariant=True)


class Task(Protocol[R]):
    @property
    def needs_this_process(self) -> bool: ...

    def __call__(self, on_read: Callable[[int], None] | None = None) -> R: ...

    def halves(self) -> Sequence[Self]:
        """Two smaller tasks, or none if it cannot be split."""

    def lost(self) -> R:
        """The report to record if it kills its workers."""


class Pool(Protocol):
    size: int
    is_remote: bool

    def preload(self, module: str) -> None:
        """Has the workers import a module that tasks will need."""

    def submit(self, task: Task[Any]) -> Future[Any]: ...

    def is_death(self, error: BaseException) -> bool:
        """Whether a task failed because its worker died."""

    def check(self) -> None:
        """Raises if no task can finish any more, as when the cluster has gone."""

    def close(self) -> None: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker(parent: int) -> None:
    """Ctrl-C is the coordinator's to handle, and a worker does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_rarely()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _import(module: str) -> None:
    importlib.import_module(module)


class _LocalPool:
    is_remote = False

    def __init__(self, size: int) -> None:
        self.size = size
        self._executor: Any = None

    def preload(self, module: str) -> None:
        for _ in range(self.size if self.size > 1 else 0):
            self.submit(partial(_import, module))

    def submit(self, task: Callable[[], Any]) -> Future[Any]:
        # Unlike multiprocessing, loky neither forks polars nor runs the caller's script again.
        import loky

        self._executor = loky.get_reusable_executor(
            self.size,
            timeout=None,
            initializer=_start_worker,
            initargs=(os.getpid(),),
            # loky would take the memory of a first chunk for a leak, and replace the worker.
            env={"POLARS_MAX_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12", **ALLOCATOR},
        )
        future: Future[Any] = self._executor.submit(task)
        return future

    def is_death(self, error: BaseException) -> bool:
        from loky.process_executor import TerminatedWorkerError

        return isinstance(error, TerminatedWorkerError)

    def check(self) -> None:
        """A local pool replaces its own workers."""

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)


class _ClusterPool:
    is_remote = True

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise EtlError("--cluster needs the extra `cluster`: pip install '.[cluster]' in the checkout.") from None
        self._dask: Any = distributed
        self._address = address
        try:
            self._client = self._dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise EtlError(f"No Dask scheduler can be reached at {address}: {error}") from error
        self._executor: Executor = self._client.get_executor(pure=False)
        # The client logs a lost scheduler with tracebacks, from its own thread. `_lost` says it in a sentence.
        self._log = logging.getLogger("distributed.client")
        self._log.addFilter(self._is_worth_logging)
        self._workers_seen_at = time.monotonic()
        self.size = 1
        self.check()

    def preload(self, module: str) -> None:
        """A cluster's workers outlive an ingest, and import it once."""

    def submit(self, task: Task[Any]) -> Future[Any]:
        if self._client.status != "running":
            raise self._lost()
        return self._executor.submit(task)

    def is_death(self, error: BaseException) -> bool:
        if isinstance(error, CancelledError) or self._client.status != "running":
            raise self._lost() from error
        return isinstance(error, self._dask.KilledWorker)

    def check(self) -> None:
        try:
            threads = sum(self._client.nthreads().values()) if self._client.status == "running" else None
        except OSError as error:
            raise self._lost() from error
        if threads is None:
            raise self._lost()
        if threads:
            self.size, self._workers_seen_at = threads, time.monotonic()
        elif time.monotonic() - self._workers_seen_at > _NO_WORKERS_SECONDS:
            raise EtlError(f"The Dask scheduler at {self._address} has had no workers for {_NO_WORKERS_SECONDS} s.")

    def _is_worth_logging(self, record: logging.LogRecord) -> bool:
        return bool(self._client.status == "running")

    def _lost(self) -> EtlError:
        return EtlError(f"The Dask scheduler at {self._address} went away. Run the command again to continue.")

    def close(self) -> None:
        with suppress(OSError):  # A timeout too. By now the work is done, or another failure is being reported.
            self._client.close(timeout=_CONNECT_SECONDS)
        self._log.removeFilter(self._is_worth_logging)


def open_pool(jobs: int | None, cluster: str | None) -> closing[Pool]:
    if jobs is not None and jobs < 1:
        raise EtlError("jobs must be at least 1.")
    return closing(_ClusterPool(cluster) if cluster else _LocalPool(jobs or cores()))


def run_all(tasks: Sequence[Task[R]], pool: Pool, on_read: Callable[[int], None] | None = None) -> Iterator[R]:
    """Each task's report, as it comes. Only the tasks that run in this process call `on_read` with their progress."""
    is_small = not pool.is_remote and (len(tasks) == 1 or pool.size == 1)
    yield from (task(on_read) for task in tasks if is_small or task.needs_this_process)
    queue = deque(task for task in tasks if not (is_small or task.needs_this_process))
    suspects: deque[Task[R]] = deque()
    yield from _run(queue, pool, suspects)
    # When a worker dies, all the tasks under way are lost, and it is unknown which one killed it. So each runs again
    # alone. One that kills its worker again is halved, until a single input is left, which is reported as failed.
    while suspects:
        task, guilty = suspects.popleft(), deque[Task[R]]()
        yield from _run(deque([task]), pool, guilty)
        if guilty and (halves := task.halves()):
            suspects.extend(halves)
        elif guilty:
            yield task.lost()


def _run(queue: deque[Task[R]], pool: Pool, lost: deque[Task[R]]) -> Iterator[R]:
    running: dict[Future[R], Task[R]] = {}
    while queue or running:
        while queue and len(running) <= pool.size:
            task = queue.popleft()
            running[pool.submit(task)] = task
        done, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
        if not done:
            pool.check()
        for future in done:
            task = running.pop(future)
            try:
                report = future.result()
            except Exception as error:
                if not pool.is_death(error):
                    raise
                lost.append(task)
            else:
                yield report
