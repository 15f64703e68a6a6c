"""What came into a market: Kafka offsets, rows by outcome, and samples of rejected rows."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from connectors.kafka.positions import Partition, Position
from connectors.rows import Sample, Tally
from corrwatch.archive.database import Database

_REJECTS_PER_REASON = 20


class Reject(NamedTuple):
    seen_at: int
    reason: str
    place: str
    text: str


class IntakeLog:
    def __init__(self, database: Database, market: str) -> None:
        self._database, self._market = database, market

    def positions(self) -> dict[Partition, Position]:
        sql = "SELECT topic, partition, topic_id, next FROM offsets WHERE market = ?"
        rows = self._database.query(sql, self._market)
        return {Partition(topic, number): Position(*position) for topic, number, *position in rows}

    def save_positions(self, positions: Mapping[Partition, Position]) -> None:
        with self._database.writing() as connection:
            connection.executemany(
                "INSERT OR REPLACE INTO offsets VALUES (?, ?, ?, ?, ?)",
                [(self._market, *partition, *position) for partition, position in positions.items()],
            )

    def tally(self) -> Tally:
        """Every row that was ever offered to this archive."""
        rows = self._database.query(
            "SELECT outcome, reason, rows FROM row_counts WHERE market = ?", self._market
        )
        return Tally(Counter({(outcome, reason): count for outcome, reason, count in rows}))

    def rejects(self) -> list[Reject]:
        """The last few rejected rows of each reason, newest first."""
        sql = "SELECT seen_at, reason, place, text FROM rejects WHERE market = ? ORDER BY id DESC"
        return [Reject(*row) for row in self._database.query(sql, self._market)]

    def take_account(self, other: "IntakeLog", now: int) -> None:
        """Add the counts and samples of a load that was staged in another archive."""
        samples = [Sample(*reject[1:]) for reject in reversed(other.rejects())]
        self.add_tally(Tally(other.tally().counts, samples), now)

    def add_tally(self, tally: Tally, now: int) -> None:
        with self._database.writing() as connection:
            connection.executemany(
                "INSERT INTO row_counts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET rows = rows + ?4",
                [(self._market, *key, int(rows)) for key, rows in tally.counts.items()],
            )
            connection.executemany(
                "INSERT INTO rejects VALUES (NULL, ?, ?, ?, ?, ?)",
                [(self._market, now, *sample) for sample in tally.samples],
            )
            connection.executemany(
                """DELETE FROM rejects WHERE id IN (SELECT id FROM rejects WHERE market = ? AND reason = ?
                ORDER BY id DESC LIMIT -1 OFFSET ?)""",
                {(self._market, sample.reason, _REJECTS_PER_REASON) for sample in tally.samples},
            )
