"""Times are int64 nanoseconds since 1970 in UTC, and days are counted from the same moment."""

from datetime import UTC, date, datetime, timedelta

from connectors.units import DAY, HOUR, MINUTE, SECOND

__all__ = ["DAY", "HOUR", "MINUTE", "SECOND", "iso", "to_date", "to_datetime", "to_day"]


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_date(day: int) -> date:
    """
    >>> to_date(17325)
    datetime.date(2017, 6, 8)
    """
    return _EPOCH.date() + timedelta(days=day)


def to_day(when: date) -> int:
    return (when - _EPOCH.date()).days


def to_datetime(time: int) -> datetime:
    return _EPOCH + timedelta(microseconds=time // 1000)


def iso(time: int) -> str:
    """
    >>> iso(17325 * DAY + 90 * MINUTE)
    '2017-06-08T01:30:00Z'
    """
    return to_datetime(time).strftime("%Y-%m-%dT%H:%M:%SZ")
