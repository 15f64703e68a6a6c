"""Finding a table's header among its first lines, and what each column is for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from connectors.decoding.mapping import Mapping
from connectors.errors import InputError
from connectors.files.blocks import Grid, sample
from connectors.files.layouts import ASSUMED_UTC, PLAIN, UTC, Keep, Layout
from connectors.files.options import FileOptions

_WORDS = re.compile("[ohlcv]|open|high|low|last|volume|vol|value|bid|ask|size|px|qty")
_CLOCK = re.compile(r"\d\d?:\d\d.*|\d{6}")
_STAMPS = ("time", "date", "clock")

Columns = dict[str, int]
"""Our name for a column, and its index in the file."""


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


def simplified(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def find_plan(grids: Iterable[Grid], file: PurePath, options: FileOptions) -> Plan:
    """The first of the ways to see a file that gives the market what it needs."""
    seen = []
    for grid in grids:
        header = _Header(grid, file, options)
        if plan := header.stacked() or header.long() or header.wide():
            return plan
        seen.append(header)
    if not seen:
        raise InputError(f"{file}: is empty")
    raise max(seen, key=_Header.promise).refusal()


def shown(names: Sequence[str]) -> str:
    text = ", ".join(names)
    return (
        ascii(text[:150] + "..." * (len(text) > 150)) if not text.isprintable() or len(text) > 150 else text
    )


class _Header:
    def __init__(self, grid: Grid, file: PurePath, options: FileOptions) -> None:
        self._grid, self._file, self._options = grid, file, options
        self._format = options.format
        self._names = list(map(simplified, grid.names))

    def long(self) -> Plan | None:
        """A row for each observation, under one line of names or none."""
        for layout in self._layouts():
            names = layout.header.split() if layout.first_row else self._names
            columns = self._columns(names, layout)
            if self._suffices(columns):
                keep = {rule: names.index(rule.column) for rule in layout.keep if rule.column in names}
                return self._plan(layout, 0 if layout.first_row else 1, {"": columns}, keep)
        return None

    def stacked(self) -> Plan | None:
        """yfinance's header: a row of fields and a row of tickers in either order, then the index's name."""
        rows = [self._grid.names, *self._grid.below[:2]]
        labelled = {simplified(row[0]): row for row in rows[:2] if row}
        if labelled.keys() != {"price", "ticker"} or not (layout := self._format.stacked):
            return None
        fields = list(map(simplified, labelled["price"]))
        if "adjclose" in fields:
            layout = replace(layout, columns={"close": "unadjusted"} if layout.columns else {})
        series = {}
        for ticker in filter(None, dict.fromkeys(labelled["ticker"][1:])):
            own = [
                name if owner == ticker else ""
                for name, owner in zip(fields, labelled["ticker"], strict=False)
            ]
            series[ticker] = self._columns(["date", *own[1:]], layout)
        series = {ticker: columns for ticker, columns in series.items() if self._suffices(columns)}
        if not series:
            return None
        return self._plan(layout, 2 if len(rows) < 3 or any(rows[2][1:]) else 3, series)

    def wide(self) -> Plan | None:
        """A row for each date or time, and a column for each instrument."""
        stamp, cell = self._wide_stamp(), self._format.wide
        if stamp is None or cell is None:
            return None
        named = {index: name for index, name in enumerate(self._grid.names) if name and index != stamp}
        if not self._are_instruments(named):
            return None
        if len(set(named.values())) < len(named):
            raise InputError(f"{self._file}: has two columns for one instrument; remove one")
        return self._plan(PLAIN, 1, {name: {"date": stamp, cell: index} for index, name in named.items()})

    def _wide_stamp(self) -> int | None:
        """pandas leaves its index unnamed, be it dates or row numbers; and DAY and DT are tickers too."""
        found = self._columns(self._names, PLAIN)
        named = [found[name] for name in ("date", "time") if name in found]
        unnamed = [index for index, name in enumerate(self._names) if name in ("", "indexlevel0")][:1]
        dated = [
            index for index in unnamed if re.search(r"\d[-/]", "".join(sample(self._grid, index, 1)[:1]))
        ]
        return next(iter(dated + named), None)

    def _are_instruments(self, named: dict[int, str]) -> bool:
        """LOW and OPEN are tickers, but a header mostly of such words is a long table that lacks a column."""
        known = self._columns(self._names, PLAIN).values()
        words = sum(bool(_WORDS.fullmatch(self._names[index])) or index in known for index in named)
        cells = [row[index] for row in self._grid.below[:10] for index in named if index < len(row)]
        lettered = sum(bool(re.fullmatch(r"(?!nan|null|na$)[a-z]+", cell, re.I)) for cell in cells)
        return (
            len(named) >= max(1, 2 * words)
            and 4 * lettered <= len(cells)
            and self._format.are_instruments(list(named.values()))
        )

    def promise(self) -> tuple[int, int]:
        return len(self._columns(self._names, PLAIN)), len(self._names)

    def refusal(self) -> InputError:
        found = self._columns(self._names, PLAIN)
        lacks = [] if found.keys() & {"time", "date"} else ["time (or date)"]
        if not self._has_values(found):
            sets = ([name for name in need.split() if name not in found] for need in self._format.needs)
            lacks.append(" or ".join(" and ".join(names) for names in sets))
        return InputError(
            f"{self._file}: has no column for {', nor for '.join(lacks)} among: {shown(self._grid.names)}; "
            f"rename the columns, or name them in the {self._options.market} settings' fields"
        )

    def _layouts(self) -> Iterable[Layout]:
        """Those that fit, best first. The user's mapping comes before the vendors if all of it is there."""
        mapped = self._mapped(self._options.mapping or Mapping())
        if mapped.columns and mapped.columns.keys() <= set(self._names):
            yield mapped
        first, *below = map("|".join, [self._grid.names, *self._grid.below])
        for layout in self._format.layouts:
            if layout.first_row:
                fits = re.match(layout.first_row, first, re.I) and len(layout.header.split()) <= len(
                    self._names
                )
            else:
                fits = set(layout.header.split()) <= set(self._names)
            if fits and any(re.search(layout.only_if, text, re.I) for text in (self._file.name, *below)):
                yield layout
        yield mapped

    def _mapped(self, mapping: Mapping) -> Layout:
        ours = set(self._names) <= set(map(simplified, self._options.columns))
        columns = {
            simplified(path): column
            for column, path in mapping.fields.items()
            if not path.startswith("$") and not (ours and simplified(column) in self._names)
        }
        keep = (Keep(simplified(path), re.escape(value), "filtered") for path, value in mapping.where.items())
        named = {columns.get(name, name) for name in self._names}
        like_messages = {"time", self._format.instrument or "source"} <= named
        return replace(PLAIN, columns=columns, keep=tuple(keep), clock=ASSUMED_UTC if like_messages else ())

    def _columns(self, names: list[str], layout: Layout) -> Columns:
        columns = {ours: names.index(name) for name, ours in layout.columns.items() if ours and name in names}
        for ours in dict.fromkeys([*self._options.columns, "date"]):
            spellings = [simplified(ours), *self._format.spellings.get(ours, "").split()]
            if found := [name for name in spellings if name in names and name not in layout.columns]:
                columns.setdefault(ours, names.index(found[0]))
        columns.pop("size", None)  # No reading uses it.
        return columns

    def _has_values(self, columns: Columns) -> bool:
        return any(set(need.split()) <= columns.keys() for need in self._format.needs)

    def _suffices(self, columns: Columns) -> bool:
        return bool(columns.keys() & {"time", "date"}) and self._has_values(columns)

    def _plan(
        self,
        layout: Layout,
        header_rows: int,
        series: dict[str, Columns],
        keep: dict[Keep, int] | None = None,
    ) -> Plan:
        columns = next(iter(series.values()))
        if "" in series and header_rows:
            for index in columns.values():
                if self._names.count(self._names[index]) > 1:
                    raise InputError(
                        f"{self._file}: has two columns named {self._grid.names[index]}; remove one"
                    )
        if any(re.search("utc|gmt", self._names[columns[name]]) for name in _STAMPS if name in columns):
            layout = replace(layout, clock=UTC)
        renames = self._stamp_roles(columns, header_rows)
        if layout.clock == ASSUMED_UTC and "clock" in renames.values():
            layout = replace(layout, clock=())  # No message has its time of day apart from its date.
        series = {
            name: {renames.get(ours, ours): index for ours, index in own.items() if renames.get(ours, ours)}
            for name, own in series.items()
        }
        return Plan(self._grid, layout, header_rows, series, keep or {})

    def _stamp_roles(self, columns: Columns, header_rows: int) -> dict[str, str]:
        """Whatever they are called, days have a `date` and all else a `time`; either may have a `clock`."""
        has_days = "date" in self._options.columns
        stamp = "date" if has_days and "price" not in columns else "time"
        if "date" in columns and "time" in columns:
            clocks = sample(self._grid, columns["time"], header_rows)
            if 2 * sum(bool(_CLOCK.fullmatch(cell)) for cell in clocks) > len(clocks):
                return {"date": stamp, "time": "clock"}
            return {} if has_days else {"date": ""}
        days = sample(self._grid, columns["date"], header_rows) if has_days and "date" in columns else []
        if days and not any(re.search(r":|\d{9}", day) for day in days):
            return {"price": "" if columns.keys() & {"close", "adj_close"} else "close"}
        return {"date": stamp, "time": stamp}
