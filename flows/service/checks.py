"""The rules of the operational alerts that concern one market or one watch."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from corrwatch.clock import DAY, MINUTE, SECOND, iso, to_date
from corrwatch.settings.watches import Market, Watch
from corrwatch.status import State
from corrwatch.view import ServiceView
from flows.service.readiness import ReadinessCheck

_REJECTS_WINDOW = 15 * MINUTE
_FEWEST_REJECTS = 10
_JUDGE_EVERY = 15 * SECOND
_TIME_TO_CATCH_UP = 2 * MINUTE
"""After a start, with what Kafka holds."""


class Check(NamedTuple):
    """An operational rule, judged. `firing` is None when the alert should stay as it is."""

    alert: str
    value: float
    threshold: float
    firing: bool | None
    summary: str


class MarketChecks:
    def __init__(self, view: ServiceView, market: Market, now: int) -> None:
        self._view, self._market, self._section = view, market.name, market.settings
        self._archive, self._schedule = view.archive.market(market.name), market.schedule()
        self._status, self._limits = view.markets[market.name], view.settings.alerts
        self._due_rows = market.kind.due_rows(market.settings, view.archive.watch(market.name))
        self._looked_at = now
        self._silent = self._newest_event = 0
        self._lagging_since: int | None = None
        self._started_at = now
        self._totals = deque([self._total(now)])

    def checks(self, now: int) -> Iterator[Check]:
        yield from (self._lag(now), self._rejects(now), self._loss(now))
        # Rows of a replay keep no hours, and a market that was never connected is not missed.
        if not self._view.replay and self._archive.facts.newest_day() is not None:
            yield self._silence(now)
        self._looked_at = now

    def _silence(self, now: int) -> Check:
        """Counts only open hours. The alert outlasts a close or a restart: only a row clears it."""
        before, self._newest_event = self._newest_event, self._status.newest_event
        heard = self._newest_event > before
        if heard:
            self._silent = 0
        elif self._schedule.is_open(now - self._section.feed_delay):
            self._silent += max(now - self._looked_at, 0)
        seconds, limit = self._silent / SECOND, self._section.silence_seconds
        if seconds > limit and self._due_rows.only_daily():
            self._silent, seconds, heard = 0, 0, True
        cause = f" {self._status.trouble}" if self._status.trouble else ""
        summary = f"No new {self._market} row has come in {seconds:,.0f} s of open market.{cause}"
        return Check("feed_silent", seconds, limit, False if heard else seconds > limit or None, summary)

    def _lag(self, now: int) -> Check:
        lag, limit = self._status.lag, self._limits.lag_messages
        if lag is None or lag <= limit:
            self._lagging_since = None
            return Check("consumer_lag", lag or 0, limit, None if lag is None else False, "")
        self._lagging_since = self._lagging_since or now
        lasting = now - self._lagging_since >= self._limits.lag_seconds * SECOND
        return Check(
            "consumer_lag", lag, limit, lasting or None, f"{lag:,} {self._market} messages are unread."
        )

    def _rejects(self, now: int) -> Check:
        self._totals.append(self._total(now))
        while now - self._totals[0][0] > _REJECTS_WINDOW:
            self._totals.popleft()
        rejected, rows = (
            new - old for new, old in zip(self._totals[-1][1:], self._totals[0][1:], strict=True)
        )
        share, limit = rejected / max(rows, 1), self._limits.rejected_share
        if rejected < _FEWEST_REJECTS or share <= limit:
            # Just after a start, too few rows have been seen to say that the trouble is over.
            return Check(
                "rejected_rows", share, limit, None if now - self._started_at < MINUTE else False, ""
            )
        last = self._archive.intake.rejects()[0]
        summary = f"{rejected:,} of {rows:,} {self._market} rows were rejected, the last as {last.reason}."
        return Check("rejected_rows", share, limit, True, summary)

    def _total(self, now: int) -> tuple[int, int, int]:
        tally = self._archive.intake.tally()
        return now, tally.total("rejected"), tally.total()

    def _loss(self, now: int) -> Check:
        noticed_at, messages, summary = self._archive.memos.get("last_loss", (0, 0, ""))
        recent = now - noticed_at < DAY
        return Check("messages_lost", max(messages, 1) if recent else 0, 0, recent, summary)


class WatchChecks:
    def __init__(self, view: ServiceView, watch: Watch, now: int) -> None:
        self._view, self._name, self._schedule = view, watch.name, watch.schedule()
        self._archive, self._limits, self._started_at = view.archive_of(watch), view.settings.alerts, now
        self._status, self._market = view.watches[watch.name], view.markets[watch.market.name]
        self._readiness = ReadinessCheck(view, watch)
        self._judged: object = None

    def checks(self, now: int) -> Iterator[Check]:
        yield self._blind(now)
        if not self._view.replay:
            yield self._overdue(now)

    def _blind(self, now: int) -> Check:
        status = self._status
        inputs = now // _JUDGE_EVERY, status.measured_periods, status.failure, self._market.trouble
        if status.readiness is None or inputs != self._judged:
            before, status.readiness, self._judged = status.readiness, self._readiness.at(now), inputs
            if status.readiness != before:
                self._archive.memos.put("readiness", status.readiness)
        blind = status.readiness.state is State.BLIND
        catching_up = now - self._started_at < _TIME_TO_CATCH_UP and not status.failure
        summary = f"{self._name} could not raise an alert now. {status.readiness.cause}"
        return Check("watch_blind", float(blind), 0, blind and (None if catching_up else True), summary)

    def _overdue(self, now: int) -> Check:
        limit = self._limits.overdue_seconds
        latest = self._archive.records.latest()
        days = range(latest.day + 1, now // DAY + 1) if latest else ()
        missing = next(filter(self._schedule.reading_due, days), None)
        if missing is None:
            return Check("reading_overdue", 0, limit, False, "")
        end = self._schedule.day_end(missing)
        seconds = max(now - end, 0) / SECOND
        summary = f"{self._name} has no reading for {to_date(missing)}, which closed at {iso(end)}."
        # After a stop, the service first gets time to catch up.
        catching_up = now - self._started_at < min(limit * SECOND, 10 * MINUTE)
        return Check(
            "reading_overdue", seconds, limit, seconds > limit and (None if catching_up else True), summary
        )
