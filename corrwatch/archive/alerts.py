"""Alerts that fired, or would have. One that was really raised keeps its values and wall time for good."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import msgspec

from corrwatch.alerts.catalogue import Severity
from corrwatch.archive.blobs import seal, unseal
from corrwatch.archive.database import Database
from corrwatch.archive.facts import FIRST_DAY, LAST_DAY
from corrwatch.archive.outbox import AlertEvent, Outbox
from corrwatch.clock import DAY
from corrwatch.records import Alert, Episode, Record

Status = Literal["raised", "historical", "retracted"]

Raising = Callable[[Alert, int], Severity | None]
"""From a notice and the time of the reading behind it: the severity to raise it with, or None not to."""

_OF_NOTICE = "WHERE watch = ? AND name = ? AND time = ?"
_ENDS = """(SELECT ended FROM endings e WHERE (e.watch, e.name, e.episode) = (a.watch, a.name, a.episode)
    ORDER BY e.day DESC LIMIT 1)"""


class Logged(NamedTuple):
    """A notice as the archive has it."""

    market: str
    watch: str
    day: int | None
    """The measured day that gave it; None if the watchdog did."""
    status: Status
    raised_at: int | None
    cleared_at: int | None
    severity: Severity | None
    """That with which it was raised."""
    episode: int | None
    """The time of the notice that opened its episode; None if it stands alone."""
    ends: int | None
    """When that episode ended, or will unless new readings keep it up."""
    alert: Alert

    @property
    def escalates(self) -> bool:
        """One that was told as an opening stays one, though its episode may prove older."""
        return self.episode is not None and self.alert.time not in (self.episode, self.alert.episode)

    def ended(self, now: int) -> int | None:
        """When its episode ended; None while that is up."""
        if self.raised_at and not self.cleared_at:
            return None
        if self.ends is None or self.status == "retracted":
            return self.cleared_at or self.alert.time
        return self.ends if self.ends <= now else None


class AlertLog:
    """The alerts of all watches and of the service."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def between(self, first: int = FIRST_DAY, last: int = LAST_DAY) -> list[Logged]:
        """The alerts of the days from `first` to `last`, oldest first."""
        clauses = "WHERE coalesce(day, time / ?) BETWEEN ? AND ? ORDER BY time, watch, name"
        return _select(self._database, clauses, DAY, first, last)

    def get(self, watch: str, name: str, time: int) -> Logged | None:
        return next(iter(_select(self._database, _OF_NOTICE, watch, name, time)), None)

    def recent(self, count: int) -> list[Logged]:
        """Newest first."""
        return _select(self._database, "ORDER BY time DESC, watch, name LIMIT ?", count)

    def up(self) -> list[Logged]:
        """Raised and not yet cleared, in the order of raising."""
        clauses = "WHERE raised_at IS NOT NULL AND cleared_at IS NULL ORDER BY raised_at, time"
        return _select(self._database, clauses)

    def raise_operational(self, market: str, watch: str, alert: Alert, severity: Severity) -> None:
        with self._database.writing():
            _insert(self._database, market, watch, alert, None)
            _raise(self._database, watch, alert, severity, alert.time)

    def clear(self, logged: Logged, now: int) -> None:
        notice = logged.watch, logged.alert.name, logged.alert.time
        with self._database.writing():
            self._database.change(f"UPDATE alerts SET cleared_at = ? {_OF_NOTICE}", now, *notice)
            self._database.announce("output")
            if logged.day is None:
                Outbox(self._database).add(AlertEvent(*notice, cleared=True), now)


class WatchAlerts:
    """The alerts that one watch's records give."""

    def __init__(self, database: Database, watch: str, market: str) -> None:
        self._database, self._watch, self._market = database, watch, market

    def between(self, first: int = FIRST_DAY, last: int = LAST_DAY) -> list[Logged]:
        """The alerts of the days from `first` to `last`, oldest first."""
        clauses = "WHERE watch = ? AND day BETWEEN ? AND ? ORDER BY time, name"
        return _select(self._database, clauses, self._watch, first, last)

    def revise(self, record: Record, raising: Raising, now: int, watermark: int) -> list[Alert]:
        """Bring a day's alerts in line with its record, and return those that this raised."""
        with self._database.writing():
            self._database.announce("output")
            self._store_endings(record)
            due = [(alert, alert.time) for alert in self._store_notices(record)]
            for episode in record.reading.episodes:
                if episode.ends > record.until:
                    due += [(alert, episode.last_past) for alert in self._keep_up(episode, watermark)]
            raised = {}
            for alert, seen_at in due:
                if severity := raising(alert, seen_at):
                    _raise(self._database, self._watch, alert, severity, now)
                    raised[alert.name, alert.time] = alert
        return list(raised.values())

    def _store_notices(self, record: Record) -> list[Alert]:
        """Returns those that were never raised."""
        change, of_day = self._database.change, (self._watch, record.day)
        current = {(alert.name, alert.time): alert for alert in record.reading.alerts}
        change("DELETE FROM alerts WHERE watch = ? AND day = ? AND raised_at IS NULL", *of_day)
        for key in self._database.query("SELECT name, time FROM alerts WHERE watch = ? AND day = ?", *of_day):
            if alert := current.pop(key, None):
                sql = "SET status = 'raised', episode = ?, final = ?"
                change(
                    f"UPDATE alerts {sql} {_OF_NOTICE}", alert.episode, alert.provisional, self._watch, *key
                )
            else:
                sql = "SET status = iif(final, status, 'retracted')"
                change(f"UPDATE alerts {sql} {_OF_NOTICE}", self._watch, *key)
        for alert in current.values():
            _insert(self._database, self._market, self._watch, alert, record.day)
        return list(current.values())

    def _store_endings(self, record: Record) -> None:
        with self._database.writing() as connection:
            connection.execute("DELETE FROM endings WHERE watch = ? AND day = ?", (self._watch, record.day))
            connection.executemany(
                "INSERT INTO endings VALUES (?, ?, ?, ?, ?)",
                [
                    (self._watch, one.alert, one.opened, record.day, one.ends)
                    for one in record.reading.episodes
                ],
            )

    def _keep_up(self, episode: Episode, watermark: int) -> list[Alert]:
        """Undo a clearing that late rows proved early. Returns the last notice if it was never raised."""
        # A corrected day knows nothing of the later ones, on which its episode may have ended.
        self._database.change(
            f"""UPDATE alerts AS a SET cleared_at = NULL WHERE watch = ? AND name = ? AND episode = ?
            AND status = 'raised' AND cleared_at IS NOT NULL AND {_ENDS} > ?""",
            *(self._watch, episode.alert, episode.opened, watermark),
        )
        last = _select(self._database, _OF_NOTICE, self._watch, episode.alert, episode.told_at)
        return [logged.alert for logged in last if logged.raised_at is None]


def _insert(database: Database, market: str, watch: str, alert: Alert, day: int | None) -> None:
    database.change(
        """INSERT OR IGNORE INTO alerts (market, watch, name, time, day, status, episode, final, alert)
        VALUES (?, ?, ?, ?, ?, 'historical', ?, ?, ?)""",
        *(market, watch, alert.name, alert.time, day, alert.episode, alert.provisional),
        seal(msgspec.json.encode(alert)),
    )


def _raise(database: Database, watch: str, alert: Alert, severity: Severity, now: int) -> None:
    """Call it in a transaction, which then holds the notification too."""
    if database.change(
        f"""UPDATE alerts SET status = 'raised', raised_at = ?, severity = ?
        {_OF_NOTICE} AND raised_at IS NULL""",
        *(now, severity, watch, alert.name, alert.time),
    ):
        database.announce("output")
        Outbox(database).add(AlertEvent(watch, alert.name, alert.time), now)


def _select(database: Database, clauses: str, *parameters: object) -> list[Logged]:
    sql = f"""SELECT market, watch, day, status, raised_at, cleared_at, severity, episode, {_ENDS}, alert
        FROM alerts a {clauses}"""
    return [
        Logged._make((*row, msgspec.json.decode(unseal(alert), type=Alert)))
        for *row, alert in database.query(sql, *parameters)
    ]
