"""What a watch should have judged by now, as its kind of market says."""

from itertools import count
from typing import NamedTuple, Protocol

from corrwatch.archive import WatchArchive
from corrwatch.clock import DAY, to_date
from corrwatch.markets.kind import Schedule
from corrwatch.records import Period


class Due(NamedTuple):
    period: Period
    """The latest one whose rows should all have come."""
    missing: str | None = None
    """A sentence on the rows that have not."""


class DueRows(Protocol):
    """A kind's `due.py` makes one for each watch, from its settings and its part of the archive."""

    def at(self, time: int) -> Due:
        """What is due when the rows up to this event time are."""

    def only_daily(self) -> bool:
        """Whether the market gets one row a day for each instrument, and so is silent in between."""


def last_close(schedule: Schedule, archive: WatchArchive, time: int) -> Due:
    """The last day with a reading that had ended by this time."""
    days = (day for day in count(time // DAY, -1) if schedule.reading_due(day))
    day = next(day for day in days if schedule.day_end(day) <= time)
    missing = None if archive.facts.count(day) else f"No row of {to_date(day)} has come."
    return Due(Period(day, schedule.day_end(day), closed=True), missing)
