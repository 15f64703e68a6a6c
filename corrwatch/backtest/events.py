"""The user's list of the events that an alert should have caught."""

import re
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from connectors.errors import InputError
from connectors.files.tables import read_table
from corrwatch.clock import DAY, iso, to_date

MOST_EVENTS = 10_000

_LONGEST_TITLE = 80
_WHEN = {"time": ["time_utc", "datetime", "timestamp", "when", "start"], "date": ["day"]}
_TITLE = {"event": ["title", "name", "description", "label", "crisis"]}
_CLOCK = re.compile(r"\d:\d\d|^\d{9,}")
# A spreadsheet or a data frame writes a date so.
_BARE_MIDNIGHT = re.compile(r"[T ]0?0:00[:.0]*$")


class ListedEvent(NamedTuple):
    time: int
    whole_day: bool
    """The list gives only its date, and `time` is that day's start in UTC."""
    title: str

    @property
    def when(self) -> str:
        return to_date(self.time // DAY).isoformat() if self.whole_day else iso(self.time)


def read_events(path: Path, timezone: str | None = None) -> list[ListedEvent]:
    """A table with a column `time` or `date`, and optionally `event`. The events come in time order.

    Either column may hold dates or times. Where a row has both, its time counts. `timezone` is that of times
    which state none.
    """
    written = read_table(path, _WHEN | _TITLE, optional=[*_WHEN, *_TITLE], bare_list=True).to_pydict()
    if len(written["event"]) > MOST_EVENTS:
        raise InputError(f"{path}: has more than {MOST_EVENTS:,} events")
    timed = [name for name in _WHEN if _holds_times(path, list(filter(None, written[name])))]
    typed = read_table(
        path,
        _WHEN | _TITLE,
        optional=[*_WHEN, *_TITLE],
        times=timed,
        dates=_WHEN.keys() - timed,
        timezone=timezone,
        bare_list=True,
    )
    columns = {
        name: typed[name].cast(pa.int64() if name in timed else pa.int32()).to_pylist()
        for name in sorted(_WHEN, key=lambda name: name not in timed)
    }
    events = set()
    for row, cell in enumerate(written["event"]):
        title = " ".join((cell or "").split())[:_LONGEST_TITLE]
        name = next((name for name, values in columns.items() if values[row] is not None), None)
        if name is None:
            raise InputError(f"{path}: {title!r} has no value in a column named time or date")
        value = columns[name][row]
        events.add(ListedEvent(value if name in timed else value * DAY, name not in timed, title))
    if not events:
        raise InputError(f"{path}: holds no event")
    return sorted(events)


def _holds_times(path: Path, cells: list[str]) -> bool:
    time = next((cell for cell in cells if _CLOCK.search(cell) and not _BARE_MIDNIGHT.search(cell)), None)
    if time and (
        date := next((cell for cell in cells if re.fullmatch(r"[-/.\d]{8,10}(?<!\d{9})", cell)), None)
    ):
        raise InputError(
            f"{path}: one column holds both the date {date} and the time {time[:40]}; put dates in a column "
            "named date, and times in one named time"
        )
    return time is not None
