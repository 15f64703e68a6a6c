"""What runs every feed: history, the live stream, and checkpoints."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import closing

from connectors.errors import InputError
from connectors.feeds.feed import Feed
from connectors.feeds.history import HistoryLoader
from connectors.feeds.publisher import CheckpointedPublisher
from connectors.feeds.retries import TEMPORARY, Retries, Stopping, asked_wait

log = logging.getLogger(__name__)

COMMIT_SECONDS = 1.0
JOIN_SECONDS = 1.5


class FeedRunner:
    """Runs a feed until `stop` is set, the process is interrupted, or only the user can help.

    One thread fetches missing history, over and over; another follows the live stream. Since a stream
    replays nothing, history is what closes every gap, whether from a drop or from a restart.
    """

    def __init__(self, feed: Feed, publisher: CheckpointedPublisher, retry_seconds: float) -> None:
        self.stop = threading.Event()
        self._feed = feed
        self._publisher = publisher
        self._retries = Retries(feed, retry_seconds, self.stop)
        self._failures: queue.SimpleQueue[Exception] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []

    def run(self) -> None:
        self._start(self._keep_history)
        try:
            while not self.stop.wait(COMMIT_SECONDS):
                self._publisher.commit()
        finally:
            self.stop.set()
            # A thread that is still waiting for a server is left behind.
            deadline = time.monotonic() + JOIN_SECONDS
            for thread in self._threads:
                thread.join(max(0, deadline - time.monotonic()))
        if not self._failures.empty():
            failure = self._failures.get()
            if isinstance(failure, InputError):
                raise InputError(self._retries.explain(failure)) from None
            raise failure

    def _start(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Stopping:
                pass
            except Exception as failure:
                self._failures.put(failure)
                self.stop.set()

        thread = threading.Thread(target=guarded, name=work.__name__, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _keep_history(self) -> None:
        feed = self._feed
        history = HistoryLoader(feed, self._publisher, self._retries)
        if feed.history_days:
            log.info("History: loading what Kafka lacks of the last %d days", feed.history_days)
        if feed.slow_history:
            self._start(self._keep_listening)
        log.info("History: published %s rows; now following the market", f"{history.fill():,}")
        if not feed.slow_history:
            self._start(self._keep_listening)
        while True:
            self._retries.sleep(feed.poll_seconds)
            history.fill()

    def _keep_listening(self) -> None:
        while self._retries.call("Stream", self._listen):
            pass

    def _listen(self) -> bool:
        """Follow one connection to its end. True if it lasted so long that the backoff starts afresh."""
        began = time.monotonic()
        try:
            with closing(self._feed.listen()) as batches:
                for count, batch in enumerate(batches):
                    if count == 0:
                        log.info("Stream: connected")
                    self._retries.sleep(0)
                    self._publisher.publish([batch])
        except TEMPORARY as failure:
            if time.monotonic() - began < self._retries.longest:
                raise
            log.warning("Stream: %s; connecting again", self._retries.explain(failure))
            self._retries.sleep(asked_wait(failure))
            return True
        return False
