"""The closes that are due: those of the last session."""

from functools import lru_cache

from connectors.decoding.equity import AUCTION_GRACE, PriceKind, reduce
from corrwatch.archive import WatchArchive
from corrwatch.clock import HOUR
from corrwatch.markets.due import Due, last_close
from corrwatch.markets.equity.schedule import schedule
from corrwatch.markets.equity.settings import EquitySettings

_DAILY_ROWS_TAKE = 2 * HOUR - AUCTION_GRACE
"""Vendors publish a day's rows some time after the bell. They are due two hours after it."""
_SESSIONS_LOOKED_AT = 5


class DueCloses:
    def __init__(self, settings: EquitySettings, archive: WatchArchive) -> None:
        self._exchange, self._archive, self._delay = schedule(settings), archive, settings.feed_delay
        self._has_trades = lru_cache(2 * _SESSIONS_LOOKED_AT)(self._read_has_trades)

    def at(self, time: int) -> Due:
        later = max(_DAILY_ROWS_TAKE - self._delay, 0) if self.only_daily() else 0
        return last_close(self._exchange, self._archive, time - later)

    def only_daily(self) -> bool:
        """A feed of trades that fails must not pass for a daily one, so this looks back a week."""
        facts = self._archive.facts
        newest = facts.newest_day() or 0
        days = facts.days(self._exchange.earlier(newest, _SESSIONS_LOOKED_AT - 1), newest)
        return not any(self._has_trades(day, facts.count(day)) for day in reversed(days))

    def _read_has_trades(self, day: int, count: int) -> bool:
        """The `count` of facts tells the cache when the day has changed."""
        facts = self._archive.facts.read(day, reduce)
        return facts is not None and bool((facts["kind"].to_numpy() <= PriceKind.AUCTION).any())


due_rows = DueCloses
