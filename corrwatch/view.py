"""The service as the metrics, the page and the watchdog see it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from corrwatch.alerts.catalogue import SERVICE, Entry, Severity
from corrwatch.archive import Archive, WatchArchive
from corrwatch.archive.alerts import Logged
from corrwatch.archive.records import Dated
from corrwatch.clock import MINUTE
from corrwatch.notify.mutes import Mute, mutes_in_force
from corrwatch.records import Need, Score
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Watch
from corrwatch.status import DeliveryStatus, MarketStatus, WatchStatus

_RECENT_DAYS = 14  # Reaches past a weekly step, and past the days around New Year that do not count.
_LIVE_FOR = 15 * MINUTE


@dataclass(frozen=True)
class Current:
    """A watch as it stands."""

    latest: Dated | None
    """The newest daily reading."""
    live: dict[str, float]
    """Values between closes; empty when they are stale."""
    measured_to: int | None
    scores: dict[str, Score]
    needs: tuple[Need, ...]
    """Empty until its market has data."""


@dataclass(frozen=True)
class Active:
    """A notice that is up."""

    logged: Logged
    entry: Entry
    severity: Severity

    def concerns(self, watch: Watch) -> bool:
        """Trouble with a market is trouble for each of its watches."""
        return self.logged.watch == (watch.market.name if self.entry.scope == "market" else watch.name)


@dataclass(frozen=True)
class ServiceView:
    archive: Archive
    settings: Settings
    markets: Mapping[str, MarketStatus]
    watches: Mapping[str, WatchStatus]
    simulated: bool = False
    replay: bool = False
    checks: dict[tuple[str, str], Score] = field(default_factory=dict)
    """Where each of the watchdog's rules stands, by watch and alert."""
    delivery: DeliveryStatus = field(default_factory=DeliveryStatus)

    @classmethod
    def of(
        cls, archive: Archive, settings: Settings, *, simulated: bool = False, replay: bool = False
    ) -> Self:
        """The view of a service that has just started."""
        markets = {name: MarketStatus() for name in settings.markets}
        watches = {name: markets[one.market.name].watches[name] for name, one in settings.watches.items()}
        return cls(archive, settings, markets, watches, simulated, replay)

    def archive_of(self, watch: Watch) -> WatchArchive:
        return self.archive.watch(watch.name, watch.market.name)

    def current(self, watch: Watch) -> Current:
        records = self.archive_of(watch).records
        recent = records.newest(_RECENT_DAYS)
        # By the wall clock, since the watermark stands still in an outage.
        present = time.time_ns() - watch.settings.feed_delay
        fresh = recent and (self.replay or present < recent[0].until + _LIVE_FOR)
        return Current(
            latest=records.latest(),
            live=recent[0].reading.live if fresh else {},
            measured_to=recent[0].until if recent else None,
            scores=_newest_scores(recent),
            needs=_newest_needs(recent),
        )

    def notices(self) -> list[Active]:
        """Every notice that is raised and not cleared, oldest first, but for alerts that are switched off."""
        return [
            Active(logged, self.settings.catalogue[logged.alert.name], severity)
            for logged in self.archive.alerts.up()
            if logged.watch in self.watches or logged.watch == SERVICE
            if (severity := self.settings.severity(logged.watch, logged.alert))
        ]

    def mutes(self) -> list[Mute]:
        """Those in force, oldest first."""
        return mutes_in_force(self.settings.data_dir, time.time_ns())

    def active_alerts(self) -> list[Active]:
        """The last notice of each alert that is up for each watch."""
        return list({(one.logged.watch, one.entry.name): one for one in self.notices()}.values())


def recent_needs(archive: WatchArchive) -> tuple[Need, ...]:
    return _newest_needs(archive.records.newest(_RECENT_DAYS))


def recent_scores(archive: WatchArchive) -> dict[str, Score]:
    return _newest_scores(archive.records.newest(_RECENT_DAYS))


def _newest_scores(recent: list[Dated]) -> dict[str, Score]:
    return {name: score for day in reversed(recent) for name, score in day.reading.scores.items()}


def _newest_needs(recent: list[Dated]) -> tuple[Need, ...]:
    return next((day.reading.needs for day in recent if day.reading.needs), ())
