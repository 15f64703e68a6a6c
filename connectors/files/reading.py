"""Any of a market's files as `Rows`, a block at a time."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from urllib.parse import unquote
from zoneinfo import available_timezones

import numpy as np
import pyarrow as pa

from connectors.errors import InputError
from connectors.files import checks, delimited, parquet
from connectors.files.blocks import Block, Grid
from connectors.files.closes import with_previous_closes
from connectors.files.documents import is_json, read_json
from connectors.files.header import find_plan
from connectors.files.layouts import LIKE_MESSAGES
from connectors.files.options import FileOptions
from connectors.files.records import Records, clock_of, with_stamps
from connectors.files.sources import Source, find_sources
from connectors.files.stamps import Stamps
from connectors.rows import Rows

log = logging.getLogger(__name__)
_PARTITION = re.compile(r"(?:^|/)(?:pair|symbol|ticker)=([^/]+)/", re.I)


def read_files(
    paths: Sequence[Path], options: FileOptions, progress: Callable[[float], None]
) -> Iterator[Rows]:
    """The rows of files, folders and zip archives. `progress` is told the fraction done.

    A bad line is counted in its batch's tally. A file that cannot be read, or only by guessing, raises
    `InputError`; that can happen after other rows were given, so commit nothing before the end.
    """
    if options.timezone and options.timezone not in available_timezones():
        raise InputError(f"Unknown time zone {options.timezone!r}; give a name such as UTC or Europe/Athens")
    waiting = find_sources(paths)[::-1]
    total, done = max(1, sum(source.size for source in waiting)), 0
    reader = _Reader(options)
    while waiting:
        source = waiting.pop()  # Each keeps its first bytes, so let go of those that are done.
        for block in reader.read(source):
            yield block.rows()
            progress((done + source.position) / total)
        done += source.size
    progress(1.0)


def grids(source: Source) -> Iterator[Grid]:
    """Each way to see a file that is not JSON as a table."""
    if source.head.startswith(parquet.MAGIC) or source.name.suffix.lower() in (".parquet", ".pq"):
        return iter([parquet.Parquet(source)])
    if source.head.startswith((b"PK\3\4", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{source}: is compressed or a spreadsheet; give it its suffix, or unpack it to CSV")
    return delimited.grids(source)


def partition_of(path: PurePath) -> str | None:
    """The instrument of a partitioned data set, whose writer moves that column into a folder's name.

    >>> partition_of(PurePath("quotes/pair=EUR%2FUSD/year=2024/part-0.parquet"))
    'EUR/USD'
    """
    found = _PARTITION.search(path.as_posix())
    return unquote(found[1]) if found else None


class _Reader:
    def __init__(self, options: FileOptions) -> None:
        self._options = options
        self._format = options.format
        self._overruled: dict[str, Source] = {}
        """The files that took `--symbol`, by the instrument in their names."""

    def read(self, source: Source) -> Iterator[Block]:
        blocks = self._json(source) if is_json(source) else self._table(source)
        first = next(blocks, None)
        if first is None:
            log.warning("%s has no rows", source)
            return
        blocks = checks.noting_bad_opens(chain([first], blocks))
        if (
            self._options.exchange
            and "previous_close" in self._options.columns
            and "previous_close" not in first.table.column_names
        ):
            blocks = with_previous_closes(blocks, self._options.exchange)
        yield from blocks

    def _table(self, source: Source) -> Iterator[Block]:
        plan = find_plan(grids(source), source.path, self._options)
        log.debug("%s is read in the layout of %s", source, plan.layout.name)
        named = "" not in plan.series or self._format.instrument in plan.columns
        instrument = self._instrument(source, named)
        for block in Records(plan, source, self._options):
            yield self._labelled(block, instrument)

    def _json(self, source: Source) -> Iterator[Block]:
        options = self._options
        first = next(blocks := read_json(source, options.messages))
        if options.native_messages and not self._has_rows(first):
            native = read_json(source, options.native_messages)
            if self._has_rows(start := next(native)):
                first, blocks = start, native
        if not self._has_rows(first) and len(first.table):
            raise InputError(
                f"{first.place(0)}: no row has the fields that {options.market} needs; "
                f"name them among {', '.join(options.columns)}, or map them in the settings"
            )
        stamps = {
            name: Stamps(
                source, clock_of(LIKE_MESSAGES, options), options.day_first, partial(_cells, first, name)
            )
            for name in ("time", "date")
            if name in options.columns
        }
        filled = _filled(first)
        instrument = self._instrument(source, self._format.instrument in filled or not filled)
        for block in chain([first], blocks):
            if "previous_close" not in filled and "previous_close" not in _filled(block):
                block = block.without("previous_close")
            for name, reader in stamps.items():
                if pa.types.is_string((cells := block.column(name)).type):
                    block = with_stamps(block, name, reader.read(name, cells))
            yield self._labelled(block, instrument)

    def _has_rows(self, block: Block) -> bool:
        filled = _filled(block)
        needs = [*self._format.needs, "ledger"]
        return bool(filled & {"time", "date"}) and any(set(need.split()) <= filled for need in needs)

    def _instrument(self, source: Source, named: bool) -> str | None:
        """What all of a file's rows are about, unless they say so themselves."""
        symbol = self._options.symbol
        if named or not self._format.instrument:
            if symbol:
                log.warning("--symbol does not apply to %s, whose rows say what they are about", source)
            return None
        shown = self._format.instruments_in(source.name.stem)
        in_name = partition_of(source.path) or (shown.pop() if len(shown) == 1 else None)
        if symbol and in_name:
            self._overruled[in_name] = source
            if len(self._overruled) > 1:
                first, second = self._overruled.values()
                raise InputError(f"--symbol {symbol} would join {first} and {second}; load them one by one")
        if not (symbol or in_name):
            raise InputError(
                f"{source}: neither a column nor the file's name gives the {self._format.instrument}; "
                "give it with --symbol"
            )
        return symbol or in_name

    def _labelled(self, block: Block, instrument: str | None) -> Block:
        if instrument is None:
            return block
        column = pa.DictionaryArray.from_arrays(np.zeros(len(block.table), np.int32), [instrument])
        return block.with_columns({str(self._format.instrument): column})


def _cells(block: Block, name: str) -> list[pa.Array]:
    return [block.column(name)]


def _filled(block: Block) -> set[str]:
    """The columns that hold anything."""
    return {name for name in block.table.column_names if block.table[name].null_count < len(block.table)}
