"""Whether a watch could raise an alert for the present, and if not, why.

It judges by the outcome, and not by a list of faults: the rows that were due have come, their period has
closed, it has been measured, and that gave each armed alert a score. The first link that fails is the cause.
"""

from corrwatch.alerts.catalogue import Entry
from corrwatch.clock import MINUTE, SECOND, iso, to_date
from corrwatch.markets.due import Due
from corrwatch.records import Period, Reading
from corrwatch.settings.watches import Watch
from corrwatch.status import Readiness, State
from corrwatch.view import ServiceView, recent_needs
from flows.markets import method_of

TOLERANCE = 10 * MINUTE
"""A watch is blind when it is this far behind what is due. Its alerts stay fresh for longer."""


class ReadinessCheck:
    def __init__(self, view: ServiceView, watch: Watch) -> None:
        self._view, self._watch, self._archive = view, watch, view.archive_of(watch)
        self._market, self._status = view.markets[watch.market.name], view.watches[watch.name]
        self._due_rows, self._schedule = watch.kind.due_rows(watch.settings, self._archive), watch.schedule()
        slow = method_of(watch.kind).takes_hours
        self._measuring_takes = int(view.settings.alerts.overdue_seconds * SECOND) if slow else 0

    def at(self, now: int) -> Readiness:
        if failure := self._status.failure:
            return Readiness(
                State.BLIND, f"Its mathematics fails with {type(failure).__name__}; see the log."
            )
        if self._archive.facts.newest_day() is None:
            return Readiness(State.NO_DATA, self._market.trouble or "Its market has no rows yet.")
        ever_armed = self._archive.memos.get("armed", ())
        armed = [
            entry for entry in self._watch.kind.alerts if entry.name in ever_armed and not entry.operational
        ]
        if not armed:
            return Readiness(State.WARMING_UP, "No alert is armed yet.")
        if cause := self._disarmed(armed) if self._view.replay else self._cause(armed, now):
            return Readiness(State.BLIND, cause)
        if self._view.replay or self._schedule.is_open(now):
            return Readiness(State.WATCHING)
        return Readiness(State.CLOSED, self._status.waiting_for or "Its market is closed.")

    def _cause(self, armed: list[Entry], now: int) -> str | None:
        present = now - self._watch.settings.feed_delay
        due = self._due_rows.at(present - TOLERANCE)
        if cause := self._not_read(due, now):
            return cause
        if self._measuring_takes:
            due = self._due_rows.at(present - TOLERANCE - self._measuring_takes)
            # The newest reading goes first, and stands while the days before it are measured.
            if (latest := self._archive.records.latest()) and latest.day >= due.period.day:
                period = Period(latest.day, latest.until, latest.closed)
                return self._disarmed(armed) or self._not_scored(armed, period)
        return self._not_measured(due.period) or self._disarmed(armed) or self._not_scored(armed, due.period)

    def _not_read(self, due: Due, now: int) -> str | None:
        market = self._market
        if not due.missing and market.watermark >= due.period.until:
            return None
        what = due.missing or f"The period up to {iso(due.period.until)} cannot be closed."
        if market.trouble:
            return f"{what} {market.trouble}"
        if market.lag:
            return f"{what} {market.lag:,} messages in Kafka are unread."
        if now - market.heard_at < TOLERANCE and (late := market.heard_at - market.newest_event) > TOLERANCE:
            return f"{what} Rows arrive {late // MINUTE:,} minutes late."
        return what

    def _not_measured(self, period: Period) -> str | None:
        newest = self._archive.records.newest(1)
        reached = newest and newest[0].until >= period.until
        # Late rows put a day back on the worklist, and its record does not hold them until it is done.
        if reached and (not period.closed or not self._archive.worklist.waiting(period.day, period.day)):
            return None
        if self._status.waiting_for:
            return self._status.waiting_for
        waiting = self._status.waiting_periods()
        return f"Its mathematics has not reached {iso(period.until)}; {waiting:,} days wait to be measured."

    def _disarmed(self, armed: list[Entry]) -> str | None:
        """An alert that was armed once is past its warm-up, so what it lacks now is a fault."""
        names = {entry.name for entry in armed}
        for need in recent_needs(self._archive):
            if need.goal in names and not need.met:
                return f"{need.goal} is no longer armed: it has {need.have:,} of {need.need:,} {need.unit}."
        return None

    def _not_scored(self, armed: list[Entry], period: Period) -> str | None:
        if not period.closed:
            return None
        record = self._archive.records.get(period.day)
        reading = record.reading if record else Reading()
        for entry in armed:
            score = reading.scores.get(entry.name)
            if not entry.intraday and (score is None or score.threshold is None):
                return " ".join(
                    [f"{entry.name} could not be judged on {to_date(period.day)}.", *reading.notes[-1:]]
                )
        return None
