"""The steps that measure an FX watch's day."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from analytics.fx import calendar
from analytics.fx.monitor import NOWCAST_REACH, MeasuredDay, Trace, nowcast, read
from analytics.fx.returns import Bars
from corrwatch.archive import WatchArchive
from corrwatch.clock import DAY
from corrwatch.markets.fx.bars import bars_of, stored_bars
from corrwatch.markets.fx.events import read_news
from corrwatch.markets.fx.records import published
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.markets.fx.traces import arrays_of, trace_of
from corrwatch.markets.stored import Map
from corrwatch.records import DayFacts, Record


class FxMonitor:
    def __init__(self, settings: FxSettings, archive: WatchArchive, pool_map: Map) -> None:
        self._archive = archive
        self._rules, self._basket = settings.rules, settings.basket
        self._news = read_news(settings.events, settings.news_hours)
        # A trace remembers its observables for as long as its record stays in the window.
        self._traces: WeakKeyDictionary[Record, Trace] = WeakKeyDictionary()

    @property
    def memory(self) -> int:
        return self._rules.memory

    def score(self, today: DayFacts, earlier: Sequence[Record]) -> Record:
        period, facts = today
        ended_bars = (period.until - period.day * DAY) // calendar.BAR_NS
        bars = bars_of(period.day, facts, self._basket).first(ended_bars)
        traces = [self._trace(record) for record in earlier]
        day = read(bars, traces, self._rules)
        latest_score = (
            _closing_nowcast(day, self._rules.week) if period.closed else self._nowcast(bars, traces)
        )
        reading = published(day, latest_score, traces, self._rules, self._news, closed=period.closed)
        pairs = day.matrix.pairs if day.matrix else ()
        return Record(period.day, period.until, period.closed, reading, pairs, arrays_of(day))

    def _trace(self, record: Record) -> Trace:
        if (trace := self._traces.get(record)) is None:
            trace = self._traces[record] = trace_of(record)
        return trace

    def _nowcast(self, today: Bars, earlier: Sequence[Trace]) -> float | None:
        days = range(today.day - NOWCAST_REACH, today.day)
        before = [stored_bars(self._archive, day, self._basket) for day in days]
        score = nowcast([*before, today], earlier, self._rules)
        return score.mahalanobis if score else None


def _closing_nowcast(day: MeasuredDay, week: calendar.TradingWeek) -> float | None:
    """At the end of a day that traded throughout, the last 288 open bars are that day."""
    return day.mahalanobis if week.open_bars(day.day).all() else None
