"""A market's facts, by day.

A commit appends a chunk, and merges it with those before it that are not much larger. So a day has few
chunks, and each fact is rewritten only a few times however often the service commits. A load's chunks stay
apart for as long as it can be undone.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache

import pyarrow as pa

from connectors.decoding.revisions import reduced_by_era
from corrwatch.archive.blobs import pack_table, unpack_table
from corrwatch.archive.changes import Change, ChangeLog
from corrwatch.archive.database import Database
from corrwatch.archive.edits import Chunk, Reduce, combined, edited

FIRST_DAY, LAST_DAY = -(2**31), 2**31

_COUNTS = "change NOT IN (SELECT id FROM changes WHERE made_at IS NULL OR undone_at)"
"""The condition of the index `changes_not_in_force`, which SQLite uses only for these very words."""
DAYS_WITH_FACTS = f"""SELECT DISTINCT day FROM facts WHERE market = ?1 AND {_COUNTS}
    AND day NOT IN (SELECT day FROM emptied WHERE market = ?1)"""

_LARGEST_MERGE = 250_000  # Rows. A larger merge would hold live ingest up, so only a large addition gets one.
_LARGEST_SHARED = 2**20  # Bytes. A larger day is not kept in memory after it was read.

Packed = tuple[int, int, bytes]
"""A chunk as it is stored: its day, its number of rows, and its bytes."""


class FactStore:
    def __init__(self, database: Database, market: str) -> None:
        self._database, self._market = database, market
        self._changes = ChangeLog(database, market)

    def days(self, first: int = FIRST_DAY, last: int = LAST_DAY) -> list[int]:
        """The days from `first` to `last` that have facts."""
        sql = f"{DAYS_WITH_FACTS} AND day BETWEEN ?2 AND ?3 ORDER BY day"
        return [day for (day,) in self._database.query(sql, self._market, first, last)]

    def newest_day(self) -> int | None:
        day: int | None = self._database.value(f"{DAYS_WITH_FACTS} ORDER BY day DESC LIMIT 1", self._market)
        return day

    def frozen_before(self) -> int:
        """Earlier days take no more facts, because those that they had are pruned."""
        day: int | None = self._database.value("SELECT day FROM horizons WHERE market = ?", self._market)
        return FIRST_DAY if day is None else day

    def freeze_before(self, day: int) -> None:
        self._database.change("INSERT OR REPLACE INTO horizons VALUES (?, ?)", self._market, day)

    def read(self, day: int, reduce: Reduce) -> pa.Table | None:
        edits, stored = self._edits(day), self._stored(day)
        if edits or sum(len(chunk) for _, chunk in stored) > _LARGEST_SHARED:
            return combined(_chunks(stored, reduce), edits, reduce)
        return _shared(tuple(stored), reduce)

    def chunks(self, day: int, reduce: Reduce, flipped: Collection[int] = ()) -> list[Chunk]:
        """Those that count, or that would if the `flipped` changes were undone or put in force again."""
        return _chunks(self._stored(day, flipped), reduce)

    def versions(self) -> dict[int, tuple[int, int]]:
        """For each day with any chunk, something that differs once facts were added to it."""
        sql = "SELECT day, max(id), sum(rows) FROM facts WHERE market = ? GROUP BY day"
        return {day: (newest, rows) for day, newest, rows in self._database.query(sql, self._market)}

    def fingerprint(self, day: int) -> str:
        """Differs whenever `read` does. It takes the chunks' checksums, and so is much quicker."""
        sql = f"SELECT id, change, substr(chunk, -4) FROM facts WHERE market = ? AND day = ? AND {_COUNTS}"
        return repr((self._database.query(sql, self._market, day), self._edits(day)))

    def count(self, day: int) -> int:
        """At least the number of the day's facts: one that is in two chunks counts twice."""
        sql = f"SELECT sum(rows) FROM facts WHERE market = ? AND day = ? AND {_COUNTS}"
        return self._database.value(sql, self._market, day) or 0

    def add(self, day: int, facts: pa.Table, reduce: Reduce, cuts: Sequence[int] = ()) -> int:
        """Add reduced facts of one day, from between two `cuts`. Returns how many no removal takes."""
        with self._database.writing() as connection:
            left = len(facts)
            if cuts:
                left = int(edited([Chunk(0, facts)], self._edits(day))[1].sum())
            if left or not self.days(day, day):
                self.note_empty(day, not left)
            chunks, total = [facts], len(facts)
            sql = "SELECT id, rows FROM facts WHERE market = ? AND day = ? AND change = 0 ORDER BY id DESC"
            for chunk_id, rows in self._database.query(sql, self._market, day):
                if rows > 2 * total or rows + total > max(_LARGEST_MERGE, 3 * len(facts)):
                    break
                [(chunk,)] = connection.execute("DELETE FROM facts WHERE id = ? RETURNING chunk", [chunk_id])
                chunks.append(_unpacked(chunk, reduce))
                total += rows
            self._insert(
                day, reduced_by_era(pa.concat_tables(chunks), reduce, cuts) if chunks[1:] else chunks
            )
        return left

    def packed(self) -> Iterator[Packed]:
        """Every chunk, for another archive to take."""
        sql = "SELECT id FROM facts WHERE market = ? ORDER BY day, id"
        for (chunk_id,) in self._database.query(sql, self._market):
            yield from self._database.query("SELECT day, rows, chunk FROM facts WHERE id = ?", chunk_id)

    def add_packed(self, chunks: Iterable[Packed], change: int) -> None:
        with self._database.writing() as connection:
            connection.executemany(
                "INSERT INTO facts (market, day, rows, chunk, change) VALUES (?, ?, ?, ?, ?)",
                [(self._market, *chunk, change) for chunk in chunks],
            )

    def note_empty(self, day: int, is_empty: bool) -> None:
        """Whether removals take all of a day's facts, which only reading them would show."""
        sql = (
            "REPLACE INTO emptied VALUES (?, ?)"
            if is_empty
            else "DELETE FROM emptied WHERE market = ? AND day = ?"
        )
        self._database.change(sql, self._market, day)

    def compact(self, day: int, reduce: Reduce, through: int = 0) -> None:
        """Merge a day's chunks up to those of a change that is final, and delete what these took away."""
        own = "FROM facts WHERE market = ? AND day = ? AND change <= ?", self._market, day, through
        with self._database.writing():
            edits = [edit for edit in self._edits(day) if edit.id <= through]
            self._database.change(f"DELETE {own[0]} AND NOT {_COUNTS}", *own[1:])
            if self._database.value(f"SELECT count(*) {own[0]}", *own[1:]) < (1 if edits else 2):
                return
            rows = self._database.query(f"SELECT change, chunk {own[0]}", *own[1:])
            chunks = _chunks(rows, reduce)
            left = edited(chunks, edits)[1]
            if len(chunks) > 1 or not left.all():
                self._database.change(f"DELETE {own[0]}", *own[1:])
                facts = pa.concat_tables(chunk.facts for chunk in chunks).filter(left)
                self._insert(day, reduced_by_era(facts, reduce, self._changes.cuts()))

    def delete(self, first: int, last: int) -> None:
        self._database.change(
            "DELETE FROM facts WHERE market = ? AND day BETWEEN ? AND ?", self._market, first, last
        )

    def _stored(self, day: int, flipped: Collection[int] = ()) -> list[tuple[int, bytes]]:
        return self._database.query(
            f"""SELECT change, chunk FROM facts WHERE market = ? AND day = ?
            AND ({_COUNTS}) != (change IN ({", ".join("?" * len(flipped))}))""",
            *(self._market, day, *flipped),
        )

    def _edits(self, day: int) -> list[Change]:
        return [edit for edit in self._changes.edits(day) if not edit.undone_at]

    def _insert(self, day: int, parts: Iterable[pa.Table]) -> None:
        self.add_packed([(day, len(facts), pack_table(facts)) for facts in parts if len(facts)], change=0)


@lru_cache(maxsize=4)
def _shared(stored: tuple[tuple[int, bytes], ...], reduce: Reduce) -> pa.Table | None:
    """Each watch and each of its checks reads the same day. The key is the bytes, so it is never stale."""
    return combined(_chunks(stored, reduce), (), reduce)


def _chunks(stored: Iterable[tuple[int, bytes]], reduce: Reduce) -> list[Chunk]:
    return [Chunk(change, _unpacked(chunk, reduce)) for change, chunk in stored]


def _unpacked(chunk: bytes, reduce: Reduce) -> pa.Table:
    """One of format 1 has no revisions, and `reduce` gives it the columns that it lacks."""
    facts = unpack_table(chunk)
    return facts if "revision" in facts.column_names else reduce(facts)
