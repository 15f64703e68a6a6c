"""A process that fetches for one reader, under a cap on its memory.

librdkafka expands every batch of a fetch before it shows a message, and bounds only zstd, a batch at a time.
A megabyte of gzip can become a gigabyte, and one of zstd thirty. So only a process can be held to a limit.
"""

import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress

from connectors.kafka.reports import FetchReport, Order, receive, send

BATCH_BYTES = 32 * 2**20
"""A batch may expand to this. A producer's batches hold 1 MB at most, unless it is told otherwise."""
MEMORY_BYTES = 384 * 2**20
"""What a fetcher may take beyond what it starts with. It holds a message three times over."""
UNREADABLE = 3
"""A fetcher's exit status after a batch that did not fit, or could not be expanded."""

# librdkafka aborts when an allocation fails, and the kernel kills where a container's limit comes first.
_OVERFLOWS = (UNREADABLE, -signal.SIGABRT, -signal.SIGSEGV, -signal.SIGKILL)


class FetcherEnded(Exception):
    def __init__(self, *, overflowed: bool) -> None:
        self.overflowed = overflowed


class Fetcher:
    """Reads the partitions of one order. For any other order, start another: it then knows nothing stale."""

    def __init__(self, order: Order) -> None:
        self._channel, far_end = socket.socketpair()
        # The cap is on address space. Each broker has a thread, which by default reserves 72 MiB of it.
        small_stacks = ["/bin/sh", "-c", 'ulimit -s 1024; exec "$@"', "sh"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "MALLOC_ARENA_MAX": "1"}
        with far_end:
            self._process = subprocess.Popen(
                [*small_stacks, sys.executable, "-P", "-m", "connectors.kafka.fetching"],
                stdin=far_end.fileno(),
                env=environment,
                start_new_session=True,  # Ctrl-C is for the service.
            )
        self._arrivals = select.poll()
        self._arrivals.register(self._channel, select.POLLIN)
        self._begun = False
        with suppress(ConnectionError):  # The first `report` finds that out.
            send(self._channel, order)

    def report(self, seconds: float) -> FetchReport | None:
        """The next one, if it comes in that time. Raises `FetcherEnded` after the last."""
        if not self._arrivals.poll(1000 * seconds):
            return None
        try:
            report = receive(self._channel, FetchReport)
        except ConnectionError:
            raise FetcherEnded(overflowed=self._status() in _OVERFLOWS and self._begun) from None
        self._begun = True
        return report

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.close()

    def _status(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(5)
        return None
