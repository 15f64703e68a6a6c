"""What the equity feeds share: adjusted day rows, and a stream that is silent while the market is shut."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np
from websockets.sync.client import ClientConnection

from connectors.decoding.sessions import sessions
from connectors.feeds.feed import (
    DAY,
    HOUR,
    NS_PER_SECOND,
    Clock,
    Feed,
    FeedBatch,
    Row,
    TemporaryFailure,
    Unavailable,
)

EPOCH = date(1970, 1, 1)
FINAL_AFTER = HOUR
"""How long after the close a day's row is taken as final."""
QUIET_TIMEOUTS = 6
"""These streams have no heartbeat, and bars come once a minute, so they get this many timeouts."""


class Day(NamedTuple):
    """A session's prices, adjusted for splits and dividends as of one download."""

    open: float | None
    close: float


class Download(NamedTuple):
    days: Mapping[date, Day]
    splits: Mapping[date, float]
    """New shares for each old one, by the first session on which they trade."""


class EquityFeed(Feed):
    """Positions are days since 1970. Day rows outrank live prices, so they also mend a stream's gaps."""

    market = kind = "equity"
    calendar: ClassVar = {"exchange": "XNYS"}
    page = 100_000  # A symbol's whole history comes in one download.
    poll_seconds = 300.0
    feed_delay_seconds = 60
    silence_seconds = 300

    def __init__(self, symbols: Sequence[str], history_days: int, timeout: float, clock: Clock) -> None:
        super().__init__(symbols, history_days, clock)
        self._timeout = timeout
        self._sessions = sessions(**self.calendar)

    @abstractmethod
    def download(self, symbol: str, first: date, last: date) -> Download:
        """At least the sessions from `first` to `last`, both included, as far as the source has them."""

    def keeps_to(self, calendar: Mapping[str, str]) -> bool:
        """The other US exchanges have New York's sessions under codes of their own."""
        return np.array_equal(sessions(**calendar).closes, self._sessions.closes)

    def wanted(self) -> range:
        finished = self._sessions.closes.searchsorted(
            int(self.clock() - FINAL_AFTER) * NS_PER_SECOND, side="right"
        )
        return range(self.history_start() // DAY, int(self._sessions.days[finished - 1]) + 1)

    def settled(self) -> int:
        return int(self.clock()) // DAY - 7

    def describe(self, position: int) -> str:
        return _date(position).isoformat()

    def fetch(self, instrument: str, span: range) -> FeedBatch:
        first, stop = self._sessions.days.searchsorted([span.start, span.stop])
        if first == stop:
            return FeedBatch(instrument, complete=span)
        # Vendors restate adjusted prices, so each close travels with the one before from the same download.
        dates = [_date(int(day)) for day in self._sessions.days[first - 1 : stop]]
        days, splits = self.download(instrument, dates[0], dates[-1])
        if not days and span.stop > self.settled():
            raise Unavailable("the source has no prices; is the symbol misspelt or delisted?")
        rows: list[Row] = []
        missing = []
        for before, today in pairwise(dates):
            if today in splits:
                rows.append({"date": today, "symbol": instrument, "split": splits[today]})
            if today not in days:
                missing.append((today - EPOCH).days)
                continue
            previous = days[before].close if before in days else None
            prices = {"open": days[today].open, "adj_close": days[today].close, "previous_close": previous}
            rows.append({"date": today, "symbol": instrument, **prices})
        return FeedBatch(instrument, rows, range(span.start, min(missing, default=span.stop)))

    def frames(self, socket: ClientConnection) -> Iterator[str | bytes | None]:
        """A stream's frames, and None for each idle second. Long silence in an open market is a stall."""
        heard = time.monotonic()
        while True:
            try:
                frame = socket.recv(min(1, self._timeout))
            except TimeoutError:
                frame = None
            if frame is not None or not self._is_open():
                heard = time.monotonic()
            if time.monotonic() - heard > QUIET_TIMEOUTS * self._timeout:
                raise TemporaryFailure("no prices although the market is open")
            yield frame

    def _is_open(self) -> bool:
        now = int(self.clock()) * NS_PER_SECOND
        return bool(self._sessions.opens[self._sessions.closes.searchsorted(now)] <= now)


def _date(day: int) -> date:
    return EPOCH + timedelta(day)
