"""An exchange's trading sessions as arrays, from exchange_calendars."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import numpy as np
from numpy.typing import NDArray

from connectors.errors import InputError

FIRST_YEAR = 1980
YEARS_AHEAD = 15
"""How long one process can run before it outlives its calendar."""


@dataclass(frozen=True)
class Sessions:
    """One entry per session, oldest first. Early closes are included."""

    days: NDArray[np.int32]
    """The session's date, in days since 1970-01-01."""
    opens: NDArray[np.int64]
    """In ns since 1970, UTC."""
    closes: NDArray[np.int64]
    zone: str

    def opened_by(self, times: NDArray[np.int64]) -> NDArray[np.intp]:
        """For each time, the index of the last session that had opened; 0 if none had."""
        if not len(times):
            return np.empty(0, np.intp)
        # A batch mostly spans a session or two, and searching only those is several times faster.
        later = self.opens[1:]
        first, last = later.searchsorted([times.min(), times.max()], side="right")
        return np.asarray(first + later[first:last].searchsorted(times, side="right"))


@cache
def sessions(exchange: str = "XNYS") -> Sessions:
    """The sessions from `FIRST_YEAR` to `YEARS_AHEAD` from now, as far as the exchange's rules are known.

    >>> nyse = sessions("XNYS")
    >>> after_thanksgiving = nyse.days.searchsorted(np.datetime64("2023-11-23").astype(int))
    >>> print(nyse.closes[after_thanksgiving].astype("datetime64[ns]").astype("datetime64[m]"))
    2023-11-24T18:00
    """
    import exchange_calendars  # With pandas, this takes a second that the other markets need not wait.

    if exchange not in exchange_calendars.get_calendar_names():
        raise InputError(f"Unknown exchange {exchange!r}: give an exchange_calendars code, such as XNYS.")
    start, end = f"{FIRST_YEAR}-01-01", f"{datetime.now(UTC).year + YEARS_AHEAD}-12-31"
    try:
        calendar = exchange_calendars.get_calendar(exchange, start=start, end=end)
    except ValueError:
        known = exchange_calendars.get_calendar(exchange)
        start, end = max(start, str(known.bound_min() or start)), min(end, str(known.bound_max() or end))
        calendar = exchange_calendars.get_calendar(exchange, start=start, end=end)
    days = calendar.sessions.to_numpy().astype("datetime64[D]").astype(np.int32)
    return Sessions(days, calendar.opens_nanos, calendar.closes_nanos, str(calendar.tz))
