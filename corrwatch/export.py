"""The archive as CSV that is exact, and safe to open in a spreadsheet."""

import csv
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

import pyarrow as pa

from connectors.decoding.times import iso_texts
from corrwatch.archive import Archive
from corrwatch.clock import iso, to_date
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Watch

Table = Iterator[Sequence[object]]
"""A header, and then the rows."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def write_csv(table: Table, out: TextIO) -> None:
    """Text that a spreadsheet would run as a formula gets a `'` before it, which `backfill` takes off."""
    csv.writer(out, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in table
    )


def readings(archive: Archive, watch: Watch, first: int, last: int) -> Table:
    columns = watch.kind.presentation.columns
    yield "date", *columns
    for dated in archive.watch(watch.name).records.readings(first, last):
        yield to_date(dated.day), *map(dated.reading.values.get, columns)


def alerts(archive: Archive, settings: Settings, first: int, last: int) -> Table:
    """A row for each notice. One that was never raised has the severity that it would have now."""
    yield (
        *("time", "market", "alert", "value", "threshold", "summary", "status", "raised_at", "drivers"),
        *("watch", "severity", "episode", "ended"),
    )
    now = time.time_ns()
    for logged in archive.alerts.between(first, last):
        alert, ended = logged.alert, logged.ended(now)
        yield (
            *(iso(alert.time), logged.market, alert.name, alert.value, alert.threshold, alert.summary),
            *(logged.status, logged.raised_at and iso(logged.raised_at)),
            "; ".join(driver.name for driver in alert.drivers),
            *(logged.watch, logged.severity or settings.severity(logged.watch, alert) or "off"),
            *(iso(logged.episode or alert.time), ended and iso(ended)),
        )


def facts(header: Sequence[str], days: Iterable[pa.Table]) -> Table:
    yield header
    for rows in days:
        yield from zip(*map(_cells, rows.columns), strict=True)


def _cells(column: pa.ChunkedArray) -> list[object]:
    if pa.types.is_timestamp(column.type):
        column = iso_texts(column)  # Python's own times stop at microseconds.
    cells: list[object] = column.to_pylist()
    return cells
