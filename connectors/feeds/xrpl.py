"""Validated ledgers of the XRP Ledger: live from a server's streams, and past ones by request."""

import logging
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from typing import Any

from connectors.decoding import rippled
from connectors.feeds.feed import Clock, Feed, FeedBatch, Row, TemporaryFailure, Unavailable
from connectors.feeds.xrpl_client import Failover, Ledger, XrplConnection, XrplEndpoint, XrplMessage

log = logging.getLogger(__name__)

LEDGERS = "XRP"
HISTORY_DAYS = 35
"""What the first reading needs."""
PAYMENTS_PER_MESSAGE = 1_000
PAYMENT_FIELDS = ("TransactionType", "Account", "Destination", "Amount", "DeliverMax", "SendMax", "hash")
OUTCOME_FIELDS = ("TransactionIndex", "TransactionResult", "delivered_amount", "DeliveredAmount")
IN_BULK = "load older payments from a bulk export (docs/feeds.md), or name a server of your own"


class Xrpl(Feed):
    """Positions are ledger indices. Live ledgers cost no request, since a quota would not cover one each."""

    name = "xrpl"
    market = kind = "xrp"
    page = 1
    poll_seconds = 5.0
    feed_delay_seconds = 30
    silence_seconds = 300
    slow_history = True
    rows_per_message = 1

    def __init__(
        self,
        servers: Sequence[str],
        *,
        history_days: int | None,
        requests_per_second: float,
        timeout: float,
        clock: Clock = time.time,
    ) -> None:
        self._servers = [XrplEndpoint(url, requests_per_second, timeout) for url in servers]
        self._live_only = history_days is None and all(server.is_public for server in self._servers)
        days = 0 if self._live_only else HISTORY_DAYS if history_days is None else history_days
        super().__init__([LEDGERS], days, clock)
        self._timeout = timeout
        self._first: int | None = None
        self._next = 0
        """The ledger that the stream publishes next. All before it are left to history."""

    def wanted(self) -> range:
        if self._first is None:
            try:
                newest = self._ledger("validated", whole=False)
            except Unavailable:
                raise TemporaryFailure("the server has no validated ledger yet") from None
            self._next = self._next or newest.ledger_index + 1
            if self._live_only:
                log.info("History: a public server's quota allows none, so only gaps are filled; %s", IN_BULK)
            self._first = newest.ledger_index + 1 if self._live_only else self._first_ledger(newest)
        return range(self._first, self._next)

    def fetch(self, instrument: str, span: range) -> FeedBatch:
        return _batch(self._ledger(span.start, whole=True))

    def settled(self) -> int:
        return 0

    def describe(self, position: int) -> str:
        return f"ledger {position}"

    def listen(self) -> Generator[FeedBatch, None, None]:
        for server in (failover := Failover(self._servers)):
            with failover.trying(server), server.connected() as connection:
                subscribed = connection.ask("subscribe", streams=["ledger", "transactions"])
                self._next = max(self._next, subscribed.ledger_index + 1 if subscribed.ledger_index else 0)
                yield FeedBatch()
                yield from map(_batch, self._streamed_ledgers(connection))
        failover.check()

    def _streamed_ledgers(self, connection: XrplConnection) -> Iterator[Ledger]:
        """Each ledger once it has as many transactions as were announced. History fetches any other."""
        announced: dict[int, XrplMessage] = {}
        transactions: dict[int, dict[str, dict[str, Any]]] = defaultdict(dict)
        while True:
            message = connection.receive(self._timeout)
            index = message.ledger_index
            if message.type == "ledgerClosed":
                announced[index] = message
                self._next = max(self._next, index)
            elif message.type == "transaction" and message.validated:
                entry = {**message.transaction, "metaData": message.meta}
                transactions[index][message.transaction.get("hash", "")] = entry
            if index in announced and announced[index].txn_count == len(transactions[index]):
                yield Ledger(index, announced[index].ledger_time, "", list(transactions[index].values()))
                self._next = max(self._next, index + 1)
            for pending in announced, transactions:
                for old in [old for old in pending if old < self._next]:
                    del pending[old]

    def _ledger(self, index: int | str, *, whole: bool) -> Ledger:
        """From the first server that can give it."""
        firsts = []
        for server in (failover := Failover(self._servers)):
            with failover.trying(server), suppress(Unavailable):
                firsts.append(server.first_ledger(self._next))
                if isinstance(index, str) or index >= firsts[-1]:
                    return server.ledger(index, whole=whole)
        failover.check()
        if isinstance(index, int) and index < min(firsts):
            raise Unavailable(f"no server gives a ledger before {min(firsts)}; {IN_BULK}", range(min(firsts)))
        raise Unavailable("no server has it")

    def _first_ledger(self, newest: Ledger) -> int:
        """The first ledger of the history, by bisection, since there is no look-up by time."""
        start = self.history_start() - rippled.EPOCH
        lacking = {}

        def close_time(index: int) -> int:
            try:
                return self._ledger(index, whole=False).close_time
            except Unavailable as failure:
                lacking[index] = failure
                return 0

        # Each ledger closes at least a second after the one before.
        oldest = newest.ledger_index - max(0, newest.close_time - start) - 1
        first = oldest + bisect_left(range(oldest, newest.ledger_index), start, key=close_time)
        if first - 1 in lacking:
            log.warning("History: cut short, since %s", lacking[first - 1])
        return first


def _batch(ledger: Ledger) -> FeedBatch:
    """A ledger in the server's own shape, cut down to what tells a direct XRP payment from the rest."""
    payments = [
        {**_pick(entry, PAYMENT_FIELDS), "metaData": _pick(entry.get("metaData", {}), OUTCOME_FIELDS)}
        for entry in ledger.transactions
        if entry.get("TransactionType") == "Payment"
    ]
    header = {"ledger_index": ledger.ledger_index, "close_time": ledger.close_time, "closed": True}
    rows = [
        {
            "validated": True,
            "ledger": {**header, "transactions": payments[first : first + PAYMENTS_PER_MESSAGE]},
        }
        for first in range(0, len(payments) or 1, PAYMENTS_PER_MESSAGE)
    ]
    return FeedBatch(LEDGERS, rows, range(ledger.ledger_index, ledger.ledger_index + 1))


def _pick(fields: dict[str, Any], names: Sequence[str]) -> Row:
    return {name: fields[name] for name in names if name in fields}
