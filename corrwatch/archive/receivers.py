"""Whom the service sends to, and whether that works.

The list is kept so that a `backfill` queues what it raises, though it may lack the receivers' secrets.
"""

from collections.abc import Sequence
from typing import NamedTuple

from corrwatch.archive.database import Database
from corrwatch.clock import iso


class StoredReceiver(NamedTuple):
    name: str
    """Its place in the settings."""
    service: str
    topic: str | None = None
    """None but for the output topic."""
    failing_since: int | None = None
    failed_at: int | None = None
    cause: str | None = None

    @property
    def title(self) -> str:
        return f"{self.name} ({self.service})"

    @property
    def trouble(self) -> str | None:
        """A sentence on its failure, if the last try was one."""
        if self.failing_since is None:
            return None
        return f"Sending to {self.title} has failed since {iso(self.failing_since)}: {self.cause}."


class ReceiverStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[StoredReceiver]:
        return list(map(StoredReceiver._make, self._database.query("SELECT * FROM receivers ORDER BY name")))

    def replace(self, receivers: Sequence[StoredReceiver]) -> list[StoredReceiver]:
        """Make these the receivers, and return the new ones. Those that stay keep their failures."""
        with self._database.writing() as connection:
            known = {(one.name, one.topic): one for one in self.all()}
            connection.execute("DELETE FROM receivers")
            connection.executemany(
                "INSERT INTO receivers VALUES (?, ?, ?, ?, ?, ?)",
                [known.get((one.name, one.topic), one)._replace(service=one.service) for one in receivers],
            )
        return [one for one in receivers if (one.name, one.topic) not in known]

    def note_failure(self, name: str, cause: str, now: int) -> int:
        """Returns since when it has been failing."""
        sql = "SET failing_since = coalesce(failing_since, ?2), failed_at = ?2, cause = ?3 WHERE name = ?1"
        self._database.change(f"UPDATE receivers {sql}", name, now, cause)
        return int(self._database.value("SELECT failing_since FROM receivers WHERE name = ?", name))

    def is_failing(self, name: str) -> bool:
        return bool(self._database.value("SELECT failing_since FROM receivers WHERE name = ?", name))

    def note_success(self, name: str) -> None:
        sql = "UPDATE receivers SET (failing_since, failed_at, cause) = (NULL, NULL, NULL) WHERE name = ?"
        self._database.change(sql, name)
