"""The days that go out of turn when a watch is far behind, so that its alert is armed early."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import count

from corrwatch.archive import WatchArchive
from corrwatch.archive.changes import ChangeLog
from corrwatch.clock import DAY
from corrwatch.markets.kind import Schedule
from corrwatch.records import Period
from corrwatch.status import MarketStatus

_FAR_BEHIND = 8
"""Days that wait. Fewer are measured in one pass, since a day that goes ahead comes again in its turn."""


class CatchUp:
    """The newest day, then the days of its alert's baseline, then the newest again to judge it against them.

    That is planned anew only after a new day, late rows or a change. Each older day that is measured
    afterwards puts these days back on the worklist, and they then wait their turn.
    """

    def __init__(
        self,
        baseline_days: Callable[[int], Sequence[int]],
        schedule: Schedule,
        archive: WatchArchive,
        changes: ChangeLog,
        market: MarketStatus,
    ) -> None:
        self._baseline_days, self._schedule = baseline_days, schedule
        self._archive, self._changes, self._market = archive, changes, market
        self._plan: deque[int] = deque()
        self._planned_after: object = None

    def next(self) -> Period | None:
        """The period that goes ahead of the oldest, if any."""
        if not self._plan:
            self._plan_anew()
        while self._plan:
            day = self._plan.popleft()
            if self._archive.worklist.waiting(day, day):
                return Period(day, self._schedule.day_end(day), closed=True)
        return None

    def _plan_anew(self) -> None:
        newest = self._newest_day()
        news = newest, self._market.late_at, self._changes.newest()
        if news == self._planned_after:
            return
        self._planned_after = news
        if len(self._archive.worklist.waiting(last=newest, limit=_FAR_BEHIND)) == _FAR_BEHIND:
            # Backwards, so that none of them is judged against a part of its own baseline.
            self._plan.extend([newest, *reversed(self._baseline_days(newest)), newest])

    def _newest_day(self) -> int:
        """Of those that have ended and are to have a reading."""
        schedule, watermark = self._schedule, self._market.watermark
        days = count(min(self._archive.facts.newest_day() or 0, watermark // DAY), -1)
        return next(day for day in days if schedule.day_end(day) <= watermark and schedule.reading_due(day))
