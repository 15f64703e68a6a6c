"""Spawned processes for the heavy mathematics, so that it takes nothing from ingest.

The processes are loky's. Each has an executor of its own, since one death fails all of an executor's jobs.
"""

import logging
import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Self, TypeVar

from loky import BrokenProcessPool, ProcessPoolExecutor

from connectors.errors import InputError
from flows.engine import Stopped

log = logging.getLogger(__name__)

Job = TypeVar("Job")
Result = TypeVar("Result")

_ATTEMPTS = 4
_IDLE_SECONDS = 60


class ProcessPool:
    """Processes start when first needed and end when idle. If one dies, its job is done again."""

    def __init__(self, processes: int, stop: threading.Event) -> None:
        self._processes, self._stop = processes, stop
        self._threads = ThreadPoolExecutor(processes, "pool")
        self._executors: dict[int, ProcessPoolExecutor] = {}
        """By thread."""
        self._lock, self._closed = threading.Lock(), False
        # loky warns when it replaces a process that was idle or has grown. No job is lost either way.
        warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while", module="loky")

    def map(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Run a module-level function on each job, and yield its results in order.

        Keep `work` in `analytics`, so that a process imports little.
        """
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(self._threads.submit(self._run, work, job))
            if len(running) > self._processes:
                yield self._result(running.popleft())
        while running:
            yield self._result(running.popleft())

    def _result(self, future: Future[Result]) -> Result:
        while wait([future], timeout=0.25).not_done:
            if self._stop.is_set():
                raise Stopped
        return future.result()

    def _run(self, work: Callable[[Job], Result], job: Job) -> Result:
        for attempt in range(_ATTEMPTS):
            try:
                return self._submit(work, job, anew=attempt > 0).result()
            except BrokenProcessPool:
                continue
        raise InputError(
            f"Pool processes died {_ATTEMPTS} times on one job, most likely for lack of memory. "
            "Give corrwatch more, or lower pool_processes."
        )

    def _submit(self, work: Callable[[Job], Result], job: Job, *, anew: bool) -> Future[Result]:
        """Hand a job to this thread's process."""
        thread = threading.get_ident()
        with self._lock:
            if self._closed or self._stop.is_set():
                raise Stopped
            if anew:
                log.warning("A pool process died; its job starts again")
            if anew or thread not in self._executors:
                spawn = multiprocessing.get_context("spawn")
                self._executors[thread] = ProcessPoolExecutor(
                    1, timeout=_IDLE_SECONDS, context=spawn, initializer=_start
                )
            # Ctrl-C reaches the whole group, and the parent decides. A process inherits its thread's mask.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            future: Future[Result] = self._executors[thread].submit(_work, work, job)
            return future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A job under way may need minutes, and can be done again."""
        with self._lock:
            self._closed = True
        for executor in self._executors.values():
            executor.shutdown(kill_workers=True)
        self._threads.shutdown(cancel_futures=True)


def _start() -> None:
    os.nice(5)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Left alone, a busy process outlives a parent that is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(work: Callable[[Job], Result], job: Job) -> "_SentByFile":
    return _SentByFile(work(job))


class _SentByFile:
    """A result that unpickles as itself, by way of a temporary file.

    If a process dies halfway through writing to the pipe, its executor waits for the rest for ever. A file's
    name is short enough to be written at once.
    """

    def __init__(self, result: object) -> None:
        self._pickled = pickle.dumps(result)

    def __reduce__(self) -> tuple[Any, ...]:
        with tempfile.NamedTemporaryFile(prefix="corrwatch-", delete=False) as file:
            file.write(self._pickled)
        return _take, (Path(file.name),)


def _take(path: Path) -> Any:
    pickled = path.read_bytes()
    path.unlink()
    return pickle.loads(pickled)
