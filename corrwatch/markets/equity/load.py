"""The archive's returns and correlation matrices, for the report and for a notebook."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Array
from analytics.equity.epochs import correlations
from analytics.equity.panel import panel
from analytics.equity.states import MIN_SYMBOLS
from connectors.errors import InputError
from corrwatch.archive import WatchArchive
from corrwatch.markets.equity.closes import Symbols, note
from corrwatch.markets.equity.method import selection
from corrwatch.markets.equity.returns import DatedReturns, ReturnHistory, first_return, returns_from_facts
from corrwatch.markets.equity.schedule import Exchange
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.markets.stored import When, day_range, finished_days, opened_watch


@dataclass(frozen=True)
class Epochs:
    """n epochs of the N symbols that a model of this range would cover."""

    dates: NDArray[np.datetime64]
    """(n,): each epoch's last session."""
    symbols: Symbols
    factors: Array
    """(n, N, q): an epoch's correlation matrix is F Fᵀ."""
    returns: Array
    """(sessions, N): the log returns behind them, NaN where missing."""

    def matrix(self, day: date | str) -> Array:
        """The (N, N) correlations of the epoch that ends on this day; NaN for a symbol that is left out."""
        if not (found := self.dates == np.datetime64(day)).any():
            raise KeyError(f"no epoch ends on {day}")
        return correlations(self.factors[found.argmax()])

    def at_least(self, count: int) -> Self:
        """These epochs, or an error that says why they are too few."""
        if len(self.dates) < count:
            raise InputError(
                f"The range has {len(self.dates)} epochs of {self.factors.shape[-1]} returns, and needs "
                f"{count}. An epoch needs {MIN_SYMBOLS} symbols that move and are present in nearly all of "
                "the range (`coverage`): load more history or choose other dates."
            )
        return self


def load(
    data_dir: Path | str,
    start: When = None,
    end: When = None,
    *,
    watch: str | None = None,
    **settings: object,
) -> Epochs:
    """The epochs that end from `start` to `end`.

    A `watch` brings its market, basket and settings, and other keywords are equity settings, such as
    `epoch=40`. It works while the service runs.
    """
    with opened_watch(data_dir, "equity", EquitySettings, watch, settings) as (archive, equity):
        returns, _ = read_returns(archive, equity, start, end, lead=equity.epoch - 1)
    return epochs(returns, equity, start).at_least(1)


def read_returns(
    archive: WatchArchive, settings: EquitySettings, start: When, end: When, lead: int
) -> tuple[ReturnHistory, list[tuple[int, str]]]:
    """Every symbol's returns from `lead` sessions before `start`, and each day's notes on doubtful moves.

    They come from the facts, so that other settings than the monitor's take effect.
    """
    exchange = Exchange(settings.exchange)
    first, last = day_range(start, end)
    first = exchange.earlier(first, lead)
    known: list[DatedReturns] = []
    notes = []
    days_read = finished_days(archive, exchange.earlier(first), last)
    for one, doubts in returns_from_facts(archive.facts, settings, days_read):
        known.append(one)
        notes += [(one.day, note(one.symbols[doubt.symbol], doubt)) for doubt in doubts if one.day >= first]
    begun = first_return(known)
    days = np.empty(0, np.int32) if begun is None else exchange.days(max(first, begun), known[-1].day)
    return ReturnHistory.of(known, days), notes


def epochs(returns: ReturnHistory, settings: EquitySettings, start: When = None) -> Epochs:
    first = max(int(returns.days.searchsorted(day_range(start, None)[0])) - settings.epoch + 1, 0)
    values, dates = returns.values[first:], returns.dates[first:]
    chosen = panel(values, returns.symbols, selection(settings))
    symbols = tuple(returns.symbols[column] for column in chosen.columns)
    return Epochs(dates[chosen.ends], symbols, chosen.factors.stacked(), values[:, chosen.columns])
