"""Each quarter's model of the states: fitted in the pool, and cached by a digest of all that went into it."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np

from analytics.arrays import Indices
from analytics.digest import digest_of
from analytics.equity.refit import Refit, refit
from analytics.equity.states import StateModel
from corrwatch.archive import WatchArchive
from corrwatch.archive.blobs import Arrays
from corrwatch.clock import to_date
from corrwatch.markets.equity.closes import Symbols
from corrwatch.markets.equity.method import clustering, selection
from corrwatch.markets.equity.returns import (
    DatedReturns,
    ReturnHistory,
    between,
    first_return,
    returns_from_facts,
)
from corrwatch.markets.equity.schedule import Exchange, quarter_start
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.markets.stored import Map, from_arrays, to_arrays
from corrwatch.records import Record


@dataclass(frozen=True)
class QuarterModel:
    symbols: Symbols
    states: StateModel

    def arrays(self) -> Arrays:
        states = {field.name: getattr(self.states, field.name) for field in fields(StateModel)}
        return to_arrays(symbols=self.symbols, **states)

    @classmethod
    def of(cls, arrays: Arrays) -> Self:
        parts = from_arrays(arrays)
        return cls(tuple(parts.pop("symbols").tolist()), StateModel(**parts))


class InForce(NamedTuple):
    digest: str
    model: QuarterModel | None
    """None if the history before this quarter does not bear one."""


class _Quarter(NamedTuple):
    start: int
    job: Refit
    digest: str


class Models:
    """When later quarters wait to be measured too, their fits run ahead in the pool.

    Those start from the facts, as their records do not exist yet. So a fit counts only if it has the digest
    that the records give once its quarter has come.
    """

    def __init__(self, settings: EquitySettings, archive: WatchArchive, pool_map: Map) -> None:
        self._settings, self._archive, self._map = settings, archive, pool_map
        self._cache, self._exchange = archive.cache, Exchange(settings.exchange)
        self._last = InForce("", None)
        self._ahead: Iterator[tuple[Indices, StateModel] | None] | None = None
        self._begun: deque[str] = deque()
        """The digests of the fits that `_ahead` has yet to give."""

    def in_force(self, day: int, earlier: Sequence[Record]) -> InForce:
        """The model of this day's quarter, from the records before the quarter.

        Each record keeps its model's digest, so only a quarter's first day has to gather those years.
        """
        start = quarter_start(day)
        if earlier and earlier[-1].day >= start and self._recall(start, earlier[-1].arrays["model"].item()):
            return self._last
        known = [*map(DatedReturns.of, between(earlier, self._oldest(start), start - 1))]
        quarter = self._quarter(start, known)
        if not self._recall(start, quarter.digest):
            self._last = digest, model = self._fit(quarter, known)
            self._cache.put(_slot(start), digest, model.arrays() if model else {})
        return self._last

    def _recall(self, start: int, digest: str) -> bool:
        if digest != self._last.digest and (kept := self._cache.get(_slot(start), digest)) is not None:
            self._last = InForce(digest, QuarterModel.of(kept) if kept else None)
        return digest == self._last.digest

    def _oldest(self, start: int) -> int:
        years, epoch = self._settings.fit_years, self._settings.epoch
        return self._exchange.earlier(quarter_start(start, -4 * years), epoch - 1)

    def _quarter(self, start: int, known: Sequence[DatedReturns]) -> _Quarter:
        settings = self._settings
        days = self._exchange.days(first_return(known) or start, start - 1)
        returns = ReturnHistory.of(known, days, np.float32)
        job = Refit(
            returns.values, returns.symbols, selection(settings), clustering(settings), settings.min_epochs
        )
        return _Quarter(start, job, digest_of(*vars(job).values()))

    def _fit(self, quarter: _Quarter, known: list[DatedReturns]) -> InForce:
        if not quarter.job.may_fit:
            return InForce(quarter.digest, None)
        ahead, self._ahead = self._ahead, None  # If a fit fails, the next call starts afresh.
        if not ahead or self._begun[0] != quarter.digest:
            self._begun.clear()
            ahead = self._map(refit, self._jobs(self._quarters_from(quarter, known)))
        fitted = next(ahead)
        self._begun.popleft()
        self._ahead = ahead if self._begun else None
        model = fitted and QuarterModel(tuple(quarter.job.names[column] for column in fitted[0]), fitted[1])
        return InForce(quarter.digest, model)

    def _jobs(self, quarters: Iterator[_Quarter]) -> Iterator[Refit]:
        for quarter in quarters:
            self._begun.append(quarter.digest)
            yield quarter.job

    def _quarters_from(self, first: _Quarter, known: list[DatedReturns]) -> Iterator[_Quarter]:
        """This one, and each later one that has a day to measure and no model yet."""
        yield first
        later = self._archive.worklist.waiting(quarter_start(first.start, 1))
        starts = sorted({quarter_start(day) for day, _ in later})
        for since, start in pairwise([first.start, *starts]):
            days = self._archive.facts.days(self._exchange.earlier(since), start - 1)
            read = returns_from_facts(self._archive.facts, self._settings, days)
            known += (one for one, _ in read if one.day >= since)
            del known[: bisect_left(known, self._oldest(start), key=attrgetter("day"))]
            quarter = self._quarter(start, known)
            if quarter.job.may_fit and self._cache.get(_slot(start), quarter.digest) is None:
                yield quarter


def _slot(start: int) -> str:
    return f"model/{to_date(start)}"
