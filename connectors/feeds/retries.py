"""Trying again after a failure, ever more slowly."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import httpx
import msgspec
import tenacity
from websockets.exceptions import WebSocketException

from connectors.feeds.feed import Feed, TemporaryFailure

log = logging.getLogger(__name__)

TEMPORARY = (TemporaryFailure, OSError, httpx.HTTPError, WebSocketException, msgspec.DecodeError)
"""Failures that are worth another try. A reply that cannot be read is often a proxy's error page."""
CAUSE_CHARACTERS = 300

Result = TypeVar("Result")


class Stopping(Exception):
    """Unwinds a thread that was waiting when the feed was told to stop."""


class Retries:
    """Exponential backoff from `first` seconds to 60 times that, and never shorter than a server asks."""

    def __init__(self, feed: Feed, first: float, stop: threading.Event) -> None:
        self.longest = 60 * first
        self._backoff = tenacity.wait_exponential(first, self.longest) + tenacity.wait_random(0, first)
        self._feed = feed
        self._stop = stop

    def call(self, task: str, action: Callable[[], Result], attempts: int | None = None) -> Result:
        """Call `action` until it returns. The failure of the last attempt is raised."""

        def report(state: tenacity.RetryCallState) -> None:
            cause = self.explain(_failure(state))
            log.warning("%s: %s; trying again in %.0f s", task, cause, state.upcoming_sleep)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TEMPORARY),
            stop=tenacity.stop_after_attempt(attempts) if attempts else tenacity.stop_never,
            wait=lambda state: max(self._backoff(state), asked_wait(_failure(state))),
            sleep=self.sleep,
            before_sleep=report,
            reraise=True,
        )
        self.sleep(0)
        return retrying(action)

    def sleep(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise Stopping

    def explain(self, failure: BaseException | None) -> str:
        return explain(failure, self._feed.secrets)


def explain(failure: BaseException | None, secrets: Sequence[str] = ()) -> str:
    """A failure on one short line, without the feed's keys, which a server may have echoed."""
    text = str(failure) or type(failure).__name__
    for secret in secrets:
        text = text.replace(secret, "***")
    return " ".join(filter(str.isprintable, text.split()))[:CAUSE_CHARACTERS]


def asked_wait(failure: BaseException | None) -> float:
    return failure.wait if isinstance(failure, TemporaryFailure) else 0


def _failure(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None
