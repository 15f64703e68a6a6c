"""A market's facts, by day.

A commit appends a chunk, and merges it with those before it that are not much larger. So a day has few
chunks, and each fact is rewritten only a few times however often the service commits.
"""

from collections.abc import Callable, Iterator

import pyarrow as pa

from corrwatch.archive.blobs import pack_table, unpack_table
from corrwatch.archive.database import Database

Reduce = Callable[[pa.Table], pa.Table]
"""The market's own `reduce`, from `connectors.decoding`."""

FIRST_DAY, LAST_DAY = -(2**31), 2**31

_LARGEST_MERGE = 250_000  # Rows. A larger merge would hold live ingest up, so only a large addition gets one.


class FactStore:
    def __init__(self, database: Database, market: str) -> None:
        self._database, self._market = database, market

    def days(self, first: int = FIRST_DAY, last: int = LAST_DAY) -> list[int]:
        """The days from `first` to `last` that have facts."""
        sql = "SELECT DISTINCT day FROM facts WHERE market = ? AND day BETWEEN ? AND ? ORDER BY day"
        return [day for (day,) in self._database.query(sql, self._market, first, last)]

    def newest_day(self) -> int | None:
        day: int | None = self._database.value("SELECT max(day) FROM facts WHERE market = ?", self._market)
        return day

    def frozen_before(self) -> int:
        """Earlier days take no more facts, because those that they had are pruned."""
        day: int | None = self._database.value("SELECT day FROM horizons WHERE market = ?", self._market)
        return FIRST_DAY if day is None else day

    def freeze_before(self, day: int) -> None:
        self._database.change("INSERT OR REPLACE INTO horizons VALUES (?, ?)", self._market, day)

    def read(self, day: int, reduce: Reduce) -> pa.Table | None:
        rows = self._database.query("SELECT chunk FROM facts WHERE market = ? AND day = ?", self._market, day)
        chunks = [_unpacked(chunk, reduce) for (chunk,) in rows]
        return _merged(chunks, reduce) if chunks else None

    def scan(
        self, reduce: Reduce, first: int = FIRST_DAY, last: int = LAST_DAY
    ) -> Iterator[tuple[int, pa.Table]]:
        """Each day from `first` to `last` with its facts, oldest first."""
        for day in self.days(first, last):
            if (facts := self.read(day, reduce)) is not None:
                yield day, facts

    def count(self, day: int) -> int:
        """At least the number of the day's facts: one that is in two chunks counts twice."""
        sql = "SELECT sum(rows) FROM facts WHERE market = ? AND day = ?"
        return self._database.value(sql, self._market, day) or 0

    def add(self, day: int, facts: pa.Table, reduce: Reduce) -> None:
        """Add facts of one day, already reduced."""
        with self._database.writing() as connection:
            chunks, total = [facts], len(facts)
            sql = "SELECT id, rows FROM facts WHERE market = ? AND day = ? ORDER BY id DESC"
            for chunk_id, rows in self._database.query(sql, self._market, day):
                if rows > 2 * total or rows + total > max(_LARGEST_MERGE, 3 * len(facts)):
                    break
                [(chunk,)] = connection.execute("DELETE FROM facts WHERE id = ? RETURNING chunk", [chunk_id])
                chunks.append(_unpacked(chunk, reduce))
                total += rows
            merged = _merged(chunks, reduce)
            connection.execute(
                "INSERT INTO facts (market, day, rows, chunk) VALUES (?, ?, ?, ?)",
                (self._market, day, len(merged), pack_table(merged)),
            )

    def compact(self, day: int, reduce: Reduce) -> None:
        """Merge all of a day's chunks, after which `count` is exact."""
        with self._database.writing():
            if (facts := self.read(day, reduce)) is not None:
                self.delete(day, day)
                self.add(day, facts, reduce)

    def delete(self, first: int, last: int) -> None:
        self._database.change(
            "DELETE FROM facts WHERE market = ? AND day BETWEEN ? AND ?", self._market, first, last
        )


def _unpacked(chunk: bytes, reduce: Reduce) -> pa.Table:
    """One of format 1 has no revisions, and `reduce` gives it the columns that it lacks."""
    facts = unpack_table(chunk)
    return facts if "revision" in facts.column_names else reduce(facts)


def _merged(chunks: list[pa.Table], reduce: Reduce) -> pa.Table:
    return chunks[0] if len(chunks) == 1 else reduce(pa.concat_tables(chunks))
