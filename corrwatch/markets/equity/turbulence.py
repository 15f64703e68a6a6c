"""A watch's turbulence in each session, and the earlier scores that give its threshold."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from operator import attrgetter

import numpy as np

from analytics.arrays import Floats
from analytics.equity.sectors import Sectors
from analytics.equity.turbulence import SessionTurbulence, turbulence
from corrwatch.markets.equity.closes import Symbols, align
from corrwatch.markets.equity.coverage import Coverage
from corrwatch.markets.equity.returns import DatedReturns, ReturnHistory, between, first_return
from corrwatch.markets.equity.schedule import Exchange
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.records import MOST_DRIVERS, Driver, Record


class TurbulenceScores:
    """Both of its windows slide while sessions come in order, and are gathered anew when they do not."""

    def __init__(self, settings: EquitySettings) -> None:
        self._settings, self._exchange = settings, Exchange(settings.exchange)
        # Sessions without a score do not count, so a threshold may have to look further back.
        self._reach = 2 * settings.threshold_sessions
        self.memory = self._reach + settings.turbulence_sessions + 1
        self._baseline = ReturnHistory.of([], np.empty(0, np.int32))
        self._baseline_to: Record | None = None
        self._days, self._scores = np.empty(0, np.int32), np.empty(0)
        self._scores_to: Record | None = None
        self._of_unscored: dict[int, float] = {}

    def of(self, record: Record, earlier: Sequence[Record]) -> SessionTurbulence | None:
        """None until the baseline is full, and for a session with too few closes or returns."""
        coverage = Coverage.of(record.names, record.arrays["close"], earlier)
        if not (self.has_baseline(record.day, earlier) and coverage.suffices(self._settings.min_coverage)):
            return None
        history = self._baseline_before(record.day, earlier)
        baseline = align(history.values.T, history.symbols, record.names).T
        return turbulence(baseline, record.arrays["returns"])

    def has_baseline(self, day: int, earlier: Sequence[Record]) -> bool:
        return self.sessions_before(day, earlier) >= self._settings.turbulence_sessions

    def sessions_before(self, day: int, earlier: Sequence[Record]) -> int:
        """Those since the first return."""
        begun = first_return(map(DatedReturns.of, earlier)) or day
        return len(self._exchange.days(begun, day - 1))

    def before(self, day: int, earlier: Sequence[Record]) -> Floats:
        """The scores behind this day's threshold."""
        if (start := _position_after(self._scores_to, earlier)) is None:
            self._days, self._scores = self._days[:0], self._scores[:0]
            start = bisect_left(earlier, self._exchange.earlier(day, self._reach), key=attrgetter("day"))
        for position in range(start, len(earlier)):
            if not np.isnan(score := self._stored(position, earlier)):
                kept = slice(-self._settings.threshold_sessions, None)
                self._days = np.concatenate([self._days, [earlier[position].day]])[kept]
                self._scores = np.concatenate([self._scores, [score]])[kept]
        self._scores_to = earlier[-1] if earlier else None
        return self._scores[self._days.searchsorted(self._exchange.earlier(day, self._reach)) :]

    def _stored(self, position: int, earlier: Sequence[Record]) -> float:
        """A pruned day can keep a record of 0.1.0, which has no score but holds the returns for one."""
        record = earlier[position]
        if "turbulence" in record.arrays:
            return float(record.arrays["turbulence"])
        if record.day not in self._of_unscored:
            found = self.of(record, earlier[:position])
            self._of_unscored[record.day] = found.score if found else np.nan
        return self._of_unscored[record.day]

    def _baseline_before(self, day: int, earlier: Sequence[Record]) -> ReturnHistory:
        first = self._exchange.earlier(day, self._settings.turbulence_sessions)
        days = self._exchange.days(first, day - 1)
        # A session that comes after the one that follows it finds the baseline too far on.
        if (start := _position_after(self._baseline_to, earlier)) is None or days[-1] < self._baseline.days[
            -1
        ]:
            self._baseline = ReturnHistory.of([*map(DatedReturns.of, between(earlier, first, day))], days)
        else:
            self._baseline = self._baseline.moved_on([*map(DatedReturns.of, earlier[start:])], days)
        self._baseline_to = earlier[-1]
        return self._baseline


def _position_after(last: Record | None, earlier: Sequence[Record]) -> int | None:
    """Where the window goes on from this very record, if it has slid by one at most.

    A correction has the window read anew, so that none of its records is one that was seen before.
    """
    positions = range(max(len(earlier) - 2, 0), len(earlier))
    return next((position + 1 for position in positions if earlier[position] is last), None)


def largest_parts(parts: Floats, symbols: Symbols, sectors: Mapping[str, str]) -> tuple[Driver, ...]:
    """The largest parts of d², summed by sector where that is known, unless all are of one.

    >>> largest_parts(np.array([1.0, 2, 4, -1]), ("A", "B", "C", "D"), {"A": "Oil", "C": "Oil"})
    (Driver(name='Oil', value=5.0), Driver(name='B', value=2.0))
    """
    names = symbols
    if sectors and len((groups := Sectors.of([sectors.get(one, one) for one in symbols])).names) > 1:
        names, parts = groups.names, np.bincount(groups.index, np.nan_to_num(parts)).astype(float)
    largest = np.argsort(-parts, kind="stable")[:MOST_DRIVERS]
    return tuple(Driver(names[i], round(float(parts[i]), 4)) for i in largest if parts[i] > 0)
