"""When a market is open, and which days count. A day is a number of days since 1970-01-01, in UTC."""

from abc import ABC, abstractmethod
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import count
from zoneinfo import ZoneInfo

import numpy as np

from analytics.arrays import Flags

BAR_MINUTES = 5
BARS_PER_HOUR = 60 // BAR_MINUTES
BARS_PER_DAY = 24 * BARS_PER_HOUR
BAR_NS = BAR_MINUTES * 60 * 10**9

_EPOCH = date(1970, 1, 1)
_NEW_YORK = ZoneInfo("America/New_York")
_THIN_DAYS = {(12, 24), (12, 25), (12, 26), (12, 31), (1, 1), (1, 2)}
_FRIDAY, _SATURDAY, _SUNDAY = 4, 5, 6


class TradingWeek(ABC):
    """Which days count towards a baseline, and in which bars a market trades."""

    @abstractmethod
    def is_business_day(self, day: int) -> bool: ...

    @abstractmethod
    def open_bars(self, day: int) -> Flags:
        """Which of a day's 288 bars lie in the trading week."""

    def expected_bars(self, day: int) -> Flags:
        """The open bars in which a silent feed is at fault."""
        return self.open_bars(day)

    def open_bars_between(self, bar: int, day: int) -> int:
        """How many open bars lie from `bar`, in bars since 1970, to the start of `day`."""
        first, skipped = divmod(bar, BARS_PER_DAY)
        days = [self.open_bars(between) for between in range(first, day)]
        return int(np.concatenate(days)[skipped:].sum()) if days else 0

    def previous_business_day(self, day: int) -> int:
        return next(filter(self.is_business_day, count(day - 1, -1)))


class _CurrencyWeek(TradingWeek):
    def is_business_day(self, day: int) -> bool:
        """A weekday other than US federal holidays and the turn of the year (Barnes et al., section 4).

        >>> [CALENDARS["24/5"].is_business_day(day) for day in (17350, 17351, 17355)]  # 3, 4 and 8 July 2017
        [True, False, False]
        """
        when = _EPOCH + timedelta(day)
        return (
            when.weekday() <= _FRIDAY
            and (when.month, when.day) not in _THIN_DAYS
            and when not in _federal_holidays(when.year)
        )

    def open_bars(self, day: int) -> Flags:
        """Sunday to Friday at 17:00 in New York.

        >>> [int(CALENDARS["24/5"].open_bars(day).sum()) for day in range(17353, 17357)]  # from a Thursday
        [288, 252, 0, 36]
        """
        when = _EPOCH + timedelta(day)
        turn = datetime(when.year, when.month, when.day, 17, tzinfo=_NEW_YORK).astimezone(UTC)
        before_turn = np.arange(BARS_PER_DAY) < turn.hour * BARS_PER_HOUR
        if when.weekday() == _FRIDAY:
            return before_turn
        if when.weekday() == _SUNDAY:
            return ~before_turn
        return np.full(BARS_PER_DAY, when.weekday() != _SATURDAY)

    def expected_bars(self, day: int) -> Flags:
        """Many venues shut around Christmas and New Year.

        >>> [int(CALENDARS["24/5"].expected_bars(day).sum()) for day in (17351, 17525)]  # 4 July, Christmas
        [288, 0]
        """
        when = _EPOCH + timedelta(day)
        return self.open_bars(day) & ((when.month, when.day) not in _THIN_DAYS)


class _UnbrokenWeek(TradingWeek):
    def is_business_day(self, day: int) -> bool:
        return True

    def open_bars(self, day: int) -> Flags:
        return np.ones(BARS_PER_DAY, bool)


CALENDARS: dict[str, TradingWeek] = {"24/5": _CurrencyWeek(), "24/7": _UnbrokenWeek()}


@cache
def _federal_holidays(year: int) -> frozenset[date]:
    from pandas.tseries.holiday import USFederalHolidayCalendar

    holidays = USFederalHolidayCalendar().holidays(date(year, 1, 1), date(year, 12, 31))
    return frozenset(holidays.date)
