"""rippled and Clio servers, after the XRP Ledger's WebSocket API reference, and the choice among several."""

import logging
import math
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import msgspec
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import CloseCode
from websockets.sync.client import ClientConnection

from connectors.feeds.feed import DAY, TemporaryFailure, Unavailable
from connectors.feeds.retries import TEMPORARY, asked_wait, explain
from connectors.feeds.transport import RateLimiter, open_socket, retry_after

log = logging.getLogger(__name__)

PUBLIC_HOSTS = ("xrplcluster.com", "xrpl.ws", "honeycluster.io", "s1.ripple.com", "s2.ripple.com")
"""The free servers on xrpl.org's list."""
PUBLIC_REQUESTS_PER_SECOND = 0.1
"""Half of the 12 whole ledgers a minute that xrplcluster.com's hourly quota is reported to allow."""
PUBLIC_LEDGERS = 3 * DAY // 4
"""How far back a public server is asked: about three days, which take it a week."""
AVOID_TIMEOUTS = 15
"""For this many timeouts after it has failed, a server is the last choice."""
OVERLOADED = ("slowDown", "tooBusy")


class Ledger(msgspec.Struct):
    ledger_index: int
    close_time: int
    transaction_hash: str = ""
    transactions: list[dict[str, Any]] = []


class _Info(msgspec.Struct):
    complete_ledgers: str = ""


class _Result(msgspec.Struct):
    ledger: Ledger | None = None
    ledger_index: int = 0
    validated: bool = False
    info: _Info | None = None


class XrplMessage(msgspec.Struct):
    """A reply, or a message of the `ledger` or `transactions` stream."""

    type: str = ""
    id: int | None = None
    result: _Result | None = None
    warning: str = ""
    error: str | int = ""
    error_message: str = ""
    retry_after: float = 0

    ledger_index: int = 0
    ledger_time: int = 0
    txn_count: int | None = None
    validated: bool = False
    transaction: dict[str, Any] = {}
    meta: dict[str, Any] = {}


class XrplConnection:
    """One socket, on which replies and the streams' messages are interleaved."""

    def __init__(self, socket: ClientConnection, limiter: RateLimiter, timeout: float) -> None:
        self._socket = socket
        self._limiter = limiter
        self._timeout = timeout
        self._ids = count(1)

    def ask(self, command: str, **fields: object) -> _Result:
        request = next(self._ids)
        self._socket.send(
            msgspec.json.encode({"id": request, "command": command, "api_version": 1, **fields}), text=True
        )
        deadline = time.monotonic() + self._timeout
        while (reply := self.receive(deadline - time.monotonic())).id != request:
            pass
        if reply.result is None:
            raise TemporaryFailure(f"an empty reply to {command}")
        return reply.result

    def ledger(self, index: int | str, *, whole: bool) -> Ledger:
        self._limiter.wait()
        result = self.ask("ledger", ledger_index=index, transactions=whole, expand=whole)
        ledger = result.ledger
        if ledger is None or not result.validated or index not in (ledger.ledger_index, "validated"):
            raise TemporaryFailure(f"the server has not validated ledger {index}")
        # Only a ledger without transactions has a hash of zeros for them.
        if whole and not ledger.transactions and ledger.transaction_hash.strip("0"):
            raise TemporaryFailure(f"ledger {index} came without its transactions")
        return ledger

    def first_ledger(self) -> int:
        """The oldest ledger that the server holds."""
        info = self.ask("server_info").info
        if not (first := re.match(r"\d+", info.complete_ledgers if info else "")):
            raise TemporaryFailure("the server has no validated ledger yet")
        return int(first[0])

    def receive(self, timeout: float) -> XrplMessage:
        message = msgspec.json.decode(self._socket.recv(max(0, timeout)), type=XrplMessage, strict=False)
        if message.warning == "load":
            self._limiter.slow_down()
        if not message.error:
            return message
        cause = f"the server answers {message.error} {message.error_message}".strip()
        if message.error in OVERLOADED or "rate limit" in cause:
            self._limiter.slow_down()
            asked = re.search(r"retry in ~?(\d+) ?ms", cause)
            raise TemporaryFailure(cause, int(asked[1]) / 1000 if asked else message.retry_after)
        raise Unavailable(cause) if message.error == "lgrNotFound" else TemporaryFailure(cause)


class XrplEndpoint:
    """One server. The stream and history share its quota, so they share what is known of it."""

    def __init__(self, url: str, requests_per_second: float, timeout: float) -> None:
        self.host = urlsplit(url).hostname or ""
        """What is logged of it, since the rest of an address may hold a key."""
        self.is_public = self.host in PUBLIC_HOSTS
        self.barred_until = self.avoided_until = 0.0
        """On the monotonic clock: until it has asked to be left alone, and until it is the last choice."""
        self._url = url
        self._timeout = timeout
        most = PUBLIC_REQUESTS_PER_SECOND if self.is_public else math.inf
        self._limiter = RateLimiter(min(requests_per_second, most))
        self._kept: XrplConnection | None = None
        self._kept_socket = ExitStack()
        self._first = 0

    @contextmanager
    def connected(self) -> Iterator[XrplConnection]:
        """A new connection."""
        with self._noting_failures(), open_socket(self._url, self._timeout) as socket:
            yield XrplConnection(socket, self._limiter, self._timeout)

    def first_ledger(self, newest: int) -> int:
        """The oldest ledger that it may be asked for."""
        with self._kept_connection():
            return max(self._first, newest - PUBLIC_LEDGERS) if self.is_public else self._first

    def ledger(self, index: int | str, *, whole: bool) -> Ledger:
        with self._kept_connection() as connection:
            return connection.ledger(index, whole=whole)

    @contextmanager
    def _kept_connection(self) -> Iterator[XrplConnection]:
        """The connection for history, which is kept until it fails."""
        try:
            with self._noting_failures():
                if self._kept is None:
                    socket = self._kept_socket.enter_context(open_socket(self._url, self._timeout))
                    self._kept = XrplConnection(socket, self._limiter, self._timeout)
                    self._first = self._kept.first_ledger()
                yield self._kept
        except TEMPORARY:
            self._kept = None
            self._kept_socket.close()
            raise

    @contextmanager
    def _noting_failures(self) -> Iterator[None]:
        try:
            yield
        except TEMPORARY as failure:
            wait = asked_wait(failure)
            match failure:
                case InvalidStatus(response=response):
                    wait = retry_after(response.headers)
                case ConnectionClosed(rcvd=close) if close and close.code == CloseCode.POLICY_VIOLATION:
                    self._limiter.slow_down()
            self.barred_until = max(self.barred_until, time.monotonic() + wait)
            self.avoided_until = time.monotonic() + AVOID_TIMEOUTS * self._timeout
            raise


class Failover:
    """One try of each server for one task, with no wait between them.

    Iterate over it, and do the task inside `with failover.trying(server)`. If no server succeeds, `check`
    raises the last failure, with the wait until the first of those that failed may be asked again.
    """

    def __init__(self, servers: Sequence[XrplEndpoint]) -> None:
        self._servers = servers
        self._failed: list[XrplEndpoint] = []
        self._cause = "every server has asked for a pause"

    def __iter__(self) -> Iterator[XrplEndpoint]:
        for server in sorted(self._servers, key=lambda server: server.avoided_until > time.monotonic()):
            if server.barred_until > time.monotonic():
                self._failed.append(server)
            else:
                yield server

    @contextmanager
    def trying(self, server: XrplEndpoint) -> Iterator[None]:
        try:
            yield
        except TEMPORARY as failure:
            self._failed.append(server)
            self._cause = f"{server.host}: {explain(failure)}"
            if len(self._failed) < len(self._servers):
                log.warning("%s; trying another server", self._cause)

    def check(self) -> None:
        if self._failed:
            free = min(server.barred_until for server in self._failed)
            raise TemporaryFailure(self._cause, max(0, free - time.monotonic()))
