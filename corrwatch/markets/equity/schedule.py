"""The exchange's sessions and the calendar's quarters."""

from bisect import bisect_left
from datetime import date

import numpy as np
from numpy.typing import NDArray

from connectors.decoding.equity import AUCTION_GRACE
from connectors.decoding.sessions import sessions
from corrwatch.clock import DAY, to_date, to_day
from corrwatch.markets.equity.settings import EquitySettings


class Exchange:
    """Sessions are counted from the start of the calendar. A day without one stands for the next."""

    def __init__(self, code: str) -> None:
        self._sessions = sessions(code)
        self._days: list[int] = self._sessions.days.tolist()
        self._closes: dict[int, int] = dict(zip(self._days, self._sessions.closes.tolist(), strict=True))

    def session(self, day: int) -> int:
        return bisect_left(self._days, day)

    def day(self, session: int) -> int:
        return self._days[min(max(session, 0), len(self._days) - 1)]

    def days(self, first: int, last: int) -> NDArray[np.int32]:
        """The days with a session, from `first` to `last` inclusive."""
        return self._sessions.days[self.session(first) : self.session(last + 1)]

    def earlier(self, day: int, sessions: int = 1) -> int:
        return self.day(self.session(day) - sessions)

    def close(self, day: int) -> int:
        return self._closes[day]

    def most_sessions(self, days: int) -> int:
        """The most that ever fall within so many days."""
        known = self._sessions.days
        return int((known.searchsorted(known + days) - np.arange(len(known))).max())

    def day_end(self, day: int) -> int:
        """A session ends when its closing auction has had time to print."""
        return self._closes[day] + AUCTION_GRACE if day in self._closes else (day + 1) * DAY

    def is_open(self, time: int) -> bool:
        session = int(self._sessions.opens.searchsorted(time, side="right")) - 1
        return session >= 0 and time < int(self._sessions.closes[session])

    def reading_due(self, day: int) -> bool:
        return day in self._closes


def schedule(settings: EquitySettings) -> Exchange:
    return Exchange(settings.exchange)


def quarter_start(day: int, later: int = 0) -> int:
    """The first day of this day's quarter, or of one that is so many quarters `later`.

    >>> [str(to_date(quarter_start(to_day(date(2020, 2, 24)), later))) for later in (0, 1, -48)]
    ['2020-01-01', '2020-04-01', '2008-01-01']
    """
    when = to_date(day)
    year, quarter = divmod(4 * when.year + (when.month - 1) // 3 + later, 4)
    return to_day(date(year, 3 * quarter + 1, 1))
