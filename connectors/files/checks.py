"""What the count of rejected rows would not show, such as a file that as a whole is not what it seems."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.checks import is_price
from connectors.decoding.columns import UNREADABLE, Integers, floats, mask, present, texts
from connectors.decoding.times import DAY
from connectors.errors import InputError
from connectors.files.blocks import Block

log = logging.getLogger(__name__)

ENOUGH_ROWS = 10
"""Fewer say nothing about a file."""


def check_readable(block: Block, name: str, stamps: Integers) -> None:
    cells = block.column(name)
    if (stamps == UNREADABLE).all() and (given := present(cells)).sum() >= ENOUGH_ROWS:
        row = int(given.argmax())
        raise InputError(
            f"{block.place(row)}: cannot read {str(cells[row])[:60]!r} as a {name}, nor any after it; "
            "write them like 2024-01-31 or 2024-01-31T16:00:00Z"
        )


def check_bar_length(file: object, name: str, stamps: Integers, longest: int) -> None:
    distinct = np.unique(stamps[stamps != UNREADABLE])
    unit, wanted = (DAY, "daily rows") if name == "date" else (1, "bars of five minutes or less")
    if len(distinct) >= ENOUGH_ROWS and np.median(np.diff(distinct)) * unit > longest:
        raise InputError(f"{file}: its bars are too long; download {wanted}")


def check_one_close_a_day(file: object, block: Block, days: Integers) -> None:
    """Intraday bars, and a table of many stocks whose symbol column was not found, repeat their dates."""
    names, readable = block.table.column_names, days != UNREADABLE
    dates = block.column("date")
    if "symbol" not in names:
        closes = [floats(block.column(name)) for name in ("adj_close", "close") if name in names]
        table = pa.table({"day": days, "value": closes[0] if closes else days}).filter(readable)
    elif len(dates.filter(readable).unique()) > len(np.unique(days[readable])):
        clocked = mask(pc.match_substring_regex(texts(dates), r"\d:\d\d|^\d{9}| \d{6}"))
        table = pa.table({"day": days, "symbol": texts(block.column("symbol")), "value": dates})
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
        if "open" in block.table.column_names:
            cells = block.column("open")
            if len(rows := np.flatnonzero(present(cells) & ~is_price(floats(cells)))):
                count, first = count + len(rows), first or block.place(rows[0])
        yield block
    if count:
        log.warning("%s: the open is no price, in %d row(s) in all, and is left out", first, count)
