"""Other processes for the heavy mathematics, so that it takes nothing from ingest."""

import logging
import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import warnings
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from loky import BrokenProcessPool, ProcessPoolExecutor

from connectors.errors import InputError, missing_extra
from corrwatch.tuning import release_memory
from flows.engine import Stopped
from flows.service.pool_worker import Job, Result, on_one_thread

if TYPE_CHECKING:
    from corrwatch.settings.service import ServiceSettings
    from flows.service.dask_pool import DaskPool

log = logging.getLogger(__name__)

ATTEMPTS = 4
PATIENCE_SECONDS = 30
"""How long jobs wait for a Dask worker, which is enough for one or its scheduler to be started again."""
_IDLE_SECONDS = 60


class Outage(NamedTuple):
    """For how long no job could run, which is 0 while they can, and why if that is known yet."""

    seconds: float
    cause: str | None

    @property
    def is_lasting(self) -> bool:
        return self.cause is not None and self.seconds > PATIENCE_SECONDS


class Pool(ABC):
    """A place to run jobs, for a `with` block."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop

    def map(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Run a module-level function on each job, and yield its results in order.

        One job more than can run is taken ahead. Behind a slow one the others go on, until twice as many
        are begun as can run. Keep `work` in `analytics`, so that a process imports little.
        """
        to_begin = (self._begin(work, job) for job in jobs)
        begun: deque[Future[Result]] = deque()
        try:
            while True:
                unfinished, width = [future for future in begun if not future.done()], self._width()
                if len(unfinished) <= width and len(begun) < 2 * width and (future := next(to_begin, None)):
                    begun.append(future)
                elif not begun:
                    return
                elif begun[0].done():
                    yield begun.popleft().result()
                elif self._stop.is_set():
                    raise Stopped
                else:
                    wait(unfinished, 0.25, FIRST_COMPLETED)
        finally:
            for future in begun:
                future.cancel()

    @abstractmethod
    def close(self) -> None:
        """Give up the jobs under way, which may need minutes and can be done again."""

    @abstractmethod
    def _width(self) -> int:
        """How many jobs can run at once."""

    @abstractmethod
    def _begin(self, work: Callable[[Job], Result], job: Job) -> Future[Result]: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_pool(settings: "ServiceSettings", stop: threading.Event) -> Pool:
    """The pool that the settings ask for."""
    if settings.pool_address:
        return open_dask_pool(settings.pool_address, stop)
    return ProcessPool(settings.pool_processes, stop)


def open_dask_pool(address: str, stop: threading.Event) -> "DaskPool":
    try:
        from flows.service.dask_pool import DaskPool
    except ImportError as error:
        raise missing_extra("The setting pool_address", "dask") from error
    return DaskPool(address, stop)


class ProcessPool(Pool):
    """Spawned processes, which start when first needed and end when idle. If one dies, its job is done again.

    They are loky's. Each has an executor of its own, since one death fails all of an executor's jobs.
    """

    def __init__(self, processes: int, stop: threading.Event) -> None:
        super().__init__(stop)
        self._processes = processes
        self._threads = ThreadPoolExecutor(processes, "pool")
        self._executors: dict[int, ProcessPoolExecutor] = {}
        """By thread."""
        self._lock, self._closed = threading.Lock(), False
        # loky warns when it replaces a process that was idle or has grown. No job is lost either way.
        warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while", module="loky")

    def _width(self) -> int:
        return self._processes

    def _begin(self, work: Callable[[Job], Result], job: Job) -> Future[Result]:
        return self._threads.submit(self._run, work, job)

    def _run(self, work: Callable[[Job], Result], job: Job) -> Result:
        for attempt in range(ATTEMPTS):
            try:
                return self._submit(work, job, anew=attempt > 0).result()
            except BrokenProcessPool:
                continue
        raise InputError(
            f"Pool processes died {ATTEMPTS} times on one job, most likely for lack of memory. "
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

    def close(self) -> None:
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
    result = _SentByFile(on_one_thread(work, job))
    release_memory()  # The other processes may need it, while this one waits.
    return result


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
