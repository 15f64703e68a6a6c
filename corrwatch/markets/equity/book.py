"""The return of a basket of stocks, and the risk of one with weights, from the epoch's sample covariance."""

from collections.abc import Callable, Sequence
from math import sqrt

import numpy as np

from analytics.arrays import Array, Floats
from analytics.portfolio import moments
from corrwatch.markets.book import Moments, with_book, with_values
from corrwatch.markets.equity.closes import Symbols, align
from corrwatch.markets.equity.models import QuarterModel
from corrwatch.markets.equity.returns import DatedReturns, ReturnHistory, between
from corrwatch.markets.equity.schedule import Exchange
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.records import Record

_USUAL_SESSIONS = 250


class BasketRisk:
    def __init__(self, settings: EquitySettings) -> None:
        self._settings, self._positions, self._exchange = (
            settings,
            settings.book(),
            Exchange(settings.exchange),
        )

    def added(
        self, record: Record, earlier: Sequence[Record], model: Callable[[], QuarterModel | None]
    ) -> Record:
        """A closed record that has a reading, with the basket's day. Without weights, they are equal."""
        moves = np.expm1(record.arrays["returns"])
        if not record.reading.values or np.isnan(moves).all():
            return record
        if self._positions:
            record = self._with_book(record, earlier, model())
            gained = float(np.nansum(moves * [self._positions.get(name, 0) for name in record.names]))
        else:
            gained = float(np.nanmean(moves))
        year = sqrt(self._settings.days_a_year)
        return with_values(record, {"basket_return": gained, "basket_volatility": year * abs(gained)})

    def _with_book(self, record: Record, earlier: Sequence[Record], model: QuarterModel | None) -> Record:
        q = self._settings.epoch
        first = self._exchange.earlier(record.day, max(_USUAL_SESSIONS, q))
        known = [*map(DatedReturns.of, [*between(earlier, first, record.day), record])]
        history = ReturnHistory.of(known, self._exchange.days(first, record.day))
        held = np.isin(history.symbols, list(self._positions))
        held &= np.isnan(history.values[-q:]).sum(axis=0) <= self._settings.max_missing
        priced = tuple(np.compress(held, history.symbols).tolist())
        returns = history.values[:, held]
        before = returns[-_USUAL_SESSIONS - 1 : -1]
        has_usual = priced and known[0].day <= first
        return with_book(
            *(record, self._positions, priced, Moments(*moments(returns[-q:]))),
            _usual(before) if has_usual else None,
            _top_state(model, priced) if model and priced else None,
            self._settings.days_a_year,
        )


def _usual(returns: Array) -> Moments:
    """A stock that was listed meanwhile has its SD from the sessions that it has."""
    sds, correlations = moments(returns)
    present = np.maximum(np.isfinite(returns).mean(axis=0), 1 / len(returns))
    return Moments(sds / np.sqrt(present), correlations)


def _top_state(model: QuarterModel, symbols: Symbols) -> Floats:
    """A stock that is too new for the model gets the state's mean correlation with every other."""
    top = model.states.matrix(len(model.states.centres)).astype(np.float64)
    among = align(align(top, model.symbols, symbols).T, model.symbols, symbols)
    correlations: Floats = np.where(np.isnan(among), model.states.mean_correlations[-1], among)
    np.fill_diagonal(correlations, 1)
    return correlations
