"""Each day's previous close, from the same file, since vendors restate adjusted prices between downloads."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing

import numpy as np
import pyarrow as pa

from connectors.decoding.checks import is_price
from connectors.decoding.columns import Floats, Integers, Labels, Mask, floats, present
from connectors.decoding.equity import canonical_symbol
from connectors.decoding.sessions import sessions
from connectors.decoding.times import dates, times
from connectors.files.blocks import Block
from connectors.files.records import typed
from connectors.files.sorting import Sorter

log = logging.getLogger(__name__)


def with_previous_closes(blocks: Iterable[Block], exchange: str) -> Iterator[Block]:
    """The same rows, with sound day rows last and in order of date. All others pass straight through."""
    with closing(Sorter("session")) as sorter:
        origin, recent, rivals = "", None, set()
        for block in blocks:
            origin = block.origin
            yield _hold_days(block, sorter, exchange) if "date" in block.filled() else block
        for days in sorter.sorted():
            known = days if recent is None else pa.concat_tables([recent, days])
            previous, outranked = _previous_closes(known)
            rivals.update(known["number"].filter(outranked).to_pylist())
            session = known["session"].to_numpy()
            recent = known.slice(session.searchsorted(session[-1] - 1))
            block = Block(days.drop_columns(["session", "number"]), origin, days["number"].to_numpy())
            yield block.with_columns({"previous_close": pa.array(previous[-len(days) :], from_pandas=True)})
    if rivals:
        message = "%s %d: another row has another close for this symbol and day, as for %d row(s) in all"
        log.warning(message, origin, min(rivals), len(rivals))


def _hold_days(block: Block, sorter: Sorter, exchange: str) -> Block:
    """Put the rows that can take and give a previous close into the sorter, and return the rest."""
    cells, calendar = block.column, sessions(exchange).days
    session = np.minimum(calendar.searchsorted(day := dates(cells("date"))), len(calendar) - 1)
    close = np.where(present(cells("adj_close")), floats(cells("adj_close")), floats(cells("close")))
    sound = (calendar[session] == day) & is_price(close)
    sound &= ~(present(cells("time")) & present(cells("price"))) & ~present(cells("previous_close"))
    sound &= ~(present(cells("split")) & np.isnan(floats(cells("split"))))
    if sound.any():
        days = typed(block.table.filter(sound)).append_column("session", [session[sound]])
        sorter.add(days.append_column("number", [block.numbers[sound]]))
    return block.filter(~sound)


def _previous_closes(days: pa.Table) -> tuple[Floats, Mask]:
    """Each row's close of the session before, of its symbol and kind, or NaN; and which rows lose."""
    cells = Block(days, "", np.arange(0)).column
    adjusted, raw = floats(cells("adj_close")), floats(cells("close"))
    close = np.where(np.isnan(adjusted), raw, adjusted)
    series = 2 * Labels.of(cells("symbol")).renamed(canonical_symbol).ranks() + np.isnan(adjusted)
    session = days["session"].to_numpy()
    keys: Integers = series * (session.max() + 2) + session
    # Of two closes for one day the later revision counts, and then the higher, as among facts.
    revised = np.where(present(cells("revised")), times(cells("revised")), np.iinfo(np.int64).max)
    order = np.lexsort((close, revised, keys))
    before, own = (order[keys[order].searchsorted(key, side="right") - 1] for key in (keys - 1, keys))
    outranked = (close[own] != close) & (revised[own] == revised)
    return np.where(keys[before] == keys - 1, close[before], np.nan), outranked
