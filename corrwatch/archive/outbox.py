"""Notifications that wait for their receivers. Each is written in the transaction that causes it."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from corrwatch.archive.database import Database


class AlertEvent(msgspec.Struct, frozen=True, tag="alert"):
    """An alert was raised, or an operational one cleared."""

    watch: str
    alert: str
    time: int
    cleared: bool = False


class MarkdownMessage(msgspec.Struct, frozen=True, tag="markdown"):
    title: str
    markdown: str


Content = AlertEvent | MarkdownMessage

_DECODER = msgspec.json.Decoder(Content)


class Queued(NamedTuple):
    id: int
    queued_at: int
    content: Content


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, content: Content, now: int, receivers: Iterable[str] | None = None) -> None:
        """Queue it for these receivers, or else for all, each of which drops what it does not want."""
        text = msgspec.json.encode(content).decode()
        with self._database.writing() as connection:
            if receivers is None:
                receivers = [
                    n for (n,) in connection.execute("SELECT name FROM receivers WHERE topic IS NULL")
                ]
            connection.executemany(
                "INSERT INTO outbox VALUES (NULL, ?, ?, ?)", [(name, now, text) for name in receivers]
            )
            self._database.announce("outbox")

    def arrivals(self) -> threading.Event:
        """An event of the caller's own, which is set whenever something has been added."""
        return self._database.listen("outbox")

    def waiting(self, receiver: str) -> list[Queued]:
        """Oldest first."""
        sql = "SELECT id, queued_at, content FROM outbox WHERE receiver = ? ORDER BY id"
        return [Queued(id, at, _DECODER.decode(text)) for id, at, text in self._database.query(sql, receiver)]

    def counts(self) -> dict[str, int]:
        """How many wait, by receiver."""
        return dict(self._database.query("SELECT receiver, count(*) FROM outbox GROUP BY receiver"))

    def remove(self, done: Iterable[Queued]) -> None:
        with self._database.writing() as connection:
            connection.executemany("DELETE FROM outbox WHERE id = ?", [(one.id,) for one in done])

    def forget_unaddressed(self, before: int) -> None:
        """Delete what was queued before this time for receivers that are gone."""
        sql = "DELETE FROM outbox WHERE queued_at < ? AND receiver NOT IN (SELECT name FROM receivers)"
        self._database.change(sql, before)
