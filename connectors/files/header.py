"""Finding a table's header among its first lines, and what each column is for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, count, permutations

from connectors.errors import InputError
from connectors.files.blocks import Grid, mostly, sample
from connectors.files.layouts import Keep, Layout
from connectors.files.options import FileOptions
from connectors.files.sources import Source
from connectors.files.stamps import CLOCK

MESSAGES = "rows like a topic's"
"""The layout that must be read as a topic would be."""
_STAMPS, _CLOSES = {"time", "date"}, {"close", "adj_close"}
_MAY_NAME_INSTRUMENTS = ("instrument", "code", "stock", "security", "secid", "name")
_FIELDS_OR_TICKERS = re.compile("(?i)[ohlcv]|open|low|last|bid|ask|px|size|prc|ret|vol|adj|qty|sym|[rt]ic")
_HIGH = re.compile("high|^(mid|bid|ask)?h$")
_WORD = re.compile("[A-Za-z]")
_NO_PRICE = r"(?i)(?!nan|null|na$)[a-z ]+|-\d*[.,]\d+|.*%"
_DAY_ONLY = r"(?!\d{9})[^:]*|.* 0?0:00(:00(\.0+)?)?([-+](?!00)[\d:]+)?"

Columns = dict[str, int]
"""A name for a column, and its index in the file. `clock` is a time of day that goes with the date."""
_Label = tuple[int, str, str]
"""A column's index, instrument and field."""


class NoHeaderError(InputError):
    """No line of a file names the columns that the market needs."""


@dataclass(frozen=True)
class Plan:
    """How to read one file."""

    grid: Grid
    layout: Layout
    header_rows: int
    series: dict[str, Columns]
    """By the instrument that the header names; a long table is one series, without a name."""
    keep: dict[Keep, int]

    @property
    def columns(self) -> Columns:
        return next(iter(self.series.values()))


@lru_cache(maxsize=4096)
def simplified(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def indexed(names: Sequence[str]) -> Columns:
    return {simplified(name): index for index, name in reversed(list(enumerate(names)))}


def locate(names: Columns, spellings: Sequence[str]) -> int | None:
    """The column with the first of these spellings. The name of a time or date may say that it is UTC."""
    first, *others = wanted = list(map(simplified, spellings))
    stamps = [name for name in wanted if "time" in name or "date" in name]
    zoned = [joined for name in stamps for zone in ("utc", "gmt") for joined in (name + zone, zone + name)]
    return next((names[name] for name in (first, *zoned, *others) if name in names), None)


def says_utc(name: str) -> bool:
    return bool(re.search("^(utc|gmt)|(utc|gmt)$", simplified(name)))


def shown(names: Sequence[str]) -> str:
    text = ", ".join(names)
    return text if text.isprintable() and len(text) <= 150 else ascii(text[:150] + "..." * (len(text) > 150))


def find_plan(grids: Iterable[Grid], source: Source, options: FileOptions) -> Plan:
    """From the first line that gives the market what it needs. The lines above it are a title."""
    seen: list[_Header] = []
    for grid in grids:
        header = _Header(grid, source, options, seen[-1].grid.names if seen else [])
        if plan := header.stacked() or header.long() or header.compound() or header.wide():
            return plan
        seen.append(header)
    if not seen:
        raise InputError(f"{source}: is empty")
    raise max(seen, key=lambda header: (len(header.found), len(header.grid.names))).refusal()


class _Header:
    """One line of a file, tried as its header."""

    def __init__(self, grid: Grid, source: Source, options: FileOptions, above: list[str]) -> None:
        self.grid, self._source, self._options, self._format = grid, source, options, options.format
        self._index, self._not_wide = indexed(grid.names), ""
        self._is_below_names = len(above) == len(grid.names) and not any(map(re.compile(r"\d").match, above))
        self.found = self._columns(self._index, Layout(""))
        # DAY, DT and TS are tickers too; and pandas leaves its index unnamed, be it dates or row numbers.
        named = {name: index for name, index in self.found.items() if name in _STAMPS}
        likely = {name: at for name, at in named.items() if self._mostly(at, r"(?!\d{1,5}([.,]\d+)?$).+")}
        unnamed = [self._index[name] for name in ("", "indexlevel0", "index") if name in self._index]
        dated = [index for index in unnamed if self._mostly(index, r".*\d[-/.]\w+[-/.]\d.*")]
        self._stamps = likely or ({"date": dated[0]} if dated else named)

    def long(self) -> Plan | None:
        """A row for each observation, under one line of names or none."""
        written = list(map(simplified, self.grid.names))
        for layout in self._layouts():
            names = indexed(layout.header.split()) if layout.first_row else self._index
            columns = self._columns(names, layout)
            columns |= {} if columns.keys() & _STAMPS else self._stamps
            if not (columns.keys() & _STAMPS and self._has_values(columns)):
                continue
            for name in (written[index] for index in columns.values() if not layout.first_row):
                if name and written.count(name) > 1:
                    raise InputError(f"{self._source}: has two columns named {name}; remove one")
            taken = [self.grid.names[index] for name, index in columns.items() if name not in _STAMPS]
            is_told = self._options.symbol or layout.columns
            if not is_told and all(map(_FIELDS_OR_TICKERS.fullmatch, taken)) and self.wide():
                raise InputError(
                    f"{self._source}: {taken[-1]} may be a price or a ticker; give --symbol if the file is "
                    f"about one stock, or name the column {taken[-1]}.US if each column is a stock"
                )
            for index in (names[name] for name in _MAY_NAME_INSTRUMENTS if name in names):
                if self._format.instrument and not self._options.symbol and self._holds_instruments(index):
                    columns.setdefault(self._format.instrument, index)
            return self._plan(layout, 0 if layout.first_row else 1, {"": columns}, names)
        return None

    def stacked(self) -> Plan | None:
        """yfinance's header: a row of fields and a row of tickers in either order, then the index's name."""
        rows, third = [self.grid.names, *self.grid.below[:1]], next(iter(self.grid.below[1:]), [])
        at = self._index.get("ticker", self._index.get("price", 0))
        if len(rows) < 2 or {simplified("".join(row[at : at + 1])) for row in rows} - {"price", "ticker", ""}:
            return None
        # A spreadsheet merges equal cells of the upper row, and keeps only the first.
        rows[0] = list(accumulate(rows[0], lambda left, cell: cell or left, initial=""))[1:]
        owners, fields = sorted(rows, key=lambda row: bool(indexed(row).keys() & {"close", "adjclose"}))
        labels = [label for label in zip(count(), owners, fields) if all(map(_WORD.search, label[1:]))]
        layout = Layout("yfinance", adjusted="adj_close" in self._options.columns)
        return self._by_instrument(layout, 2 + (sum(map(bool, third)) < 2), labels, {"date": at})

    def compound(self) -> Plan | None:
        """Names of an instrument and a field together, such as `IBM.Close` or `EUR/USD(Close, Bid)`."""
        labels = [
            (index, owner, field)
            for index, name in enumerate(self.grid.names if self._format.instrument not in self.found else [])
            for at in (mark.start() for mark in re.finditer("[ _.(]", name[:40]))
            for owner, field in permutations([name[:at], name[at + 1 :]])
            if "/" in owner or (owner.isupper() and not field.isupper())
            if self._format.instrument_named(owner)
        ]
        sure = {owner.replace("/", "-") for _, owner, _ in labels if not _FIELDS_OR_TICKERS.fullmatch(owner)}
        if not any(map(self._format.instruments_in, sure)):
            return None
        return self._by_instrument(Layout("columns by instrument and field"), 1, labels, self._stamps)

    def wide(self) -> Plan | None:
        """A row for each date or time, and a column for each instrument."""
        stamps = self._stamps.values()
        named = {index: name for index, name in enumerate(self.grid.names) if name and index not in stamps}
        if not (stamps and self._format.wide and any(map(self._format.instrument_named, named.values()))):
            return None
        if fault := self._wide_fault(named):
            self._not_wide = f", nor a column for each {self._format.instrument}, since {fault}"
            return None
        labels = [(index, name, self._format.wide) for index, name in named.items()]
        layout = Layout("a column for each instrument", zone=self._options.topic_timezone, has_bars=True)
        return self._by_instrument(layout, 1, labels, self._stamps)

    def _wide_fault(self, named: dict[int, str]) -> str | None:
        """LOW and OPEN are tickers, but a header mostly of such words is a long table that lacks a column."""
        words = list(filter(_FIELDS_OR_TICKERS.fullmatch, named.values()))
        capitals = len(named) < 3 or mostly("[^a-z]+( .*)?", list(named.values()))
        for index, name in named.items():
            instrument = self._format.instrument_named(name)
            odd = (capitals and re.match("[A-Z]?[a-z]", instrument or "")) or name in words[len(named) // 2 :]
            if not instrument or odd:
                return f"{shown([name])} is none"
            if self._mostly(index, _NO_PRICE + r"|\d{4,}(\.0)?" * (name in words), share=0.25):  # A volume.
                return f"{name} holds no prices"
        rows = list(zip(*(sample(self.grid, index, 1) for index in self._stamps.values()), strict=False))
        return f"its rows repeat {shown(rows[0])}" if rows and 2 * len(set(rows)) <= len(rows) else None

    def refusal(self) -> NoHeaderError:
        lacks = [] if self._stamps else ["time (or date)"]
        if not self._has_values(self.found):
            sets = ([name for name in need.split() if name not in self.found] for need in self._format.needs)
            lacks.append(" or ".join(" and ".join(names) for names in sets))
        return NoHeaderError(
            f"{self._source}: has no column for {', nor for '.join(lacks)} among: {shown(self.grid.names)}"
            f"{self._not_wide}; rename the columns, or map them in {self._options.market}'s settings"
        )

    def _mostly(self, index: int, pattern: str, header_rows: int = 1, share: float = 0.5) -> bool:
        return mostly(pattern, sample(self.grid, index, header_rows), share)

    def _holds_instruments(self, index: int) -> bool:
        """A column called `Name` may hold tickers, or companies, or a vendor's own numbers."""
        other = r"[A-Z][a-z]{2}.*|\d\d?" + r"|\d+" * (index == self._index.get("name"))
        cells = [cell for cell in sample(self.grid, index, 1) if not re.fullmatch(other, cell)]
        return 2 * len(list(filter(self._format.instrument_named, cells))) > len(sample(self.grid, index, 1))

    def _layouts(self) -> Iterable[Layout]:
        """Those that fit, best first. The user's mapping comes before the vendors if all of it is there."""
        mapped = self._mapped()
        if mapped.columns and mapped.columns.keys() <= self._index.keys():
            yield mapped
        for layout in self._format.layouts:
            marks, row = layout.header.split(), "|".join(self.grid.names)
            if layout.first_row:
                fits = len(marks) <= len(self.grid.names) and not self._is_below_names
                fits = fits and bool(re.match(layout.first_row, row, re.I))
            else:
                fits = set(marks) <= self._index.keys()
                if fits and layout.last_column:
                    fits = self._mostly(self._index[marks[-1]], layout.last_column, share=0)
            if fits and re.search(layout.file_name, self._source.name.name, re.I):
                yield layout
        yield mapped

    def _mapped(self) -> Layout:
        fields, where = (mapping.fields, mapping.where) if (mapping := self._options.mapping) else ({}, {})
        ours = self._index.keys() <= set(map(simplified, self._options.columns))
        columns = {
            simplified(path): column
            for column, path in fields.items()
            if not path.startswith("$") and not (ours and simplified(column) in self._index)
        }
        keep = tuple(Keep(simplified(path), re.escape(value), "filtered") for path, value in where.items())
        named = {columns.get(name, name) for name in self._index}
        apart = "date" in named and self._mostly(self._index.get("time", 0), CLOCK)
        is_topics = {"time", self._format.instrument or "source"} <= named and not apart
        zone = self._options.topic_timezone or ("UTC" if is_topics else None)
        return Layout(MESSAGES if is_topics else "named columns", columns=columns, keep=keep, zone=zone)

    def _columns(self, names: Columns, layout: Layout) -> Columns:
        columns = {ours: names[name] for name, ours in layout.columns.items() if name in names}
        free = {name: index for name, index in names.items() if name not in layout.columns}
        if "adjusted" in free and self._mostly(free["adjusted"], "[01]|[A-Za-z]+", share=0.9):
            del free["adjusted"]  # R's name for the adjusted close is others' name for a flag.
        for ours in dict.fromkeys([*self._options.columns, "date"]):
            if (index := locate(free, [ours, *self._format.spellings.get(ours, "").split()])) is not None:
                columns.setdefault(ours, index)
        columns.pop("size", None)  # No reading uses it.
        is_daily = "date" in self._options.columns and columns.keys() & _CLOSES
        if is_daily and "price" not in (*names, *layout.columns.values()):
            columns.pop("price", None)  # Beside a day's close, `last` is one more price of the day.
        if columns.keys() >= _CLOSES and "previousclose" not in names:
            columns.pop("previous_close", None)  # A vendor's own goes with the raw close.
        if layout.adjusted and "close" in columns and "adj_close" not in columns:
            columns["adj_close"] = columns.pop("close")
        return columns

    def _has_values(self, columns: Columns) -> bool:
        return any(set(need.split()) <= columns.keys() for need in self._format.needs)

    def _by_instrument(self, layout: Layout, rows: int, labels: list[_Label], stamps: Columns) -> Plan | None:
        fields: dict[str, Columns] = defaultdict(dict)
        for index, owner, field in (label for label in labels if label[0] not in stamps.values()):
            own = fields[self._format.instrument_named(owner) or owner]
            if own.setdefault(simplified(field), index) != index:
                raise InputError(f"{self._source}: has two columns for {shown([owner])}; remove one")
        series = {owner: self._columns(own, layout) | stamps for owner, own in fields.items()}
        series = {owner: columns for owner, columns in series.items() if self._has_values(columns)}
        return self._plan(layout, rows, series, fields[next(iter(series))]) if series and stamps else None

    def _plan(self, layout: Layout, header_rows: int, series: dict[str, Columns], names: Columns) -> Plan:
        roles = self._roles(columns := next(iter(series.values())), header_rows)
        series = {
            owner: {role: index for name, index in own.items() if (role := roles.get(name, name))}
            for owner, own in series.items()
        }
        stamps = [columns[name] for name in columns.keys() & _STAMPS if header_rows and roles.get(name, name)]
        if any(says_utc(self.grid.names[index]) for index in stamps):
            layout = replace(layout, zone="UTC", states_zone=True)
        if any(map(_HIGH.search, names)) and "close" in " ".join([*names, *columns, *roles.values()]):
            layout = replace(layout, has_bars=True)
        keep = {rule: names[rule.column] for rule in layout.keep if rule.column in names}
        return Plan(self.grid, layout, header_rows, series, keep)

    def _roles(self, columns: Columns, header_rows: int) -> dict[str, str]:
        """Whatever they are called, days have a `date` and all else a `time`; either may have a `clock`."""
        has_days = "date" in self._options.columns
        stamp = "date" if has_days and "price" not in columns else "time"
        if columns.keys() >= _STAMPS:
            if self._mostly(columns["time"], CLOCK, header_rows):
                return {"date": stamp, "time": "clock"}
            return {} if has_days else {"date": ""}
        [name] = columns.keys() & _STAMPS
        if has_days and "price" in columns and self._mostly(columns[name], _DAY_ONLY, header_rows):
            return {name: "date", "price": "" if columns.keys() & _CLOSES else "close"}
        return {name: stamp}
