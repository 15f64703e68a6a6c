"""What the FX and crypto feeds share: five-minute bars on a line of Unix seconds."""

from abc import abstractmethod
from datetime import UTC, datetime
from typing import ClassVar
from zoneinfo import ZoneInfo

from connectors import units
from connectors.feeds.feed import HOUR, NS_PER_SECOND, Feed, FeedBatch, Row

BAR = units.BAR // units.SECOND
"""In seconds, as a feed counts time."""
NEW_YORK = ZoneInfo("America/New_York")


class BarFeed(Feed):
    kind = "fx"
    publishing_seconds: ClassVar[int]
    """How long after a bar's end it is worth asking for."""

    def wanted(self) -> range:
        return range(self.history_start(), bar_start(self.clock() - self.publishing_seconds))

    def settled(self) -> int:
        return bar_start(self.clock() - 6 * HOUR)

    def describe(self, position: int) -> str:
        return f"{datetime.fromtimestamp(position, UTC):%Y-%m-%d %H:%M}"


class FxFeed(BarFeed):
    """Bars of a market that is shut at the weekend."""

    market = "fx"
    calendar: ClassVar = {"calendar": "24/5"}

    def fetch(self, instrument: str, span: range) -> FeedBatch:
        if all(map(is_weekend, span[::BAR])):
            return FeedBatch(instrument, complete=span)
        return self.bars(instrument, span)

    @abstractmethod
    def bars(self, pair: str, span: range) -> FeedBatch:
        """The last mid of each bar in a span during some of which the market is open."""


def bar_start(seconds: float) -> int:
    return int(seconds) // BAR * BAR


def candle_row(pair: str, end: int, price: float) -> Row:
    """A finished candle as a bar row, stamped at its last instant so that it outranks late quotes too.

    >>> candle_row("EUR/USD", 1_700_000_100, 1.0875)
    {'time': 1700000099999999999, 'pair': 'EUR/USD', 'close': 1.0875}
    """
    return {"time": end * NS_PER_SECOND - 1, "pair": pair, "close": price}


def is_weekend(seconds: float) -> bool:
    """Whether the market is shut: from Friday to Sunday, 17:00 in New York."""
    local = datetime.fromtimestamp(seconds, NEW_YORK)
    return (4, 17) <= (local.weekday(), local.hour) < (6, 17)
