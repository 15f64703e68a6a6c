"""Returns over many sessions, whose symbols come and go."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Array
from corrwatch.markets.equity.closes import Symbols, align, union
from corrwatch.records import Record


class DatedReturns(NamedTuple):
    day: int
    symbols: Symbols
    returns: Array

    @classmethod
    def of(cls, record: Record) -> "DatedReturns":
        return cls(record.day, record.names, record.arrays["returns"])


@dataclass(frozen=True)
class ReturnHistory:
    """Log returns, (sessions, symbols). One that is missing is NaN, as are all of a session with no facts."""

    days: NDArray[np.int32]
    symbols: Symbols
    values: Array

    @classmethod
    def of(
        cls, known: Sequence[DatedReturns], days: NDArray[np.int32], dtype: type[np.floating] = np.float64
    ) -> Self:
        """A row for each of `days`, and a column for each symbol in `known`."""
        symbols = union(tuple(dict.fromkeys(one.symbols for one in known)))
        values = np.full((len(days), len(symbols)), np.nan, dtype)
        rows = {day: row for row, day in enumerate(days.tolist())}
        for one in known:
            if one.day in rows:
                values[rows[one.day]] = align(one.returns, one.symbols, symbols)
        return cls(days, symbols, values)

    def moved_on(self, later: Sequence[DatedReturns], days: NDArray[np.int32]) -> "ReturnHistory":
        """A row for each of `days`, from these rows and the `later` sessions."""
        symbols = union((self.symbols, *(one.symbols for one in later)))
        values = np.full((len(days), len(symbols)), np.nan)
        _, own, rows = np.intersect1d(self.days, days, assume_unique=True, return_indices=True)
        values[rows] = align(self.values[own].T, self.symbols, symbols).T
        for one in later:
            values[days == one.day] = align(one.returns, one.symbols, symbols)
        return ReturnHistory(days, symbols, values)

    @property
    def dates(self) -> NDArray[np.datetime64]:
        return self.days.astype("datetime64[D]")


def between(records: Sequence[Record], first: int, last: int) -> list[Record]:
    """Those from day `first` to `last`, found without a pass over twelve years of them."""
    start, end = (bisect_left(records, day, key=attrgetter("day")) for day in (first, last + 1))
    return [records[position] for position in range(start, end)]


def first_return(days: Iterable[DatedReturns]) -> int | None:
    """The day on which history begins. No epoch reaches back past it."""
    return next((one.day for one in days if not np.isnan(one.returns).all()), None)
