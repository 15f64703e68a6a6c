"""What the count of rejected rows would not show, such as a file that as a whole is not what it seems."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.checks import is_price
from connectors.decoding.columns import UNREADABLE, Integers, floats, mask, present, texts
from connectors.errors import InputError
from connectors.files.blocks import Block
from connectors.units import DAY

log = logging.getLogger(__name__)

ENOUGH_ROWS = 10
"""Fewer say nothing about a file."""


def check_start(file: object, block: Block, name: str, stamps: Integers, longest: int, bars: bool) -> None:
    """Refuse a file by what was read in the `time` or `date` column of its first block."""
    cells, readable = block.column(name), stamps != UNREADABLE
    if not readable.any() and (given := present(cells)).sum() >= ENOUGH_ROWS:
        row = int(given.argmax())
        raise InputError(
            f"{block.place(row)}: cannot read {str(cells[row])[:60]!r} as a {name}, nor any after it; "
            "write them like 2024-01-31 or 2024-01-31T16:00:00Z"
        )
    unit, wanted = (DAY, "daily rows") if name == "date" else (1, "bars of five minutes or less")
    # A quiet instrument has no bar for many of its periods, so the short gaps tell.
    only_closes = name == "time" and block.filled() & {"close", "price", "bid"} == {"close"}
    gaps = np.diff(np.unique(stamps[readable])) if bars or only_closes else np.arange(0)
    is_sparse = len(gaps) >= ENOUGH_ROWS - 1 and np.quantile(gaps, 0.2) * unit > longest
    if is_sparse and (bars or np.median(gaps % longest) == 0):  # Ticks keep no regular step.
        quotes = "" if bars else ", or name the column price if each is the quote at its time"
        raise InputError(f"{file}: its bars are too long; download {wanted}{quotes}")
    if name == "date":
        _check_one_close_a_day(file, block, stamps)


def _check_one_close_a_day(file: object, block: Block, days: Integers) -> None:
    """Intraday bars, and a table of many stocks whose symbol column was not found, repeat their dates."""
    names, readable = block.table.column_names, days != UNREADABLE
    stamps = block.column("time" if "time" in names and "price" not in names else "date")
    if "symbol" not in names:
        closes = floats(block.column("adj_close" if "adj_close" in names else "close"))
        table = pa.table({"day": days, "value": closes}).filter(readable)
    elif len(stamps.filter(readable).unique()) > len(np.unique(days[readable])):
        clocked = mask(pc.match_substring_regex(texts(stamps), r"\d:\d\d|^\d{9}| \d{6}"))
        table = pa.table({"day": days, "symbol": texts(block.column("symbol")), "value": stamps})
        table = table.filter(readable & clocked)
    else:
        return
    groups = table.group_by(table.column_names[:-1], use_threads=False)
    values = groups.aggregate([("value", "count_distinct")])["value_count_distinct"].to_numpy()
    if 2 * np.count_nonzero(values > 1) > len(values):
        raise InputError(
            f"{file}: has several closes a day; it needs daily rows and, for several stocks, a symbol column "
            "(to have intraday rows read as trades, name their column price)"
        )


def noting_bad_opens(blocks: Iterable[Block]) -> Iterator[Block]:
    """The same blocks, and then one warning. An open is optional, so a faulty one does not cost its close."""
    count, first = 0, ""
    for block in blocks:
        cells = block.column("open") if "open" in block.filled() else pa.nulls(0)
        if len(rows := (present(cells) & ~is_price(floats(cells))).nonzero()[0]):
            count, first = count + len(rows), first or block.place(rows[0])
        yield block
    if count:
        log.warning("%s: the open is no price, in %d row(s) in all, and is left out", first, count)
