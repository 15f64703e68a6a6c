"""FX: quotes -> five-minute mids -> a day's correlation matrix -> its observables -> score and shocks."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import pyarrow as pa

from analytics.fx import calendar
from analytics.fx.monitor import NOWCAST_REACH, MeasuredDay, Trace, nowcast, read
from analytics.fx.returns import Bars
from connectors.decoding import fx
from connectors.rows import Decoded, Rows
from corrwatch.clock import DAY
from corrwatch.markets.fx.bars import bars_of, stored_bars
from corrwatch.markets.fx.events import read_news
from corrwatch.markets.fx.metrics import INFO
from corrwatch.markets.fx.records import published
from corrwatch.markets.fx.traces import arrays_of, trace_of
from corrwatch.records import Record
from corrwatch.settings import Settings
from flows.market import Context, Market, Period


def decode(rows: Rows, settings: Settings, now: int) -> Decoded:
    own = settings.fx
    return fx.decode(rows, now=now, timezone=own.timezone, aliases=own.aliases, include=own.include)


class FxSchedule:
    """Days end at midnight UTC, and the market trades in the week of its calendar."""

    def __init__(self, week: calendar.TradingWeek) -> None:
        self._week = week

    def day_end(self, day: int) -> int:
        return (day + 1) * DAY

    def is_open(self, time: int) -> bool:
        day, bar = divmod(time // calendar.BAR_NS, calendar.BARS_PER_DAY)
        return bool(self._week.expected_bars(day)[bar])

    def reading_due(self, day: int) -> bool:
        return self._week.is_business_day(day)


class FxMonitor:
    def __init__(self, context: Context) -> None:
        settings = context.settings.fx
        self._archive = context.archive
        self._rules, self._include = settings.rules, settings.include
        self._news = read_news(settings.events, settings.news_hours)
        # A trace remembers its observables for as long as its record stays in the window.
        self._traces: WeakKeyDictionary[Record, Trace] = WeakKeyDictionary()

    @property
    def memory(self) -> int:
        return self._rules.memory

    def measure(self, period: Period, facts: pa.Table, earlier: Sequence[Record]) -> Record:
        ended_bars = (period.until - period.day * DAY) // calendar.BAR_NS
        bars = bars_of(period.day, facts, self._include).first(ended_bars)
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
        before = [stored_bars(self._archive, day, self._include) for day in days]
        score = nowcast([*before, today], earlier, self._rules)
        return score.mahalanobis if score else None


def _closing_nowcast(day: MeasuredDay, week: calendar.TradingWeek) -> float | None:
    """At the end of a day that traded throughout, the last 288 open bars are that day."""
    return day.mahalanobis if week.open_bars(day.day).all() else None


MARKET = Market(
    info=INFO,
    columns=fx.COLUMNS,
    reader=fx.reader,
    decode=decode,
    schema=fx.SCHEMA,
    reduce=fx.reduce,
    as_rows=fx.as_rows,
    instrument="pair",
    schedule=lambda settings: FxSchedule(settings.fx.rules.week),
    monitor=FxMonitor,
    fact_reach=lambda settings: NOWCAST_REACH,
    step=calendar.BAR_NS,
)
