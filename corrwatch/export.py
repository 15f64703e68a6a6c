"""The archive as tables: typed for Parquet and pandas, or as CSV that is safe to open in a spreadsheet."""

import csv
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

import pyarrow as pa

from connectors.decoding.times import iso_texts
from connectors.errors import InputError
from corrwatch.adoption import is_outdated
from corrwatch.alerts.catalogue import SERVICE
from corrwatch.archive import Archive
from corrwatch.archive.alerts import Logged
from corrwatch.archive.changes import Change
from corrwatch.archive.facts import FIRST_DAY, LAST_DAY
from corrwatch.clock import DAY, iso, to_date
from corrwatch.settings.errors import did_you_mean
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Watch

Table = Iterator[Sequence[object]]
"""A header, and then the rows."""

_TIMES = ("time", "episode", "ended")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def write_csv(table: Table, out: TextIO) -> None:
    """Text that a spreadsheet would run as a formula gets a `'` before it, which `backfill` takes off."""
    csv.writer(out, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in table
    )


def to_arrow(table: Table) -> pa.Table:
    """A column's name says whether it holds times or dates. One that is empty throughout is of numbers."""
    header, *rows = table
    columns = {}
    for index, name in enumerate(map(str, header)):
        column = pa.array([row[index] for row in rows])
        if name in _TIMES or name.endswith("_at"):
            column = column.cast(pa.timestamp("s", "UTC"))
        elif name.endswith("date"):
            column = column.cast(pa.date32())
        columns[name] = column.cast(pa.float64()) if pa.types.is_null(column.type) else column
    return pa.table(columns)


def check_measured(archive: Archive, watch: Watch) -> str | None:
    """Refuses a watch that was never measured. Returns a warning if its readings are out of date."""
    measured = archive.watch(watch.name)
    if measured.memos.get("method") is None and archive.market(watch.market.name).facts.newest_day():
        raise InputError(
            f"{watch.name} is new, and the next `run` or `backfill {watch.market.name}` measures it."
        )
    if is_outdated(measured, watch):
        return f"These readings were computed under other {watch.name} settings, or by an earlier version."
    return None


def readings(archive: Archive, watch: Watch, first: int, last: int) -> Table:
    columns = watch.columns
    yield "date", *columns
    for dated in archive.watch(watch.name).records.values(first, last):
        yield to_date(dated.day), *map(dated.reading.values.get, columns)


def alerts(
    archive: Archive,
    settings: Settings,
    first: int,
    last: int,
    *,
    watch: str | None = None,
    alert: str | None = None,
) -> Table:
    """A row for each notice. One that was never raised has the severity that it would have now."""
    return alert_rows(find_alerts(archive, settings, first, last, watch, alert), settings)


def find_alerts(
    archive: Archive, settings: Settings, first: int, last: int, watch: str | None, alert: str | None
) -> list[Logged]:
    """The notices of these days, of one watch and one alert if they are named, oldest first."""
    watches = {*settings.watches, *archive.stored_watches(), SERVICE}
    for noun, name, known in (("watch", watch, watches), ("alert", alert, settings.catalogue)):
        if name and name.lower() not in known:
            raise InputError(f"There is no {noun} {name}.{did_you_mean(name, known)}")
    return [
        logged
        for logged in archive.alerts.between(first, last)
        if (not watch or logged.watch == watch.lower()) and (not alert or logged.alert.name == alert.lower())
    ]


def alert_rows(notices: Iterable[Logged], settings: Settings) -> Table:
    yield (
        *("time", "market", "alert", "value", "threshold", "summary", "status", "raised_at", "drivers"),
        *("watch", "severity", "episode", "ended"),
    )
    now = time.time_ns()
    for logged in notices:
        alert, ended = logged.alert, logged.ended(now)
        yield (
            *(iso(alert.time), logged.market, alert.name, alert.value, alert.threshold, alert.summary),
            *(logged.status, logged.raised_at and iso(logged.raised_at)),
            "; ".join(driver.name for driver in alert.drivers),
            *(logged.watch, logged.severity or settings.severity(logged.watch, alert) or "off"),
            *(iso(logged.episode or alert.time), ended and iso(ended)),
        )


def changes(archive: Archive, first: int, last: int) -> Table:
    """A row for each load and edit that was made on these days."""
    yield (
        "change",
        "time",
        "market",
        "action",
        "what",
        "added",
        "changed",
        "removed",
        "undone_at",
        "expires_at",
    )
    now = time.time_ns()
    for change in archive.changes():
        if first <= change.made_at // DAY <= last:
            effect, is_open = change.effect, change.kept_until >= now and not change.undone_at
            yield (
                *(change.id, iso(change.made_at), change.market, change.action, describe(change)),
                *(effect.added, effect.changed, effect.removed, change.undone_at and iso(change.undone_at)),
                iso(change.kept_until) if is_open else None,
            )


def describe(change: Change) -> str:
    """
    >>> describe(Change(market="equity", action="remove", names=("FB",), first=19_000, last=LAST_DAY))
    'remove FB from 2022-01-08'
    """
    if change.undoes:
        return f"undo change {change.undoes}"
    if change.new_name:
        return f"rename {change.names[0]} to {change.new_name}{', inverted' if change.inverts else ''}"
    ends = (("from", change.first), ("to", change.last))
    span = "".join(f" {word} {to_date(day)}" for word, day in ends if day not in (FIRST_DAY, 0, LAST_DAY))
    if change.action == "remove":
        return f"remove {', '.join(change.names) or 'all facts'}{span}"
    return f"load {', '.join(change.files) or 'rows'}{span}"


def facts(header: Sequence[str], days: Iterable[pa.Table]) -> Table:
    yield header
    for rows in days:
        yield from zip(*map(_cells, rows.columns), strict=True)


def _cells(column: pa.ChunkedArray) -> list[object]:
    if pa.types.is_timestamp(column.type):
        column = iso_texts(column)  # Python's own times stop at microseconds.
    cells: list[object] = column.to_pylist()
    return cells
