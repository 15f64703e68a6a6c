"""The quotes that are due: those of the last bar, for each pair that is usually quoted at that hour."""

from collections import Counter
from functools import lru_cache
from itertools import count

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Flags
from analytics.fx.calendar import BAR_NS, BARS_PER_DAY
from corrwatch.archive import WatchArchive
from corrwatch.clock import HOUR, iso
from corrwatch.markets.due import Due
from corrwatch.markets.fx.bars import stored_bars
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.records import Period

_HABIT_DAYS = 14
_HABIT_BARS = 2
"""A pair is usually quoted at a time if it was, within so many bars, on more than half of those days."""
_MOST_NAMED = 5


class DueQuotes:
    """Some pairs rest at night or around the daily rollover, which is no fault."""

    def __init__(self, settings: FxSettings, archive: WatchArchive) -> None:
        self._week, self._basket, self._archive = settings.rules.week, settings.basket, archive
        self._quoted = lru_cache(_HABIT_DAYS + 3)(self._read_quoted)

    def at(self, time: int) -> Due:
        bars = (divmod(bar, BARS_PER_DAY) for bar in count(time // BAR_NS - 1, -1))
        day, bar = next((day, bar) for day, bar in bars if self._week.expected_bars(day)[bar])
        start = (day * BARS_PER_DAY + bar) * BAR_NS
        period = Period(day, start + BAR_NS, closed=False)
        if time - period.until > HOUR:  # The market is closed, and those bars could raise nothing by now.
            return Due(period)
        heard = self._pairs(day, slice(bar, None)).union(
            *(self._pairs(later, slice(None)) for later in self._archive.facts.days(day + 1))
        )
        if not heard:
            return Due(period, f"No quote from {iso(start)} on has come.")
        if not (silent := sorted(self._usual_pairs(day, bar) - heard)):
            return Due(period)
        more = f" and {len(silent) - _MOST_NAMED} more" if len(silent) > _MOST_NAMED else ""
        return Due(
            period, f"No quote from {iso(start)} on has come for {', '.join(silent[:_MOST_NAMED])}{more}."
        )

    def only_daily(self) -> bool:
        return False

    def _usual_pairs(self, day: int, bar: int) -> set[str]:
        days = [
            earlier
            for earlier in self._archive.facts.days(day - _HABIT_DAYS, day - 1)
            if self._week.expected_bars(earlier)[bar]
        ]
        quoted = Counter(pair for one in days for pair in self._pairs(one, slice(bar, bar + _HABIT_BARS)))
        return {pair for pair, times in quoted.items() if 2 * times > len(days)}

    def _pairs(self, day: int, bars: slice) -> set[str]:
        pairs, quoted = self._quoted(day, self._archive.facts.count(day))
        return set(pairs[quoted[bars].any(axis=0)].tolist())

    def _read_quoted(self, day: int, count: int) -> tuple[NDArray[np.str_], Flags]:
        """The day's pairs, and in which bars each was quoted. The `count` tells when that changes."""
        bars = stored_bars(self._archive, day, self._basket)
        return np.array(bars.pairs, str), ~np.isnan(bars.prices)


due_rows = DueQuotes
