"""Loosely typed Arrow columns as times (int64 ns since 1970, UTC) and dates (days since 1970)."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from zoneinfo import available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import (
    UNREADABLE,
    Floats,
    Integers,
    cast_or_null,
    filled,
    floats,
    integers,
    parse,
    plain,
    texts,
)
from connectors.units import MINUTE, SECOND

UTC_TIME = pa.timestamp("ns", "UTC")
_LOCAL_TIME = pa.timestamp("ns")

_DATE = r"^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_CLOCK = r"[T ][\d:.]+"
_ZONED = _DATE + _CLOCK + r"(Z|[-+][\d:]+)$"
_NAIVE = f"{_DATE}({_CLOCK})?$"

# A Unix time's size tells its unit: 1e11 is the year 5138 in seconds, and 1973 in milliseconds.
_UNIT_BOUNDS = np.array([10**11, 10**14, 10**17])
_UNITS = np.array([SECOND, 10**6, 10**3, 1])
_LATEST = 9 * 10**18

HISTDATA = "HistData"
"""A zone of its own: it says EST all year, but follows New York, and since 2019 changes on Europe's dates."""
_HISTDATA_CHANGE = np.datetime64("2019", "ns").astype(np.int64)
_SHIFTED_ZONE = re.compile(r"(?!Etc/)(.*?)([-+])([01]?\d)(?::([0-5]\d))?")
_zone_names = cache(available_timezones)


def is_zone(timezone: str) -> bool:
    """A name, or a name and the hours by which a clock runs ahead of it, as many brokers' do of New York.

    >>> [is_zone(zone) for zone in ["Europe/Athens", "America/New_York+7", "UTC-3:30", "Athens", "UTC+70"]]
    [True, True, True, False, False]
    """
    return timezone == HISTDATA or _zone_and_shift(timezone)[0] in _zone_names()


def in_utc(shown: Integers, timezone: str) -> Integers:
    """What a zone's clocks show, as UTC; `UNREADABLE` for a time that they skip or repeat.

    >>> march = np.array(["2024-03-08T15:30", "2024-03-12T15:30"], "datetime64[ns]").astype(np.int64)
    >>> print(in_utc(march, "America/New_York+7").astype("datetime64[ns]").astype("datetime64[m]"))
    ['2024-03-08T13:30' '2024-03-12T12:30']
    """
    if timezone == "UTC":
        return shown
    if timezone == HISTDATA:
        early, utc = shown < _HISTDATA_CHANGE, shown.copy()
        utc[early] = in_utc(shown[early], "America/New_York")
        utc[~early] = in_utc(shown[~early], "Europe/Athens-7")
        return utc
    zone, shift = _zone_and_shift(timezone)
    local = pa.array(shown - shift, _LOCAL_TIME, mask=shown == UNREADABLE)
    earliest, latest = (
        filled(pc.assume_timezone(local, zone, ambiguous=choice, nonexistent=choice).view(pa.int64()))
        for choice in ("earliest", "latest")
    )
    return np.where(earliest == latest, earliest, UNREADABLE)


def times(column: pa.Array, timezone: str = "UTC") -> Integers:
    """ISO 8601, Unix time in s, ms, µs or ns, or Arrow timestamps; `UNREADABLE` for anything else.

    `timezone` is that of times which state none. One that its clocks skip or repeat is unreadable.

    >>> spellings = ["2024-01-01T00:00:00Z", "2024-01-01 01:00", "1704067200", "1704067200000.0"]
    >>> set(times(pa.array(spellings), "Europe/Paris").tolist())
    {1704067200000000000}
    """
    if column.null_count == len(column):
        return np.full(len(column), UNREADABLE)
    column = plain(column)
    if pa.types.is_timestamp(column.type) and column.type.tz:
        return filled(cast_or_null(column, UTC_TIME).view(pa.int64()))
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _localised(cast_or_null(column, _LOCAL_TIME), timezone)
    if pa.types.is_integer(column.type):
        return _from_unix(integers(column))
    if pa.types.is_floating(column.type):
        return _from_fractional_unix(floats(column))
    return _from_text(texts(column), timezone)


def dates(column: pa.Array) -> Integers:
    """`2024-03-01` or `20240301`, Arrow dates, or the date that a timestamp shows on its own clock.

    >>> dates(pa.array(["1970-01-03", "19700103", "1970-01-03T23:00:00-05:00"])).tolist()
    [2, 2, 2]
    """
    if column.null_count == len(column):
        return np.full(len(column), UNREADABLE)
    column = plain(column)
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        days = column.cast(pa.date32(), safe=False)
    else:
        spellings = texts(column).dictionary_encode()
        dashed = pc.replace_substring_regex(
            spellings.dictionary, r"^(\d{4})-?(\d\d)-?(\d\d)([T ].*)?$", r"\1-\2-\3"
        )
        days = parse(dashed, _DATE + "$", pa.date32()).take(spellings.indices)
    return filled(days.view(pa.int32()).cast(pa.int64()))


def iso_texts(stamps: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Arrow timestamps in ISO 8601, to the last digit, and in UTC if they have a zone.

    >>> iso_texts(pa.array([0, 1], UTC_TIME)).to_pylist()
    ['1970-01-01T00:00:00Z', '1970-01-01T00:00:00.000000001Z']
    """
    # Arrow writes a time five times as fast without its zone.
    text = stamps.cast(pa.timestamp(stamps.type.unit)).cast(pa.string())
    text = pc.replace_substring_regex(pc.replace_substring(text, " ", "T"), r"\.0+$", "")
    return pc.binary_join_element_wise(text, "Z" if stamps.type.tz else "", "")


def _from_text(text: pa.Array, timezone: str) -> Integers:
    """A column in one spelling takes one cast. Otherwise each is tried on the rows that are still left."""
    with suppress(pa.ArrowInvalid):
        return filled(_cast_all(text, UTC_TIME).view(pa.int64()))
    with suppress(pa.ArrowInvalid):
        return _localised(_cast_all(text, _LOCAL_TIME), timezone)
    if pc.all(pc.ascii_is_decimal(text)).as_py():
        with suppress(pa.ArrowInvalid):
            return _from_unix(filled(text.cast(pa.int64())))
    text = pc.ascii_upper(text)
    result = filled(parse(text, _ZONED, UTC_TIME).view(pa.int64())).copy()
    spellings: tuple[Callable[[pa.Array], Integers], ...] = (
        lambda rest: _localised(parse(rest, _NAIVE, _LOCAL_TIME), timezone),
        lambda rest: _from_unix(integers(rest)),
        lambda rest: _from_fractional_unix(floats(rest)),
    )
    for read in spellings:
        left = result == UNREADABLE
        if left.any():
            result[left] = read(text.filter(left))
    return result


def _cast_all(text: pa.Array, to: pa.DataType) -> pa.Array:
    text[:8].cast(to)  # A cast that fails is slow, so the first few rows try it for the rest.
    return text.cast(to)


def _localised(local: pa.Array, timezone: str) -> Integers:
    return in_utc(filled(local.view(pa.int64())), timezone)


def _zone_and_shift(timezone: str) -> tuple[str, int]:
    if not (match := _SHIFTED_ZONE.fullmatch(timezone)):
        return timezone, 0
    zone, sign, hours, minutes = match.groups("0")
    return zone or "UTC", int(f"{sign}1") * (60 * int(hours) + int(minutes)) * MINUTE


def _unit_of(numbers: Integers) -> Integers:
    return np.asarray(_UNITS[np.searchsorted(_UNIT_BOUNDS, numbers, side="right")])


def _from_unix(numbers: Integers) -> Integers:
    if len(numbers) and (ends := np.array([numbers.min(), numbers.max()]))[0] >= 0:
        least, most = _unit_of(ends)
        if least == most and ends[1] <= _LATEST // most:  # As a rule, a column has one unit.
            return np.asarray(numbers * most)
    unit = _unit_of(numbers)
    return np.where((numbers >= 0) & (numbers <= _LATEST // unit), numbers * unit, UNREADABLE)


def _from_fractional_unix(numbers: Floats) -> Integers:
    """The fraction is rounded to the microsecond, which is as fine as a float holds today's time."""
    fraction, whole = np.modf(np.where((numbers >= 0) & (numbers <= _LATEST), numbers, -1.0))
    units = whole.astype(np.int64)
    microseconds = np.rint(fraction * _unit_of(units) / 1000).astype(np.int64)
    start = _from_unix(units)
    return np.where(start == UNREADABLE, UNREADABLE, start + 1000 * microseconds)
