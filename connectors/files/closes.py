"""Each day's previous close, from the same file.

Vendors restate adjusted prices, so a return is sound only between two closes of one download.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing

import numpy as np
import pyarrow as pa

from connectors.decoding.checks import is_price
from connectors.decoding.columns import Floats, Integers, Labels, floats, plain, present, texts
from connectors.decoding.equity import canonical_symbol
from connectors.decoding.sessions import sessions
from connectors.decoding.times import dates
from connectors.files.blocks import Block
from connectors.files.sorting import Sorter

_NUMBERS = ("adj_close", "close", "open", "split")


def with_previous_closes(blocks: Iterable[Block], exchange: str) -> Iterator[Block]:
    """The same rows, with sound day rows last and in order of date. All others pass straight through."""
    with closing(Sorter("session")) as sorter:
        origin = ""
        for block in blocks:
            if "date" in block.table.column_names and block.table["date"].null_count < len(block.table):
                origin = block.origin
                block = _hold_days(block, sorter, exchange)
            yield block
        recent = None
        for days in sorter.sorted():
            known = days if recent is None else pa.concat_tables([recent, days])
            previous = _previous_closes(known)[-len(days) :]
            session = known["session"].to_numpy()
            recent = known.slice(session.searchsorted(session[-1] - 1))
            table = days.drop_columns(["session", "number"])
            yield Block(table, origin, days["number"].to_numpy()).with_columns(
                {"previous_close": pa.array(previous, from_pandas=True)}
            )


def _hold_days(block: Block, sorter: Sorter, exchange: str) -> Block:
    """Put the rows that can take and give a previous close into the sorter, and return the rest."""

    def cells(name: str) -> pa.Array:
        return block.column(name) if name in block.table.column_names else pa.nulls(len(block.table))

    calendar, day = sessions(exchange).days, dates(cells("date"))
    session = np.minimum(calendar.searchsorted(day), len(calendar) - 1)
    numbers = {name: floats(cells(name)) for name in _NUMBERS}
    sound = calendar[session] == day
    sound &= is_price(np.where(present(cells("adj_close")), numbers["adj_close"], numbers["close"]))
    sound &= ~(present(cells("time")) & present(cells("price"))) & ~present(cells("previous_close"))
    sound &= ~(present(cells("split")) & np.isnan(numbers["split"]))
    columns = {
        "date": pa.array(calendar[session], pa.date32()),
        "symbol": texts(cells("symbol")),
        **{name: pa.array(values, from_pandas=True) for name, values in numbers.items()},
    }
    sorter.add(pa.table({**columns, "session": session, "number": block.numbers}).filter(sound))
    return block.filter(~sound)


def _previous_closes(days: pa.Table) -> Floats:
    """For each row, the close of the same symbol and kind in the session before; NaN if there is none."""
    adjusted, raw = floats(plain(days["adj_close"])), floats(plain(days["close"]))
    close = np.where(np.isnan(adjusted), raw, adjusted)
    series = 2 * Labels.of(plain(days["symbol"])).renamed(canonical_symbol).ranks() + np.isnan(adjusted)
    session = days["session"].to_numpy()
    keys: Integers = series * (session.max() + 2) + session
    # Of two closes for one day the higher counts, as it does among facts.
    order = np.lexsort((close, keys))
    before = order[keys[order].searchsorted(keys - 1, side="right") - 1]
    return np.where(keys[before] == keys - 1, close[before], np.nan)
