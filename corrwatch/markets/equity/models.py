"""Each quarter's model of the states: fitted in the pool, and cached by a digest of all that went into it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from analytics.digest import digest_of
from analytics.equity.refit import Refit, refit
from analytics.equity.states import StateModel
from corrwatch.archive.blobs import Arrays
from corrwatch.archive.cache import Cache
from corrwatch.clock import to_date
from corrwatch.markets.equity.closes import Symbols
from corrwatch.markets.equity.method import clustering, selection
from corrwatch.markets.equity.returns import DatedReturns, ReturnHistory, between, first_return
from corrwatch.markets.equity.schedule import Exchange, quarter_start
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.markets.stored import Map, from_arrays, to_arrays
from corrwatch.records import Record


@dataclass(frozen=True)
class QuarterModel:
    symbols: Symbols
    states: StateModel

    def arrays(self) -> Arrays:
        return to_arrays(symbols=self.symbols, **vars(self.states))

    @classmethod
    def of(cls, arrays: Arrays) -> Self:
        parts = from_arrays(arrays)
        return cls(tuple(parts.pop("symbols").tolist()), StateModel(**parts))


class InForce(NamedTuple):
    digest: str
    model: QuarterModel | None
    """None if the history before this quarter does not bear one."""


class Models:
    def __init__(self, settings: EquitySettings, cache: Cache, pool_map: Map) -> None:
        self._settings, self._cache, self._map = settings, cache, pool_map
        self._exchange = Exchange(settings.exchange)
        self._last = InForce("", None)

    def in_force(self, day: int, earlier: Sequence[Record]) -> InForce:
        """The model of this day's quarter, from the records before the quarter.

        Each record keeps its model's digest, so only a quarter's first day has to gather those years.
        """
        quarter = quarter_start(day)
        if earlier and earlier[-1].day >= quarter:
            digest = earlier[-1].arrays["model"].item()
            if self._recall(quarter, digest):
                return self._last
        job = self._job(quarter, earlier)
        digest = digest_of(*vars(job).values())
        if not self._recall(quarter, digest):
            model = self._fit(job)
            self._cache.put(_slot(quarter), digest, model.arrays() if model else {})
            self._last = InForce(digest, model)
        return self._last

    def _recall(self, quarter: int, digest: str) -> bool:
        if digest != self._last.digest and (kept := self._cache.get(_slot(quarter), digest)) is not None:
            self._last = InForce(digest, QuarterModel.of(kept) if kept else None)
        return digest == self._last.digest

    def _job(self, quarter: int, earlier: Sequence[Record]) -> Refit:
        settings = self._settings
        oldest = self._exchange.earlier(quarter_start(quarter, -4 * settings.fit_years), settings.epoch - 1)
        known = [*map(DatedReturns.of, between(earlier, oldest, quarter - 1))]
        days = self._exchange.days(first_return(known) or quarter, quarter - 1)
        returns = ReturnHistory.of(known, days, np.float32)
        return Refit(
            returns.values, returns.symbols, selection(settings), clustering(settings), settings.min_epochs
        )

    def _fit(self, job: Refit) -> QuarterModel | None:
        if len(job.returns) < job.min_epochs:  # Not worth starting a process for.
            return None
        [fitted] = self._map(refit, [job])
        return fitted and QuarterModel(tuple(job.names[column] for column in fitted[0]), fitted[1])


def _slot(quarter: int) -> str:
    return f"model/{to_date(quarter)}"
