"""The pool on the workers of a Dask scheduler, which the user runs. Nothing here listens."""

import asyncio
import logging
import pickle
import threading
import time
import uuid
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn

from dask.utils import funcname
from distributed import Client, KilledWorker
from distributed.versions import VersionMismatchWarning

from connectors.errors import InputError
from flows.service.pool import ATTEMPTS, Outage, Pool
from flows.service.pool_worker import PROCESSOR, Job, OtherTermsError, Result, perform, terms

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 5
_ANSWER_SECONDS = 30
_LOOK_EVERY = 1.0
_ASK_AGAIN_EVERY = 15.0
_INSTALL = "Install the same corrwatch there, with its dask extra, and start it again."


@dataclass(frozen=True)
class Workers:
    """A scheduler's workers, at one look."""

    threads: dict[str, int] = field(default_factory=dict)
    """By address, of those that would give this machine's results."""
    left_out: dict[str, str] = field(default_factory=dict)
    """By address, a sentence on each of the others."""
    trouble: str | None = None
    """Why no job can run."""


class DaskPool(Pool):
    """It stays in touch with the scheduler until it is closed, and a job that is lost is done again.

    Dask's client gives up for good on a scheduler that stays away, and its blocking calls cannot be stopped.
    So an asynchronous one runs in a thread here, and is replaced whenever it fails.
    """

    def __init__(self, address: str, stop: threading.Event) -> None:
        super().__init__(stop)
        self._address = address
        self._client: Client | None = None
        self._workers, self._looked = Workers(), threading.Event()
        self._usable_at = self._asked_again_at = time.monotonic()
        self._faults: dict[str, str | None] = {}
        """Of each worker that has been asked for its terms."""
        terms()  # Now, while the files on disk are still those that were imported.
        # Dask's reports of the same troubles run to pages. Jobs are large, and go through the scheduler
        # because data that is scattered instead dies with its worker.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", category=VersionMismatchWarning)
        warnings.filterwarnings("ignore", "Sending large graph")
        self._loop = asyncio.new_event_loop()
        self._watching = self._loop.create_task(self._stay_in_touch())
        self._thread = threading.Thread(target=self._run_loop, name="dask", daemon=True)
        self._thread.start()

    def workers(self) -> Workers:
        """As last seen. It waits for the first look."""
        self._looked.wait()
        return self._workers

    def outage(self) -> Outage:
        workers = self._workers
        return Outage(0 if workers.threads else time.monotonic() - self._usable_at, workers.trouble)

    def close(self) -> None:
        """The scheduler drops a client's jobs when it leaves."""
        self._loop.call_soon_threadsafe(self._watching.cancel)
        self._thread.join(_CONNECT_SECONDS)

    def _width(self) -> int:
        return max(sum(self._workers.threads.values()), 1)

    def _begin(self, work: Callable[[Job], Result], job: Job) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(self._run(work, job), self._loop)

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(asyncio.wait([self._watching]))

    async def _run(self, work: Callable[[Job], Result], job: Job) -> Result:
        for attempt in range(ATTEMPTS):
            client = await self._usable_client()
            if attempt:
                log.warning("A job on Dask was lost, and starts again")
            allowed = self._workers.threads.keys()
            key = f"{funcname(work)}-{uuid.uuid4().hex}"
            task = client.submit(perform, terms(), pickle.dumps((work, job)), key=key, workers=list(allowed))
            result: asyncio.Future[Result] = asyncio.ensure_future(task.result())
            try:
                # Dask moves a job from a worker that dies to another of these, while any is left.
                while not result.done() and client is self._client and allowed & self._workers.threads.keys():
                    await asyncio.wait([result], timeout=_LOOK_EVERY)
                if result.done() and not result.cancelled():
                    return result.result()
            except KilledWorker:
                break
            except OtherTermsError:  # Another worker has taken over an address.
                self._faults = {}
            except Exception:
                if task.status == "error":  # The job's own, and not the connection's.
                    raise
            finally:
                result.cancel()
                task.release()
            await asyncio.sleep(2 * _LOOK_EVERY)
        raise InputError(
            "One job keeps getting lost on Dask, most likely as its workers die for lack of memory. "
            "Give each more, or fewer threads."
        )

    async def _usable_client(self) -> Client:
        while not (self._client and self._client.status == "running" and self._workers.threads):
            if (outage := self.outage()).is_lasting:
                raise InputError(outage.cause)
            await asyncio.sleep(0.1)
        return self._client

    async def _stay_in_touch(self) -> NoReturn:
        while True:
            try:
                await self._follow_scheduler()
            except Exception as error:
                self._note(Workers(trouble=f"The Dask scheduler at {self._address} {_fault(error)}"))
            await asyncio.sleep(_LOOK_EVERY)

    async def _follow_scheduler(self) -> NoReturn:
        client = Client(self._address, timeout=_CONNECT_SECONDS, asynchronous=True, set_as_default=False)
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                await client
                await client.run_on_scheduler(callable, perform)  # It must be able to import that.
            self._client = client
            while True:
                self._note(await self._look(client))
                await asyncio.sleep(_LOOK_EVERY)
        finally:
            self._client = None
            with suppress(Exception):
                await client.close(timeout=_LOOK_EVERY)

    async def _look(self, client: Client) -> Workers:
        """Asks new workers for their terms, and now and then those left out, which may have been mended."""
        async with asyncio.timeout(_ANSWER_SECONDS):
            threads: dict[str, int] = await client.nthreads()
        if again := time.monotonic() - self._asked_again_at > _ASK_AGAIN_EVERY:
            self._asked_again_at = time.monotonic()
        known = {
            one: fault for one, fault in self._faults.items() if one in threads and not (fault and again)
        }
        self._faults, new = known, [one for one in threads if one not in known]
        known |= zip(new, await asyncio.gather(*(_unfitness(client, one) for one in new)), strict=True)
        left_out = {one: fault for one, fault in known.items() if fault}
        if fit := {one: count for one, count in threads.items() if one not in left_out}:
            return Workers(fit, left_out)
        why = f"no worker that fits. {min(left_out.values())}" if left_out else "no workers. Start some."
        return Workers(fit, left_out, f"The Dask scheduler at {self._address} has {why}")

    def _note(self, workers: Workers) -> None:
        before = self._workers
        if before.threads:
            self._usable_at = time.monotonic()
        self._workers = workers
        self._looked.set()
        if workers.trouble and workers.trouble != before.trouble:
            log.warning("%s", workers.trouble)
        elif workers.threads:
            for worker in workers.left_out.keys() - before.left_out.keys():
                log.warning("%s", workers.left_out[worker])
            if workers.threads != before.threads:
                log.info("Dask workers in use: %d", len(workers.threads))


async def _unfitness(client: Client, worker: str) -> str | None:
    """Why a worker might give other results than this machine, if it might."""
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            theirs = (await client.run(terms, workers=[worker]))[worker]
    except OSError as error:
        return f"The worker {worker} is left out, since it {_fault(error)}"
    except Exception as error:
        return f"The worker {worker} is left out, since it fails with {error}. {_INSTALL}"
    for term, ours in terms().items():
        if theirs.get(term) != ours:
            remedy = (
                "Use like machines, or give all the same OPENBLAS_CORETYPE and NPY_DISABLE_CPU_FEATURES."
                if term == PROCESSOR
                else _INSTALL
            )
            return (
                f"The worker {worker} is left out, since its {term} is {theirs.get(term)}, and here it is "
                f"{ours}. {remedy}"
            )
    return None


def _fault(error: BaseException) -> str:
    """What is wrong with a scheduler or a worker, as the end of a sentence."""
    while error.__cause__ and not isinstance(error, TimeoutError):
        error = error.__cause__
    if isinstance(error, ImportError):
        return f"cannot import {error.name}. {_INSTALL}"
    cause = "no answer in time" if isinstance(error, TimeoutError) else str(error).rstrip(".")
    return f"cannot be reached: {cause or type(error).__name__}."
