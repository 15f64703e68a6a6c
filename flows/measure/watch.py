"""One watch in its market's measuring flow: taking up a period, and storing its record."""

import logging
import time
from functools import partial
from typing import Generic

from connectors.errors import InputError
from corrwatch.alerts.catalogue import Severity
from corrwatch.archive import Archive
from corrwatch.archive.worklist import CLOSED
from corrwatch.clock import MINUTE
from corrwatch.markets.early_notices import revise_out_of_turn
from corrwatch.markets.stored import Map
from corrwatch.records import Alert, Period, Reading, Record
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Watch
from corrwatch.status import MarketStatus
from flows.kind import Method, OwnMonitor
from flows.measure.catch_up import CatchUp
from flows.measure.partial_day import PartialDay
from flows.measure.scheduler import Mode, Scheduler

log = logging.getLogger(__name__)

RETRY_AFTER = MINUTE


class MeasuredWatch(Generic[OwnMonitor]):
    def __init__(
        self,
        watch: Watch,
        method: Method[OwnMonitor],
        archive: Archive,
        settings: Settings,
        market: MarketStatus,
        pool_map: Map,
        mode: Mode,
    ) -> None:
        self.name, self.archive = watch.name, archive.watch(watch.name, watch.market.name)
        self.monitor = method.monitor(watch.settings, self.archive, pool_map)
        self.status = market.watches[watch.name]
        self._settings, self._market, self._mode = settings, market, mode
        self._feed_delay = watch.settings.feed_delay
        awaited = (
            method.awaited(watch.settings, self.archive) if method.awaited and mode is Mode.LIVE else None
        )
        partial_day = PartialDay(awaited, self.archive, self.status) if awaited else None
        schedule, catch_up = watch.schedule(), None
        if method.baseline_days and mode is not Mode.REPLAY:  # A replay's present is what it has measured.
            baseline_days = partial(method.baseline_days, watch.settings)
            changes = archive.market(watch.market.name).changes
            catch_up = CatchUp(baseline_days, schedule, self.archive, changes, market)
        alerts = self.archive.alerts
        self._revise = partial(revise_out_of_turn, alerts) if catch_up else alerts.revise
        self._scheduler = Scheduler(method, schedule, self.archive, market, mode, partial_day, catch_up)
        self.status.waiting_periods = self._scheduler.count_due
        self._taken_at, self._retry_at = 0.0, 0
        self.dropped_days = 0

    @property
    def frontier(self) -> int:
        """The latest time that any of its records reaches."""
        return self._scheduler.frontier.until

    def take_period(self) -> Period | None:
        """Claim the next period that is due, unless the watch rests after a failure."""
        now = time.time_ns()
        period = self._scheduler.next(now) if now >= self._retry_at else None
        if period:
            self._taken_at = time.perf_counter()
            self.archive.worklist.claim(period.day, CLOSED if period.closed else period.until)
        return period

    def store(self, record: Record) -> None:
        archive, now = self.archive, time.time_ns()
        raised: list[Alert] = []
        with archive.transaction():
            if changed := archive.records.put(record):
                raised = self._revise(record, self._raising, now, self._market.watermark)
                archive.worklist.reopen_after(record.day, self.monitor.memory)
            archive.worklist.release(record.day)
            self._note_armed(record.day, record.reading)
        for alert in raised:
            log.warning("%s in %s: %s", alert.name, self.name, alert.summary)
        self._scheduler.note_measured(Period(record.day, record.until, record.closed))

        self.status.failure = None
        self.status.version += changed
        self.status.measured_periods += 1
        self.status.measure_seconds += time.perf_counter() - self._taken_at

    def drop_if_empty(self, period: Period) -> bool:
        """A day whose facts were all taken away has no record, as if it had never had any."""
        archive, day = self.archive, period.day
        with archive.transaction():
            if archive.facts.days(day, day):
                return False
            archive.worklist.delete(day)
            if day >= archive.facts.frozen_before() and archive.records.delete(day):
                archive.alerts.revise(Record(*period, Reading()), self._raising, 0, self._market.watermark)
                archive.worklist.reopen_after(day, self.monitor.memory)
                self._note_armed(day, Reading())
        self._scheduler.note_dropped()
        self._market.resumed_from = min(self._market.resumed_from, self.frontier)
        self.dropped_days += 1
        self.status.version += 1
        return True

    def fail(self, failure: Exception) -> None:
        """Its period stays claimed, and so is tried again."""
        self.status.failure = failure
        self._retry_at = CLOSED if self._mode is Mode.BACKFILL else time.time_ns() + RETRY_AFTER
        if self._mode is not Mode.BACKFILL:
            expected = isinstance(failure, InputError)
            why = f": {failure}" if expected else "."
            log.error(
                "Measuring %s failed, and is tried again in a minute%s", self.name, why, exc_info=not expected
            )

    def _note_armed(self, day: int, reading: Reading) -> None:
        """While any record gives an alert a threshold, its warm-up is over and lacking one is a fault.

        The memo names one such day for each alert. If a correction disarms that day, another is looked for.
        """
        noted, armed = self.archive.memos.get("armed", {}), _armed(reading)
        days = dict.fromkeys(armed, day) | noted
        if lost := {name for name, since in noted.items() if since == day and name not in armed}:
            days = {name: since for name, since in days.items() if name not in lost}
            waiting = dict(self.archive.worklist.waiting())
            for other in self.archive.records.readings():
                if other.day not in waiting:
                    days |= dict.fromkeys(lost & _armed(other.reading), other.day)
        if days != noted:
            self.archive.memos.put("armed", days)

    def _raising(self, alert: Alert, seen_at: int) -> Severity | None:
        """History pages nobody. A replay's present is the end of what had been measured before this."""
        if self._mode is Mode.REPLAY:
            present = max(self.frontier, self._market.resumed_from)
        else:
            present = time.time_ns() - self._feed_delay
        fresh = present - seen_at < self._settings.catalogue[alert.name].fresh_for
        return self._settings.severity(self.name, alert) if fresh else None


def _armed(reading: Reading) -> set[str]:
    return {name for name, score in reading.scores.items() if score.threshold is not None}
