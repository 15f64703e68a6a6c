"""From a session's facts to its closes and returns, by symbol."""

import sys
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count, repeat
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analytics.arrays import Floats
from analytics.equity.returns import Closes, Doubt, Limits, session_returns
from connectors.decoding.equity import PriceKind
from corrwatch.markets.basket import Basket
from corrwatch.records import Record

Symbols = tuple[str, ...]


@dataclass(frozen=True)
class Session:
    """The symbols that have a fact in a session, in order, and their closes."""

    symbols: Symbols
    closes: Closes

    @classmethod
    def of(cls, facts: pa.Table, basket: Basket) -> Self:
        """An adjusted close outranks a raw one, that the closing auction, and that the last trade."""
        facts = basket.select(facts, "symbol")
        coded = facts["symbol"].combine_chunks().dictionary_encode()
        symbols = tuple(map(sys.intern, coded.dictionary.to_pylist()))
        cell = facts["kind"].to_numpy(), coded.indices.to_numpy()
        price, opening, previous = by_kind = np.full((3, len(PriceKind), len(symbols)), np.nan)
        for table, name in zip(by_kind, ("price", "open", "previous_close"), strict=True):
            table[cell] = facts[name].to_numpy()
        best = PriceKind.ADJUSTED - np.isnan(price[PriceKind.ADJUSTED : PriceKind.OPEN : -1]).argmin(axis=0)
        chosen, adjusted = (best, np.arange(len(symbols))), best == PriceKind.ADJUSTED
        adjusted &= ~np.isnan(price[PriceKind.ADJUSTED])
        # The first trade is on the scale of raw prices only.
        opens = np.where(np.isnan(opening[chosen]) & ~adjusted, price[PriceKind.OPEN], opening[chosen])
        return cls(symbols, Closes(price[chosen], opens, previous[chosen], price[PriceKind.SPLIT], adjusted))

    @classmethod
    def stored(cls, record: Record) -> Self:
        """As much of a session as the next one needs."""
        close, linked = record.arrays["close"], record.arrays["linked"]
        closes = Closes.of(close, previous_close=np.where(linked, close, np.nan))
        return cls(record.names, replace(closes, adjusted=record.arrays["adjusted"]))

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What `stored` reads back. Of the previous close, only whether there was one matters tomorrow."""
        closes = self.closes
        return {
            "close": closes.close,
            "adjusted": closes.adjusted,
            "linked": ~np.isnan(closes.previous_close),
        }

    def returns(self, before: "Session", limits: Limits) -> tuple[Floats, tuple[Doubt, ...]]:
        """The returns since the session `before`, and the moves that were not taken as they are."""
        earlier = Closes(
            **{
                name: align(values, before.symbols, self.symbols)
                for name, values in vars(before.closes).items()
            }
        )
        found = session_returns(self.closes, earlier, limits)
        return found.values, found.doubts


NO_SESSION = Session((), Closes.of(np.empty(0)))


def align(values: NDArray[Any], source: Symbols, target: Symbols) -> NDArray[Any]:
    """The rows of `values`, which go with `source`, in the order of `target`; NaN or False where it has none.

    >>> align(np.array([1.0, 2.0]), ("A", "B"), ("B", "C"))
    array([ 2., nan])
    """
    if source == target:
        return values
    lacking = np.full((1, *values.shape[1:]), False if values.dtype == bool else np.nan, values.dtype)
    return np.concatenate([values, lacking])[_positions(source, target)]


@lru_cache(maxsize=8)
def union(lists: tuple[Symbols, ...]) -> Symbols:
    return tuple(sorted(set().union(*lists)))


@lru_cache(maxsize=64)
def _positions(source: Symbols, target: Symbols) -> NDArray[np.intp]:
    place = dict(zip(source, count()))
    return np.fromiter(map(place.get, target, repeat(-1)), np.intp, len(target))


def note(symbol: str, doubt: Doubt) -> str:
    if doubt.kind == "dropped_move":
        what = f"a close {doubt.factor:.4g} times the one before counts as missing"
    else:
        ratio = f"{doubt.factor:.0f}-for-1" if doubt.factor > 1 else f"1-for-{1 / doubt.factor:.0f}"
        what = f"a suspected {ratio} split is left out of the return"
    return f"{symbol}: {what}; a split row for this date overrules that (1 for a real move)."
