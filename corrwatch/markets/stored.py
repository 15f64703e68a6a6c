"""What the kinds' loaders and caches have in common."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from connectors.errors import InputError
from corrwatch.archive import Archive, WatchArchive
from corrwatch.archive.blobs import Arrays
from corrwatch.archive.facts import FIRST_DAY, LAST_DAY
from corrwatch.clock import DAY, to_day
from corrwatch.settings.errors import did_you_mean
from corrwatch.settings.market import MarketSettings

OwnSettings = TypeVar("OwnSettings", bound=MarketSettings)

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
"""The built-in `map`, or a pool's."""

When = date | str | None
"""One end of a range: a date, a timestamp or ISO text. None leaves it open."""


@contextmanager
def opened_watch(
    data_dir: Path | str,
    kind: str,
    model: type[OwnSettings],
    watch: str | None,
    changes: Mapping[str, object],
) -> Iterator[tuple[WatchArchive, OwnSettings]]:
    """A notebook's view of a watch: its archive, and the settings it was last measured with, after `changes`.

    With no `watch`, it is the kind's default market under the default settings.
    """
    with Archive(data_dir) as archive:
        name, market, given = kind, kind, {}
        if watch is not None:
            known = {name: one for name, one in archive.stored_watches().items() if one.kind == kind}
            if (name := watch.lower()) not in known:
                raise InputError(f"The archive has no {kind} watch {watch}.{did_you_mean(name, known)}")
            market = known[name].market
            given = {key: value for key, value in known[name].settings.items() if key in model.model_fields}
        yield archive.watch(name, market), model.model_validate({**given, **changes})


def day_range(start: When, end: When) -> tuple[int, int]:
    """The first and last day.

    >>> day_range("1970-01-02", date(1970, 2, 1))
    (1, 31)
    """

    def day(when: When, otherwise: int) -> int:
        return otherwise if when is None else to_day(date.fromisoformat(str(when)[:10]))

    return day(start, FIRST_DAY), day(end, LAST_DAY)


def finished_days(archive: WatchArchive, first: int = FIRST_DAY, last: int = LAST_DAY) -> list[int]:
    """The days from `first` to `last` that have facts and have ended.

    That is for a day's record to say, and for the clock where a day has not been measured yet.
    """
    closed = {newest.day: newest.closed for newest in archive.records.newest(2)}
    today = time.time_ns() // DAY
    return [day for day in archive.facts.days(first, last) if closed.get(day, day < today)]


def to_arrays(**fields: object) -> Arrays:
    """Numbers, text and arrays, as the archive stores them."""
    return {name: np.asarray(value) for name, value in fields.items()}


def from_arrays(arrays: Arrays) -> dict[str, Any]:
    """The reverse of `to_arrays`.

    >>> from_arrays(to_arrays(far=0.5, labels=[1, 2]))
    {'far': 0.5, 'labels': array([1, 2])}
    """
    return {name: array if array.ndim else array.item() for name, array in arrays.items()}
