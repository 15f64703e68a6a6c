"""The parts of the archive that one market, or one watch, may see."""

from contextlib import AbstractContextManager

from corrwatch.archive.alerts import WatchAlerts
from corrwatch.archive.cache import Cache
from corrwatch.archive.changes import ChangeLog
from corrwatch.archive.database import ArchiveError, Database
from corrwatch.archive.facts import DAYS_WITH_FACTS, FIRST_DAY, FactStore
from corrwatch.archive.intake import IntakeLog
from corrwatch.archive.memos import Memos
from corrwatch.archive.records import RecordStore
from corrwatch.archive.worklist import CLOSED, WAITING, Worklist


class _Handle:
    def __init__(self, database: Database, name: str) -> None:
        self._database, self.name = database, name
        self.memos = Memos(database, name)

    def transaction(self) -> AbstractContextManager[object]:
        """Whatever this thread writes inside is kept whole or not at all."""
        return self._database.writing()


class MarketArchive(_Handle):
    """A market's facts, loads and edits, Kafka offsets and row counts."""

    def __init__(self, database: Database, name: str) -> None:
        super().__init__(database, name)
        self.facts = FactStore(database, name)
        self.intake = IntakeLog(database, name)
        self.changes = ChangeLog(database, name)

    def check_kind(self, kind: str) -> None:
        stored = self._database.value("SELECT kind FROM markets WHERE name = ?", self.name)
        if stored not in (None, kind) and self.facts.newest_day() is not None:
            raise ArchiveError(
                f"The archive holds {stored} facts for the market {self.name}, which the settings give the "
                f"kind {kind}. Give the new market another name."
            )

    def register(self, kind: str) -> None:
        self.check_kind(kind)
        self._database.change("REPLACE INTO markets VALUES (?, ?)", self.name, kind)

    def mark_changed(self, day: int, time: int) -> None:
        """Put a day whose facts changed from `time` on back on the worklist of each of the market's watches.

        That includes those that the settings no longer name, so that one can be added again.
        """
        self._database.change(
            """INSERT INTO days (watch, day, measured_to) SELECT name, ?, ? FROM watches WHERE market = ?
            ON CONFLICT DO UPDATE SET measured_to = min(measured_to, excluded.measured_to)""",
            *(day, time, self.name),
        )

    def forget_through(self, day: int) -> None:
        """Delete the facts up to this day, and the results that were cached for them."""
        with self.transaction():
            self.facts.delete(FIRST_DAY, day)
            self._database.change(
                "DELETE FROM cache WHERE day <= ? AND watch IN (SELECT name FROM watches WHERE market = ?)",
                *(day, self.name),
            )


class WatchArchive(_Handle):
    """A watch's worklist, records, alerts and cache, and the facts of its market."""

    def __init__(self, database: Database, name: str, market: str) -> None:
        super().__init__(database, name)
        self.market = market
        self.facts = FactStore(database, market)
        self.worklist = Worklist(database, name, self.facts)
        self.records = RecordStore(database, name)
        self.alerts = WatchAlerts(database, name, market)
        self.cache = Cache(database, name)

    def register(self, settings: str) -> None:
        """Note the watch with its settings as JSON, and give it every day that its market has facts for."""
        with self._database.writing() as connection:
            stored = self._database.value("SELECT market FROM watches WHERE name = ?", self.name)
            if stored not in (None, self.market):
                self._start_over()
            connection.execute("REPLACE INTO watches VALUES (?, ?, ?)", (self.name, self.market, settings))
            connection.execute(
                f"""INSERT OR IGNORE INTO days (watch, day, measured_to)
                SELECT ?2, day, 0 FROM ({DAYS_WITH_FACTS})""",
                (self.market, self.name),
            )
            # Days can have been pruned while the settings did not name the watch.
            connection.execute(
                f"""UPDATE days SET measured_to = {CLOSED}, claimed = 0 WHERE watch = ?1 AND {WAITING}
                AND day < ?3 AND day NOT IN (SELECT day FROM facts WHERE market = ?2)""",
                (self.name, self.market, self.facts.frozen_before()),
            )

    def _start_over(self) -> None:
        """The name now stands for a basket in another market. What was raised under it stays on record."""
        for table in ("days", "records", "cache"):
            self._database.change(f"DELETE FROM {table} WHERE watch = ?", self.name)
        self._database.change("DELETE FROM alerts WHERE watch = ? AND raised_at IS NULL", self.name)
        self._database.change("UPDATE alerts SET final = 1, episode = NULL WHERE watch = ?", self.name)
        self._database.change("DELETE FROM endings WHERE watch = ?", self.name)
        self._database.change("DELETE FROM memos WHERE owner = ? AND key = 'old_method_before'", self.name)
