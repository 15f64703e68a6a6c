"""The readings and alerts that wait for the output topic. The schema's triggers put them here."""

import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from corrwatch.archive.database import Database

_OF_ROW = "WHERE watch = ? AND alert = ? AND time = ?"


class OutputRow(NamedTuple):
    watch: str
    alert: str
    """Empty for a reading."""
    time: int
    """An alert's time, or a reading's day."""
    change: str
    """The random id of its last change."""
    changed_at: str
    sent: str | None
    """A digest of what the topic has: None if it has nothing, and empty if that is unknown."""


class OutputQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start_over(self) -> None:
        """Queue all that is stored, if there is an output topic."""
        with self._database.writing() as connection:
            connection.execute("DELETE FROM output")
            connection.execute(
                """INSERT INTO output_changes SELECT watch, '', day FROM records WHERE counted
                UNION ALL SELECT watch, name, time FROM alerts"""
            )

    def arrivals(self) -> threading.Event:
        """An event of the caller's own, which is set whenever a reading or an alert has changed."""
        return self._database.listen("output")

    def waiting(self, most: int) -> list[OutputRow]:
        """Oldest change first."""
        sql = "SELECT * FROM output WHERE change IS NOT NULL ORDER BY changed_at, rowid LIMIT ?"
        return list(map(OutputRow._make, self._database.query(sql, most)))

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM output WHERE change IS NOT NULL"))

    def note_sending(self, rows: Iterable[OutputRow]) -> None:
        """From now until `note_sent`, the topic may have either version."""
        with self._database.writing() as connection:
            connection.executemany(f"UPDATE output SET sent = '' {_OF_ROW}", [row[:3] for row in rows])

    def note_sent(self, digests: Mapping[OutputRow, str | None]) -> None:
        """A row that has changed meanwhile stays queued."""
        with self._database.writing() as connection:
            connection.executemany(
                f"UPDATE output SET sent = ?, change = nullif(change, ?) {_OF_ROW}",
                [(digest, row.change, *row[:3]) for row, digest in digests.items()],
            )
