"""Raises and clears the operational alerts, and clears the watches' alerts when their episodes end."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterator

from corrwatch.alerts.catalogue import SERVICE
from corrwatch.alerts.episodes import LONGEST_UNOBSERVED
from corrwatch.archive.alerts import Logged
from corrwatch.clock import SECOND
from corrwatch.diagnosis import ALIVE_EVERY
from corrwatch.notify.trial import answer_request
from corrwatch.records import Alert, Score
from corrwatch.view import ServiceView
from flows.service.checks import Check, MarketChecks, WatchChecks
from flows.service.delivery import delivery_checks
from flows.service.pool import PATIENCE_SECONDS, Outage

log = logging.getLogger(__name__)

_LOOK_EVERY = 2.0


class Watchdog:
    def __init__(self, view: ServiceView, pool_outage: Callable[[], Outage] | None = None) -> None:
        self._view, self._archive, settings, now = view, view.archive, view.settings, time.time_ns()
        self._noted_at, self._pool_outage = 0, pool_outage
        self._rules: list[tuple[str, str, Callable[[int], Iterator[Check]]]] = [
            (SERVICE, SERVICE, self._service_checks),
            *((name, name, MarketChecks(view, one, now).checks) for name, one in settings.markets.items()),
            *(
                (one.market.name, name, WatchChecks(view, one, now).checks)
                for name, one in settings.watches.items()
            ),
        ]

    def run(self, stop: threading.Event) -> None:
        for watch in self._archive.stored_watches():
            self._archive.memos(watch).put("readiness", None)
        while not stop.is_set():
            self.look(time.time_ns())
            stop.wait(_LOOK_EVERY)
        self._archive.memos(SERVICE).put("alive_at", 0)

    def look(self, now: int) -> None:
        self._archive.database.check_in_place()
        if not 0 <= now - self._noted_at < ALIVE_EVERY:
            self._noted_at = now
            self._archive.memos(SERVICE).put("alive_at", now)
        up = self._archive.alerts.up()
        checks = {
            (market, watch, check.alert): check for market, watch, rule in self._rules for check in rule(now)
        }
        for logged in up:
            if logged.day is None:
                check = checks.get((logged.market, logged.watch, logged.alert.name))
                over = check is None or check.firing is False
            else:
                over = self._is_over(logged, now)
            if over:
                log.info("%s has cleared in %s", logged.alert.name, logged.watch)
                self._archive.alerts.clear(logged, now)

        already_up = {(logged.watch, logged.alert.name) for logged in up}
        for (market, watch, name), check in checks.items():
            self._view.checks[watch, name] = Score(check.value, check.threshold)
            is_new = check.firing and (watch, name) not in already_up
            if is_new and (severity := self._view.settings.severity(watch, name)):
                log.warning("%s: %s", name, check.summary)
                alert = Alert(name, now, check.value, check.threshold, check.summary)
                self._archive.alerts.raise_operational(market, watch, alert, severity)

    def _is_over(self, logged: Logged, now: int) -> bool:
        """A notice stays up until its episode ends, and long enough to be seen in any case."""
        view, age = self._view, now - (logged.raised_at or 0)
        if age < view.settings.alerts.hold_seconds * SECOND:
            return False
        if logged.status == "retracted" or logged.watch not in view.watches:
            return True
        if logged.ends is not None:
            unobserved = not view.replay and logged.ends <= now - LONGEST_UNOBSERVED
            return unobserved or self._is_measured_to(logged.watch, logged.ends)
        # One that stands alone is up until the next reading.
        entry, records = view.settings.catalogue[logged.alert.name], self._archive.watch(logged.watch).records
        if entry.intraday:
            return (
                any(newest.until > logged.alert.time for newest in records.newest(1)) or age > entry.fresh_for
            )
        latest = records.latest()
        return age > LONGEST_UNOBSERVED or (latest is not None and latest.day > (logged.day or 0))

    def _is_measured_to(self, watch: str, moment: int) -> bool:
        """Whether the moment has passed, and no reading up to it is still being made."""
        market = self._view.markets[self._view.settings.watches[watch].market.name]
        return moment <= market.watermark and (
            any(newest.until >= moment for newest in self._archive.watch(watch).records.newest(1))
            or not market.watches[watch].waiting_periods()
        )

    def _service_checks(self, now: int) -> Iterator[Check]:
        settings = self._view.settings
        free, least = shutil.disk_usage(settings.data_dir).free, settings.alerts.disk_free_bytes
        # The write-ahead log comes and goes, so the alert clears only with some room to spare.
        full = free < least or (None if free < 1.1 * least else False)
        yield Check("disk_nearly_full", free, least, full, f"Only {free / 1e6:,.0f} MB are free.")
        yield from delivery_checks(self._view, now)
        if self._pool_outage:
            outage = self._pool_outage()
            down = outage.is_lasting or (None if outage.seconds else False)
            yield Check("pool_unavailable", outage.seconds, PATIENCE_SECONDS, down, outage.cause or "")
        asked = answer_request(self._view, now)
        yield Check("test", float(asked), 0, asked, "This is a test. Nothing is wrong.")
