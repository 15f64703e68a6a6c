"""Scheduled news, from the user's economic calendar."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from analytics.arrays import Flags
from connectors.errors import InputError
from connectors.files.tables import read_table
from corrwatch.clock import DAY, HOUR, to_date
from corrwatch.markets.fx.currencies import EVERY_CURRENCY, currencies_named

MAX_TITLE = 80
_TIME_OF_DAY = re.compile(r"[T ](?!00:00)\d\d?:\d\d")
# A calendar that goes on is not silent for longer than both of these: days, and times its usual spacing.
_LONGEST_SILENCE, _MOST_SPACINGS = 62, 4
# Found, such a column is refused for want of a zone. Ignored, it would make each event a day long.
_LOCAL_TIMES = [f"time_{zone}" for zone in ("local", "et", "est", "edt", "cet", "cest", "bst", "jst")]

_COLUMNS = {
    "time": ["time_utc", "datetime", "timestamp", "release_time", "event_time", *_LOCAL_TIMES],
    "date": ["fx_day", "day"],
    "date_as_written": ["date", "fx_day", "day"],
    "event": ["title", "name"],
    "kind": [],
    "currency": ["ccy", "cur", "currency_code", "country", "country_code", "region"],
}


class Event(NamedTuple):
    """An instant, in ns; or a whole UTC day, if the calendar gives only the date."""

    start: int
    end: int
    currency: str
    title: str

    def concerns(self, pairs: Iterable[str]) -> bool:
        # The offshore yuan has the news of the onshore one.
        return any(
            self.currency.replace("CNH", "CNY") in pair.replace("CNH", "CNY").split("/") for pair in pairs
        )

    @property
    def is_global(self) -> bool:
        """News about the dollar moves every pair, and so may news that names no currency."""
        return self.currency in ("USD", EVERY_CURRENCY)


@dataclass(frozen=True)
class News:
    events: tuple[Event, ...] = ()
    """In time order."""
    reach: int = 0
    """How long before a shock its news may lie, in ns."""

    def behind(self, start: int, end: int, pairs: Iterable[str]) -> Event | None:
        """The event in [start, end) that best explains a move: the latest on the pairs' own currencies."""
        first, last = (bisect_left(self.events, (time,)) for time in (start - DAY, end))
        recent = [event for event in self.events[first:last] if event.end >= start]
        likely = [e for e in recent if e.concerns(pairs)] or [e for e in recent if e.is_global]
        return likely[-1] if likely else None

    def days(self, pairs: Iterable[str]) -> set[int]:
        """The UTC days with news for these pairs."""
        return {event.start // DAY for event in self.events if event.is_global or event.concerns(pairs)}

    def covers(self, days: Sequence[int], pairs: Iterable[str]) -> Flags:
        """Which days the calendar speaks for: not those before it, after it or in a stretch that it lacks."""
        listed, asked = np.array(sorted(self.days(pairs)), int), np.asarray(days)
        if not listed.size:
            return np.zeros(len(days), bool)
        spacing = np.median(np.diff(listed)) if len(listed) > 1 else 0
        bounds = np.concatenate([[-np.inf], listed, [np.inf]])
        following = bounds.searchsorted(asked)
        since, until = asked - bounds[following - 1], bounds[following] - asked
        is_usual_gap = since + until <= max(_LONGEST_SILENCE, _MOST_SPACINGS * spacing)
        return np.asarray(is_usual_gap | (np.minimum(since, until) <= min(spacing, _LONGEST_SILENCE)))


def read_news(path: Path | None, reach_hours: float) -> News:
    """A calendar with the columns `time` or `date`, and optionally `event`, `kind` and `currency`."""
    if path is None:
        return News()
    table = read_table(path, _COLUMNS, optional=_COLUMNS.keys(), times=["time"], dates=["date"])
    times, days = table["time"].cast(pa.int64()).to_pylist(), table["date"].cast(pa.int32()).to_pylist()
    events = []
    for time, day, row in zip(times, days, table.drop_columns("time").to_pylist(), strict=True):
        name, kind = row["event"], row["kind"] or (row["currency"] or "").upper()
        title = f"{name} ({kind})" if name and kind else name or kind or "an unnamed event"
        if time is None and day is None:
            raise InputError(f"{path}: {title[:MAX_TITLE]!r} has no value in a column named time or date")
        if time is None and _TIME_OF_DAY.search(written := row["date_as_written"]):
            # Taken for a whole day, it would explain away a shock that came before it.
            raise InputError(f"{path}: the date {written[:40]!r} has a time of day; name that column time")
        span = (day * DAY, (day + 1) * DAY - 1) if time is None else (time, time)
        title = " ".join(title.split())[:MAX_TITLE]
        currencies = currencies_named((row["currency"] or "")[:MAX_TITLE], to_date(span[0] // DAY))
        events += [Event(*span, currency, title) for currency in currencies]
    if not events:
        raise InputError(f"{path}: holds no event with a time or a date")
    return News(tuple(sorted(events)), round(reach_hours * HOUR))
