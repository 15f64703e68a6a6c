"""Which period a watch measures next."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import Any

from corrwatch.archive import WatchArchive
from corrwatch.clock import DAY, SECOND
from corrwatch.markets.kind import Schedule
from corrwatch.records import Period
from corrwatch.status import MarketStatus
from flows.kind import Method
from flows.measure.catch_up import CatchUp
from flows.measure.partial_day import PartialDay

_SETTLE = 2 * SECOND
"""Corrections wait until late facts have paused this long, so that history streaming in costs one pass."""
_PATIENCE = 120 * SECOND
"""They wait no longer than this."""
_DAYS_BUILT_ON = 7
_NEWEST_DAYS = 16
"""How far back a live scheduler looks for a day with a reading. It reaches past a weekly step."""


class Mode(Enum):
    LIVE = auto()
    REPLAY = auto()
    BACKFILL = auto()


class Scheduler:
    """Oldest first, since each day builds on those before.

    Live, a period that has just ended goes ahead. So do the days that a `catch_up` picks.
    """

    def __init__(
        self,
        method: Method[Any],
        schedule: Schedule,
        archive: WatchArchive,
        market: MarketStatus,
        mode: Mode,
        partial_day: PartialDay | None = None,
        catch_up: CatchUp | None = None,
    ) -> None:
        self._method, self._schedule, self._archive = method, schedule, archive
        self._market, self._mode, self._partial_day = market, mode, partial_day
        self._catch_up = catch_up
        self._waiting_since: int | None = None
        self.frontier = self._stored_frontier()
        """The latest period that any record reaches."""

    def next(self, now: int) -> Period | None:
        # If the oldest day that waits is not due, none is.
        oldest = next(self._due(self._archive.worklist.waiting(limit=1)), None)
        if oldest is None:
            self._waiting_since = None
            return None
        self._waiting_since = self._waiting_since or now
        unsettled = now - self._market.late_at < _SETTLE and now - self._waiting_since < _PATIENCE
        if self._mode is Mode.LIVE and (urgent := self._urgent()):
            is_late = urgent.until < now - DAY or urgent.day <= self._market.late_day
            if not (unsettled and is_late) and not self._holds(urgent, now):
                return urgent
        if unsettled or self._holds(oldest, now):
            return None
        return (self._catch_up and self._catch_up.next()) or oldest

    def note_measured(self, period: Period) -> None:
        self.frontier = max(self.frontier, period)

    def note_dropped(self) -> None:
        self.frontier = self._stored_frontier()

    def count_due(self) -> int:
        return sum(1 for _ in self._due(self._archive.worklist.waiting()))

    def _stored_frontier(self) -> Period:
        newest = (Period(one.day, one.until, one.closed) for one in self._archive.records.newest(1))
        return next(newest, Period(0, 0, closed=True))

    def _holds(self, period: Period, now: int) -> bool:
        held = self._partial_day is not None and self._partial_day.holds(period, now)
        if held:  # The rest of its rows may then settle, as the first did.
            self._waiting_since = None
        return held

    def _due(self, waiting: Iterable[tuple[int, int]]) -> Iterator[Period]:
        watermark, step = self._market.watermark, self._method.step
        for day, mark in waiting:
            end = self._schedule.day_end(day)
            if end <= watermark:
                yield Period(day, end, closed=True)
            elif step and (until := watermark - watermark % step) > max(mark, day * DAY):
                yield Period(day, until, closed=False)

    def _urgent(self) -> Period | None:
        """What leads to a period that was never measured, and need not wait for older corrections."""
        jumps = self._method.baseline_days is not None
        waiting = self._archive.worklist.waiting(
            self.frontier.day, self._market.watermark // DAY, limit=_NEWEST_DAYS, newest_first=jumps
        )
        new = (period for period in self._due(waiting) if period.until > self.frontier.until)
        if jumps:
            return next((period for period in new if self._schedule.reading_due(period.day)), None)
        if (period := next(new, None)) is None:
            return None
        # Its returns start from the last days' prices, so late rows for those must be measured first.
        recent = self._archive.worklist.waiting(period.day - _DAYS_BUILT_ON, period.day, limit=1)
        period = next(self._due(recent), period)
        return period if self._follows_a_record(period) else None

    def _follows_a_record(self, period: Period) -> bool:
        before = self._archive.worklist.day_before(period.day)
        return before is not None and self._archive.records.is_closed(before)
