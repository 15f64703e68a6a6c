"""The account of what came in: Kafka offsets, rows by outcome, samples of rejected rows, and memos."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from connectors.kafka.positions import Partition, Position
from connectors.rows import Tally
from corrwatch.archive.database import Database

_REJECTS_PER_REASON = 20


class Reject(NamedTuple):
    seen_at: int
    reason: str
    place: str
    text: str


class IntakeLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def positions(self, market: str) -> dict[Partition, Position]:
        sql = "SELECT topic, partition, topic_id, next FROM offsets WHERE market = ?"
        rows = self._database.query(sql, market)
        return {Partition(topic, partition): Position(*position) for topic, partition, *position in rows}

    def save_positions(self, market: str, positions: Mapping[Partition, Position]) -> None:
        with self._database.writing() as connection:
            connection.executemany(
                "INSERT OR REPLACE INTO offsets VALUES (?, ?, ?, ?, ?)",
                [(market, *partition, *position) for partition, position in positions.items()],
            )

    def tally(self, market: str) -> Tally:
        """Every row that was ever offered to this archive."""
        rows = self._database.query("SELECT outcome, reason, rows FROM row_counts WHERE market = ?", market)
        return Tally(Counter({(outcome, reason): count for outcome, reason, count in rows}))

    def rejects(self, market: str) -> list[Reject]:
        """The last few rejected rows of each reason, newest first."""
        sql = "SELECT seen_at, reason, place, text FROM rejects WHERE market = ? ORDER BY id DESC"
        return [Reject(*row) for row in self._database.query(sql, market)]

    def add_tally(self, market: str, tally: Tally, now: int) -> None:
        with self._database.writing() as connection:
            connection.executemany(
                "INSERT INTO row_counts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET rows = rows + ?4",
                [(market, *key, int(rows)) for key, rows in tally.counts.items()],
            )
            connection.executemany(
                "INSERT INTO rejects VALUES (NULL, ?, ?, ?, ?, ?)",
                [(market, now, *sample) for sample in tally.samples],
            )
            connection.executemany(
                """DELETE FROM rejects WHERE id IN (SELECT id FROM rejects WHERE market = ? AND reason = ?
                ORDER BY id DESC LIMIT -1 OFFSET ?)""",
                {(market, sample.reason, _REJECTS_PER_REASON) for sample in tally.samples},
            )

    def recall(self, market: str, key: str, default: Any = None) -> Any:
        text = self._database.value("SELECT value FROM memos WHERE market = ? AND key = ?", market, key)
        return default if text is None else msgspec.json.decode(text)

    def remember(self, market: str, key: str, value: object) -> None:
        text = msgspec.json.encode(value).decode()
        self._database.change("INSERT OR REPLACE INTO memos VALUES (?, ?, ?)", market, key, text)
