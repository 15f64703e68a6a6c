"""A watch's measured days."""

from typing import NamedTuple

import msgspec

from corrwatch.archive.blobs import pack_arrays, seal, unpack_arrays, unseal
from corrwatch.archive.database import Database
from corrwatch.archive.facts import FIRST_DAY, LAST_DAY
from corrwatch.records import Reading, Record

_DECODER = msgspec.json.Decoder(Reading)


class _Values(msgspec.Struct):
    values: dict[str, float | int | str] = {}


_VALUES_DECODER = msgspec.json.Decoder(_Values)


class Dated(NamedTuple):
    """A record without its arrays."""

    day: int
    until: int
    closed: bool
    reading: Reading


class RecordStore:
    def __init__(self, database: Database, watch: str) -> None:
        self._database, self._watch = database, watch

    def readings(self, first: int = FIRST_DAY, last: int = LAST_DAY) -> list[Dated]:
        """The days from `first` to `last` that have a daily reading, oldest first."""
        return self._dated("AND counted AND day BETWEEN ? AND ? ORDER BY day", first, last)

    def values(self, first: int = FIRST_DAY, last: int = LAST_DAY) -> list[Dated]:
        """The same days with only the `values` of their readings, which is quicker over decades."""
        sql = """SELECT day, until, closed, reading FROM records
            WHERE watch = ? AND counted AND day BETWEEN ? AND ? ORDER BY day"""
        return [
            Dated(day, until, bool(closed), Reading(_VALUES_DECODER.decode(unseal(reading)).values))
            for day, until, closed, reading in self._database.query(sql, self._watch, first, last)
        ]

    def latest(self, last: int = LAST_DAY) -> Dated | None:
        """The newest day up to `last` that has a daily reading."""
        return next(iter(self._dated("AND counted AND day <= ? ORDER BY day DESC LIMIT 1", last)), None)

    def newest(self, count: int) -> list[Dated]:
        """The last measured days, newest first: the open one and those that do not count too."""
        return self._dated("ORDER BY day DESC LIMIT ?", count)

    def get(self, day: int) -> Record | None:
        return next(iter(self._records("AND day = ?", day)), None)

    def is_closed(self, day: int) -> bool:
        sql = "SELECT closed FROM records WHERE watch = ? AND day = ?"
        return bool(self._database.value(sql, self._watch, day))

    def before(self, day: int, count: int, after: int = FIRST_DAY) -> list[Record]:
        """The last `count` closed records between the day `after` and this one, oldest first."""
        clauses = "AND closed AND day > ? AND day < ? ORDER BY day DESC LIMIT ?"
        return self._records(clauses, after, day, count)[::-1]

    def put(self, record: Record) -> bool:
        """Store a record, and say whether that changed anything."""
        reading = msgspec.json.encode(record.reading)
        _DECODER.decode(reading)  # A NaN, which JSON spells null, must fail here and not at every later read.
        state, counted = pack_arrays(record.arrays, record.names), bool(record.reading.values)
        return bool(
            self._database.change(
                """INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                SET (until, closed, counted, reading, state) = (?3, ?4, ?5, ?6, ?7)
                WHERE (until, closed, reading, state) != (?3, ?4, ?6, ?7)""",
                *(self._watch, record.day, record.until, record.closed, counted, seal(reading), state),
            )
        )

    def delete(self, day: int) -> bool:
        """Say whether there was a record."""
        return bool(
            self._database.change("DELETE FROM records WHERE watch = ? AND day = ?", self._watch, day)
        )

    def _dated(self, clauses: str, *parameters: object) -> list[Dated]:
        sql = f"SELECT day, until, closed, reading FROM records WHERE watch = ? {clauses}"
        return [
            Dated(day, until, bool(closed), _DECODER.decode(unseal(reading)))
            for day, until, closed, reading in self._database.query(sql, self._watch, *parameters)
        ]

    def _records(self, clauses: str, *parameters: object) -> list[Record]:
        sql = f"SELECT day, until, closed, reading, state FROM records WHERE watch = ? {clauses}"
        records: list[Record] = []
        for day, until, closed, reading, state in self._database.query(sql, self._watch, *parameters):
            arrays, names = unpack_arrays(state)
            if records and names == records[-1].names:
                names = records[-1].names  # Years of records share one copy of thousands of names.
            records.append(Record(day, until, bool(closed), _DECODER.decode(unseal(reading)), names, arrays))
        return records
