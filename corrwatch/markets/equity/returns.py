"""Returns over many sessions, whose symbols come and go."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Array
from analytics.equity.returns import Doubt
from connectors.decoding.equity import reduce
from connectors.decoding.restatements import in_force
from corrwatch.archive.facts import FactStore
from corrwatch.markets.equity.closes import NO_SESSION, Session, Symbols, align, union
from corrwatch.markets.equity.method import limits
from corrwatch.markets.equity.schedule import Exchange
from corrwatch.markets.equity.settings import EquitySettings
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
        # The symbols seldom change, so sessions are aligned a run at a time.
        runs = [(names, [*run]) for names, run in groupby(known, attrgetter("symbols"))]
        symbols = union(tuple(dict.fromkeys(names for names, _ in runs)))
        values = np.full((len(days), len(symbols)), np.nan, dtype)
        rows = {day: row for row, day in enumerate(days.tolist())}
        for names, run in runs:
            if wanted := {rows[one.day]: one.returns for one in run if one.day in rows}:
                values[[*wanted]] = align(np.array([*wanted.values()], dtype).T, names, symbols).T
        return cls(days, symbols, values)

    def moved_on(self, later: Sequence[DatedReturns], days: NDArray[np.int32]) -> "ReturnHistory":
        """A row for each of `days`, which start no earlier, from these rows and the sessions after them."""
        kept = self.values[slice(*self.days.searchsorted([days[0], days[-1] + 1]))]
        new = ReturnHistory.of(later, days[len(kept) :])
        symbols = union((self.symbols, new.symbols))
        parts = align(kept.T, self.symbols, symbols).T, align(new.values.T, new.symbols, symbols).T
        return ReturnHistory(days, symbols, np.concatenate(parts))

    @property
    def dates(self) -> NDArray[np.datetime64]:
        return self.days.astype("datetime64[D]")


def returns_from_facts(
    store: FactStore, settings: EquitySettings, days: Iterable[int]
) -> Iterator[tuple[DatedReturns, tuple[Doubt, ...]]]:
    """The returns that the records of these days would hold, and their doubts. The first day follows none."""
    exchange, basket = Exchange(settings.exchange), settings.basket
    before: dict[int, Session] = {}
    read = lru_cache(maxsize=3)(partial(store.read, reduce=reduce))
    for day in days:
        if (facts := read(day)) is not None:
            session = Session.of(in_force(day, facts, read, settings.exchange), basket)
            returns, doubts = session.returns(before.get(exchange.earlier(day), NO_SESSION), limits(settings))
            yield DatedReturns(day, session.symbols, returns), doubts
            before = {day: session}


def between(records: Sequence[Record], first: int, last: int) -> list[Record]:
    """Those from day `first` to `last`, found without a pass over twelve years of them."""
    start, end = (bisect_left(records, day, key=attrgetter("day")) for day in (first, last + 1))
    return list(records[start:end])


def first_return(days: Iterable[DatedReturns]) -> int | None:
    """The day on which history begins. No epoch reaches back past it."""
    return next((one.day for one in days if not np.isnan(one.returns).all()), None)
