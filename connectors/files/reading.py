"""Any of a market's files as `Rows`, a block at a time."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from connectors.decoding.columns import UNREADABLE, Integers, present, texts
from connectors.decoding.sessions import sessions
from connectors.decoding.times import is_zone
from connectors.errors import InputError
from connectors.files import checks
from connectors.files.blocks import Block
from connectors.files.closes import with_previous_closes
from connectors.files.delimited import grids
from connectors.files.documents import is_json, json_blocks
from connectors.files.header import MESSAGES, NoHeaderError, find_plan
from connectors.files.layouts import FILE_WORDS, Layout
from connectors.files.options import FileOptions
from connectors.files.records import records
from connectors.files.sources import Source, find_sources
from connectors.files.stamps import ZONE_REMEDY, Stamps, stamp_column
from connectors.files.summary import Summary
from connectors.files.workbooks import sheets
from connectors.rows import SAMPLES_PER_REASON, Rows

log = logging.getLogger(__name__)


def read_files(
    paths: Sequence[Path], options: FileOptions, progress: Callable[[float], None]
) -> Iterator[Rows]:
    """The rows of files, folders and zip archives. `progress` is told the fraction done.

    A bad line is counted in its batch's tally. A file that cannot be read, or only by guessing, raises
    `InputError`, as does an option without effect; that can come late, so commit nothing before the end.
    """
    if options.timezone and not is_zone(options.timezone):
        raise InputError(f"Unknown time zone {options.timezone!r}; give one such as Europe/Athens or UTC+2")
    waiting = find_sources(paths)[::-1]
    load, total, done = _Load(options), max(1, sum(source.size for source in waiting)), 0
    while waiting:
        source = waiting.pop()  # Each keeps its first bytes, so let go of those that are done.
        for block in load.read(source):
            yield Rows(block.table, block.place, block.tally)
            progress((done + source.position) / total)
        done += source.size
    load.finish()
    progress(1.0)


class _Load:
    def __init__(self, options: FileOptions) -> None:
        self._options, self._format = options, options.format
        self._summaries: dict[str, Summary] = {}
        self._applied: set[str] = set()
        self._overruled: dict[str, Source] = {}
        """The files that took `--symbol`, by the instrument in their names."""

    def read(self, source: Source) -> Iterator[Block]:
        """A workbook may have sheets of notes beside those of data."""
        options, refusals, any_read = self._options, [], False
        if is_json(source):
            layout = Layout(MESSAGES, zone=options.topic_timezone or "UTC")
            yield from self._file(source, layout, partial(json_blocks, source, options))
            return
        for sheet in sheets(source):
            try:
                plan, any_read = find_plan(grids(sheet), sheet, options), True
            except NoHeaderError as error:
                refusals.append(error)
            else:
                yield from self._file(sheet, plan.layout, partial(records, plan, sheet, options.format))
        for refusal in refusals:
            if not any_read:
                raise refusal
            log.warning("Skipping %s", refusal)

    def finish(self) -> None:
        for summary in self._summaries.values():
            log.info("%s", summary)
            for name in sorted(summary.instruments & {f"{name}." for name in summary.instruments}):
                log.warning("%s and %s count as two; if they are one, spell them alike", name[:-1], name)
        order = "--day-first" if self._options.day_first else "--month-first"
        for name, option, reason in (
            ("symbol", "--symbol", "the files say what their rows are about"),
            ("timezone", "--timezone", "the files state their zone, or have only dates"),
            ("day_first", order, "no date in the files can be read in two ways"),
        ):
            if getattr(self._options, name) is not None and name not in self._applied and self._summaries:
                raise InputError(f"{option} had no effect, since {reason}; leave it out")

    def _file(self, source: Source, layout: Layout, read: Callable[[], Iterator[Block]]) -> Iterator[Block]:
        options, blocks = self._options, read()
        for first in blocks:
            if len(first.table):
                break
            yield first
        else:
            log.warning("%s has no rows to use", source)
            return
        rows = checks.noting_bad_opens(self._tidied(source, layout, chain([first], blocks), read))
        unlinked = "previous_close" in options.columns and "previous_close" not in first.table.column_names
        yield from with_previous_closes(rows, options.exchange) if options.exchange and unlinked else rows

    def _tidied(
        self, source: Source, layout: Layout, blocks: Iterator[Block], read: Callable[[], Iterator[Block]]
    ) -> Iterator[Block]:
        """With their instrument, and their times in UTC. The first block says how, or refuses the file."""
        options, column, summary, instrument = self._options, self._format.instrument, None, None
        stamps = Stamps(
            source,
            lambda: (block.column(name) for block in read() for name in block.filled() & {"time", "date"}),
            None if layout.states_zone else options.timezone,
            options.day_first,
            layout,
            lambda: sessions(options.exchange).zone if options.exchange else "UTC",
        )
        for block in blocks:
            if not summary and column and column not in block.table.column_names:
                instrument = self._instrument(source)
            for name in sorted({"time", "date"}.intersection(block.table.column_names)):
                values = stamps.read(name, block.column(name))
                if not summary:
                    checks.check_start(source, block, name, values, self._format.longest_bar, layout.has_bars)
                block = _with_stamps(block, name, values)
            if column and instrument:
                codes = np.zeros(len(block.table), np.int32)
                block = block.with_columns({column: pa.DictionaryArray.from_arrays(codes, [instrument])})
            if not summary:
                way = _way(layout, stamps, block)
                (summary := self._summaries.setdefault(way, Summary(way))).files.append(str(source))
            summary.add(block, column)
            yield block
        self._applied |= {"timezone"} if stamps.timezone and stamps.applied_zone else set()
        self._applied |= {"day_first"} if stamps.applied_day_first is not None else set()
        told = options.timezone or options.topic_timezone or layout.states_zone
        if layout.name == MESSAGES and stamps.applied_zone == "UTC" and not told:
            log.warning("%s: times that state no zone are read as UTC; if not, %s", source, ZONE_REMEDY)

    def _instrument(self, source: Source) -> str:
        """What all the rows of a file are about, which has no column for it."""
        folder = re.search(r"(?i)(?:^|/)(?:pair|symbol|ticker)=([^/]+)/", source.path.as_posix())
        is_untitled = FILE_WORDS.fullmatch(re.sub("[^A-Z]", "", source.sheet.upper()) or "SHEET")
        shown = self._format.instruments_in(source.name.stem if is_untitled else source.sheet)
        in_name = unquote(folder[1]) if folder else shown.pop() if len(shown) == 1 else None
        if (symbol := self._options.symbol) and in_name:
            self._overruled[in_name] = source
            if len(self._overruled) > 1:
                first, second = self._overruled.values()
                raise InputError(f"--symbol {symbol} would join {first} and {second}; load them one by one")
        if not (instrument := symbol or in_name):
            raise InputError(
                f"{source}: neither a column nor the file's name gives the {self._format.instrument}; "
                "give it with --symbol"
            )
        self._applied.add("symbol")
        return instrument


def _with_stamps(block: Block, name: str, stamps: Integers) -> Block:
    """The block with what was read in its `time` or `date` column, less the rows that were unreadable."""
    cells, missing = block.column(name), stamps == UNREADABLE
    faulty = missing & present(cells) if missing.any() else missing
    for row in faulty.nonzero()[0][:SAMPLES_PER_REASON]:
        block.tally.keep("bad_time", block.place(row), str(texts(cells[row : row + 1])[0]))
    block.tally.count("rejected", "bad_time", int(faulty.sum()))
    return block.with_columns({name: stamp_column(name, stamps)}).filter(~faulty)


def _way(layout: Layout, stamps: Stamps, first: Block) -> str:
    filled, zone = first.filled(), stamps.applied_zone
    times = f"times in {zone}" if zone else "times as stated" if "time" in filled else "dates as stated"
    order = {True: "day first", False: "month first", None: ""}[stamps.applied_day_first]
    closes = "adjusted closes" if "adj_close" in filled else "raw closes" * (filled >= {"date", "close"})
    return "; ".join(filter(None, [layout.name, times, order, closes]))
