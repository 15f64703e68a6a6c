"""Dates and times as vendors and spreadsheets write them, rewritten as ISO 8601 for the decoders' parsers."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import UNREADABLE, Integers, Mask, distinct, is_number, mask, plain, texts
from connectors.decoding.times import UTC_TIME, dates, in_utc, is_zone, times
from connectors.errors import InputError
from connectors.files.blocks import mostly
from connectors.files.layouts import Layout
from connectors.units import DAY, MINUTE

ZONE_REMEDY = "give theirs with --timezone, such as Europe/Athens or a broker's America/New_York+7"
CLOCK = r"\d\d?:\d\d.*|\d{6}(?:\d{3})?"
_DATE_AND_CLOCK = rf"^(?P<date>.*?)(?:[ T,]+(?P<clock>{CLOCK}))?$"
_ZONE_WORD = r"^(?P<stamp>.*?)(?: (?P<zone>[A-Za-z_/]{3,}|[A-Z]T))?$"
_UNIX = r"^\d{9,}(\.\d*)?$"
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+(Z|[-+][\d:]+)?)?$"
_WITHOUT_ZONE = r"^\d{4}-\d\d-\d\d([T ][\d:.]+)?$"
_IN_EITHER_ORDER = re.compile(r"\d\d?([-/.])\d\d?\1(\d\d|\d{4})")
_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d", "%d%b%Y")
_CLOCK_REWRITES = (
    (r"^(\d):", r"0\1:"),
    (r",(\d)", r".\1"),
    (r" *(UTC|GMT|Z)$", "Z"),
    (r" *(UTC|GMT)?([-+]\d)", r"\2"),
    (r"\[.*\]$", ""),
    (r"([-+])(\d)$", r"\10\2"),
    (r"(?i)^(\d\d:\d\d) *([AP]M)$", r"\1:00 \2"),
)
_HOURS_AHEAD = {"EDT": -4, "CDT": -5, "MDT": -6, "PDT": -7, "CEST": 2, "EEST": 3, "HKT": 8, "JST": 9}
_HOURS_AHEAD |= {"EST": -5, "PST": -8, "CET": 1, "EET": 2}
_PLACES = {"ET": "US/Eastern", "EST": "US/Eastern", "PST": "US/Pacific", "CET": "CET", "EET": "EET"}
_SUNDAY = 6
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)


def stamp_column(name: str, stamps: Integers) -> pa.Array:
    """What was read for `date` as Arrow dates, and for any other name as Arrow times."""
    values, kind = (stamps.astype(np.int32), pa.date32()) if name == "date" else (stamps, UTC_TIME)
    return pa.array(values, kind, mask=stamps == UNREADABLE)


@dataclass
class Stamps:
    """Reads the dates and times of one file. Its first values decide how, or refuse the file."""

    file: object
    all_cells: Callable[[], Iterable[pa.Array]]
    timezone: str | None = None
    """The user's word, like `day_first`; each overrules the layout."""
    day_first: bool | None = None
    layout: Layout = field(default_factory=lambda: Layout(""))
    exchange_zone: Callable[[], str] = lambda: "UTC"
    zone_remedy: str = ZONE_REMEDY
    order_remedy: str = "give --day-first or --month-first"
    applied_zone: str | None = field(default=None, init=False)
    """The zone that the cells did not state, once it was needed; likewise the order."""
    applied_day_first: bool | None = field(default=None, init=False)
    _order_known = _checked = False

    def read(self, name: str, column: pa.Array) -> Integers:
        """Days since 1970 for a `date`, and else ns, in UTC; `UNREADABLE` for a cell that is neither."""
        return self._dates(plain(column)) if name == "date" else self._times(plain(column))

    def _dates(self, column: pa.Array) -> Integers:
        codes, text = distinct(column)
        days = dates(self._iso_dates(_split(text)[0])).copy()
        # Programs write a day's local midnight or its close in UTC, which can then show another date.
        zoned = r"\d:\d\d.*" + ("" if self.layout.states_zone else r"(Z|UTC|GMT|[-+][\d:]+)$")
        instant = mask(pc.match_substring_regex(text, f"{_UNIX}|{zoned}"))
        if (instant := instant & ~mask(pc.match_substring_regex(text, "[ T](0?0:00|23:59)"))).any():
            days[instant] = self._local_dates(times(self._iso(text.filter(instant))))
        return days[codes]

    def _local_dates(self, instants: Integers) -> Integers:
        """The first and the last minute of a day in UTC stand for that day, wherever the exchange is."""
        inside = (instants != UNREADABLE) & ((instants + MINUTE) % DAY >= 2 * MINUTE)
        if inside.any():
            self.applied_zone = zone = self.timezone or self.exchange_zone()
            instants = np.where(inside, 2 * instants - in_utc(instants, zone), instants)
            weekdays = set((instants[inside] // DAY + 3) % 7)
            if _SUNDAY in weekdays and weekdays.isdisjoint({_SUNDAY - 1, _SUNDAY - 2}) and not self.timezone:
                raise InputError(f"{self.file}: in {zone} its weeks start on Sunday; {self.zone_remedy}")
        return dates(stamp_column("time", instants))

    def _times(self, column: pa.Array) -> Integers:
        words, local_unix = None, self.layout.local_unix
        if pa.types.is_temporal(column.type) or is_number(column):
            zoned = not local_unix if is_number(column) else getattr(column.type, "tz", None)
            local = np.full(len(column), not zoned)
        else:
            column = texts(column)
            if _mostly(column, r".*:.* [A-Za-z_/]*[A-LN-Za-ln-z]|.* \w+/\w+", share=0):
                column, words = pc.extract_regex(column, _ZONE_WORD).flatten()
            column = self._iso(column)
            local = mask(pc.match_substring_regex(column, _WITHOUT_ZONE + f"|{_UNIX}" * local_unix))
        shown = times(column)
        local &= shown != UNREADABLE
        for word in filter(None, words.unique().to_pylist()) if words else ():
            rows = local & mask(pc.equal(words, word))
            shown, local = np.where(rows, self._in_stated_zone(shown, rows, word), shown), local & ~rows
        zone = self.timezone or self.layout.zone
        is_first, self._checked = not self._checked, self._checked or bool((shown != UNREADABLE).any())
        if not local.any():
            return shown
        if is_first and 2 * local.sum() > np.count_nonzero(shown != UNREADABLE):
            self._check(texts(column.filter(local)[:100]).to_pylist(), zone)
        self.applied_zone = zone
        starts = np.where(local, shown - self.layout.stamped_late, UNREADABLE)
        return np.where(local, in_utc(starts, zone) if zone else UNREADABLE, shown)

    def _check(self, examples: list[str], zone: str | None) -> None:
        if not self.layout.local_unix and not any(":" in example for example in examples):
            raise InputError(f"{self.file}: has dates such as {examples[0]}, but needs the time of day too")
        if not zone:
            fault = "count the broker's clock" if self.layout.local_unix else "state no time zone"
            raise InputError(f"{self.file}: times such as {examples[0]} {fault}; {self.zone_remedy}")

    def _in_stated_zone(self, shown: Integers, rows: Mask, word: str) -> Integers:
        """An abbreviation may mean several zones, as IST does, or two in summer, as EST does."""
        shown, place = np.where(rows, shown, UNREADABLE), _PLACES.get(word)
        if is_zone(zone := f"UTC{_HOURS_AHEAD[word]:+}" if word in _HOURS_AHEAD else place or word):
            utc, by_place = in_utc(shown, zone), in_utc(shown, place or zone)
            if ((utc == by_place) | (by_place == UNREADABLE)).all():
                return utc
        if rows.any() and not self.timezone:
            raise InputError(f"{self.file}: {word} does not settle the zone of its times; {self.zone_remedy}")
        self.applied_zone = self.timezone
        return in_utc(shown, self.timezone or "UTC")

    def _iso(self, text: pa.Array) -> pa.Array:
        if _mostly(text, f"{_ISO}|{_UNIX}") and not _mostly(text, r".* \d:.*", share=0):
            return text
        day, clock = _split(text)
        day, has_clock = self._iso_dates(day), pc.not_equal(clock, "")
        return pc.if_else(has_clock, pc.binary_join_element_wise(day, _iso_clocks(clock), " "), day)

    def _iso_dates(self, days: pa.Array) -> pa.Array:
        encoded = days.dictionary_encode()
        spellings = encoded.dictionary.to_pylist()
        if not self._order_known:
            doubtful = list(filter(_IN_EITHER_ORDER.fullmatch, spellings))
            evident = sum(_iso_date(day, None) is not None for day in spellings)
            if len(doubtful) > evident or (doubtful and self.day_first is not None):
                self.applied_day_first = self._order(doubtful[0])
            self._order_known = bool(doubtful or evident)
        iso = [_iso_date(day, self.applied_day_first) for day in spellings]
        return pa.array(iso, pa.string()).take(encoded.indices)

    def _order(self, example: str) -> bool:
        """Whether the day comes first: as the user says, the dates show, or the vendor always has it."""
        proofs: dict[bool, str] = {}
        for column in self.all_cells():
            days = _split(texts(column))[0].drop_null().unique().to_pylist()
            for day in filter(_IN_EITHER_ORDER.fullmatch, days):
                if len(fitting := [order for order in (True, False) if _iso_date(day, order)]) == 1:
                    proofs.setdefault(fitting[0], day)
            if proofs:
                break
        if self.day_first is not None:
            if proofs.keys() == {not self.day_first}:
                option = "--day-first" if self.day_first else "--month-first"
                raise InputError(f"{self.file}: {proofs[not self.day_first]} is no date with {option}")
            return self.day_first
        # With a year of two digits, the year might come first too.
        order = next(iter(proofs), True if "." in example else self.layout.day_first)
        if re.search(r"\d{4}", example) and len(proofs) < 2 and order is not None:
            return order
        shown = " and ".join(proofs.values()) if len(proofs) == 2 else example
        raise InputError(f"{self.file}: cannot tell the day from the month in {shown}; {self.order_remedy}")


def _mostly(text: pa.Array, pattern: str, share: float = 0.5) -> bool:
    return mostly(pattern, text.drop_null()[:100].to_pylist(), share)


def _split(text: pa.Array) -> tuple[pa.Array, ...]:
    """Each stamp's date, and its time of day or an empty text."""
    # Tick files are long and their stamps all alike, and a slice is far cheaper than a pattern.
    if len(text) and (start := re.match(r"[-\d./]{6,} +", text[0].as_py() or "")):
        end, date_end = start.end(), len(start[0].rstrip())
        if mask(pc.equal(pc.utf8_slice_codeunits(text, end - 1, end), " ")).all():
            return pc.utf8_slice_codeunits(text, 0, date_end), pc.utf8_slice_codeunits(text, end)
    return tuple(pc.extract_regex(text, _DATE_AND_CLOCK).flatten())


@lru_cache(maxsize=1 << 16)
def _iso_date(text: str, day_first: bool | None) -> str | None:
    if re.fullmatch(r"[2-5]\d{4}", text):
        return str(_SPREADSHEET_DAY_ZERO + timedelta(int(text)))
    formats: Sequence[str] = _FORMATS
    if _IN_EITHER_ORDER.fullmatch(text):
        order = "%d %m" if day_first else "%m %d"
        formats = () if day_first is None else (f"{order} %Y", f"{order} %y")
    text = re.sub(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "", text)
    spaced = re.sub(r"[-/., ]+", " ", re.sub(r"^(\d{4})(\d\d)(\d\d)(\.0+)?$", r"\1 \2 \3", text))
    for form in formats:
        with suppress(ValueError):
            return str(datetime.strptime(spaced, form).date())  # noqa: DTZ007
    return None


def _iso_clocks(clock: pa.Array) -> pa.Array:
    if _mostly(clock, r"^\d{6,}$"):
        for position, mark in ((6, "."), (4, ":"), (2, ":")):
            clock = pc.utf8_replace_slice(clock, position, position, mark)
        return pc.ascii_rtrim(clock, ".")
    odd = ~mask(pc.match_substring_regex(clock, r"^(\d\d:[\d:.]+)?$"))
    text = clock.filter(odd)
    for pattern, replacement in _CLOCK_REWRITES:
        text = pc.replace_substring_regex(text, pattern, replacement)
    twelve_hour = pc.strptime(text, "%I:%M:%S %p", "s", error_is_null=True).cast(pa.time32("s"))
    return pc.replace_with_mask(clock, odd, pc.coalesce(twelve_hour.cast(pa.string()), text))
