"""HTTP and WebSocket clients, set up as every feed needs them."""

import logging
import time
from collections.abc import Mapping
from typing import TypeVar

import httpx
import msgspec
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry
from websockets.sync.client import ClientConnection, connect

from connectors.errors import InputError
from connectors.feeds.feed import TemporaryFailure, Unavailable

MAX_FRAME_BYTES = 64 * 2**20
SLOWEST = 32
RECOVERY = 0.995

Reply = TypeVar("Reply")

# At DEBUG the library logs every frame, and one of Alpaca's holds the keys. httpx logs addresses at INFO.
_socket_log = logging.getLogger(f"{__name__}.socket")
_socket_log.setLevel(logging.CRITICAL)
logging.getLogger("httpx").setLevel(logging.WARNING)


class RateLimiter:
    """Spaces requests out. A rate limit halves the pace, which then recovers over some 140 requests."""

    def __init__(self, per_second: float) -> None:
        self._shortest = self.interval = 1 / per_second
        self._last = -self.interval

    def wait(self) -> None:
        time.sleep(max(0, self._last + self.interval - time.monotonic()))
        self._last = time.monotonic()
        self.interval = max(self._shortest, self.interval * RECOVERY)

    def slow_down(self) -> None:
        self.interval = min(2 * self.interval, SLOWEST * self._shortest)


class JsonApi:
    """A JSON API. `refusals` gives, for each status that retrying cannot mend, what the user should do."""

    def __init__(
        self,
        url: str,
        limiter: RateLimiter,
        timeout: float,
        headers: Mapping[str, str] | None = None,
        refusals: Mapping[int, str] | None = None,
    ) -> None:
        self.client = httpx.Client(
            base_url=url, headers={"User-Agent": "corrwatch", **(headers or {})}, timeout=timeout
        )
        self._limiter = limiter
        self._refusals = refusals or {}

    def get(self, path: str, query: Mapping[str, str | int], shape: type[Reply]) -> Reply:
        self._limiter.wait()
        response = self.client.get(path, params=query)
        self.check(response)
        return msgspec.json.decode(response.content, type=shape, strict=False)

    def check(self, response: httpx.Response) -> None:
        status = response.status_code
        if status == httpx.codes.OK:
            return
        response.read()
        answer = f"{response.url.host} answers {status} {response.text}".strip()
        if status in self._refusals:
            raise InputError(f"{self._refusals[status]}: {answer}")
        if status in (httpx.codes.BAD_REQUEST, httpx.codes.NOT_FOUND, httpx.codes.UNPROCESSABLE_ENTITY):
            raise Unavailable(answer)
        if status == httpx.codes.TOO_MANY_REQUESTS:
            self._limiter.slow_down()
        raise TemporaryFailure(answer, retry_after(response.headers))


def open_socket(url: str, timeout: float) -> ClientConnection:
    """Connect, with pings that notice a dead peer even while the market is closed."""
    return connect(
        url,
        open_timeout=timeout,
        ping_interval=timeout,
        ping_timeout=timeout,
        close_timeout=1,
        max_size=MAX_FRAME_BYTES,
        logger=_socket_log,
    )


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a reply asks its client to wait."""
    try:
        return Retry().parse_retry_after(headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0
