"""FX turbulence at each bar: the distance of `analytics.turbulence`, smoothed, and its currencies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from analytics.arrays import Flags, Floats, Indices
from analytics.fx.calendar import BARS_PER_DAY
from analytics.fx.lags import without_lags
from analytics.fx.regression import slopes
from analytics.fx.returns import BarReturns, patterns
from analytics.fx.rules import Rules
from analytics.fx.score import DRIVERS
from analytics.fx.volatility import LEAST_SD
from analytics.turbulence import Components

WILDEST_DAY = 2.0
"""A baseline day counts with at most this many times the median trace, so that one crisis hides no other."""


@dataclass(frozen=True)
class DailyMoments:
    """The mean over a counted day's bars of r rᵀ, for the pairs that count, in single precision."""

    pairs: tuple[str, ...]
    values: Floats

    @classmethod
    def of(cls, returns: BarReturns) -> Self:
        series = np.ascontiguousarray(returns.values.T)
        return cls(returns.pairs, (np.vecdot(series[:, None], series) / BARS_PER_DAY).astype(np.float32))


class WeightedMeans(NamedTuple):
    """The exponentially weighted means at the end of a bar, from which later bars go on."""

    end: int
    """In bars since 1970."""
    squared_distance: float
    first_component: float
    currencies: dict[str, float]
    """Each currency's squared return."""


@dataclass(frozen=True)
class Turbulence:
    """A day's turbulence at the end of each of its bars so far."""

    scores: Floats
    first_share: Floats
    """The share of the squared score in the first component. The rest is rotation."""
    leaders: Indices
    """(bars, 3): the currencies with the largest weighted mean squared return, largest first."""
    shares: Floats
    """(bars, 3): their shares of that of all currencies."""
    last: WeightedMeans

    @property
    def currencies(self) -> tuple[str, ...]:
        return tuple(self.last.currencies)

    def drivers(self, bar: int) -> dict[str, float]:
        """The leading currencies and their shares. One with under a ninth of the first's is not named."""
        ranked = zip(self.leaders[bar].tolist(), self.shares[bar].tolist(), strict=True)
        names, least = self.currencies, self.shares[bar, 0] / 9
        return {names[i]: share for i, share in ranked if share > least}


def turbulence(
    day: int, returns: BarReturns, earlier: Sequence[DailyMoments], last: WeightedMeans | None, rules: Rules
) -> Turbulence | None:
    """The root of the exponentially weighted mean of d²; None until a pair has a baseline.

    `returns` are per bar of open market, with only the stalls unquoted. `earlier` are the baseline's days.
    """
    presence = Counter(pair for moments in earlier for pair in moments.pairs)
    pairs = sorted(pair for pair, days in presence.items() if days >= rules.min_turbulence_days)
    if not pairs or not len(returns.values):
        return None
    scale, moments = _baseline(pairs, earlier)
    # One product for each bar gives it the same bits however many bars the day has so far.
    rows = np.ascontiguousarray(returns.on(pairs).values)[:, None]
    terms = _terms(rows / scale, ~returns.on(pairs).quoted, moments)
    currencies, moves = currency_returns(pairs, rows)

    start, decay = day * BARS_PER_DAY, 0.5 ** (1 / rules.half_life_bars)
    last = last or WeightedMeans(start, 0.0, 0.0, {})
    carried = [last.squared_distance, last.first_component, *(last.currencies.get(c, 0) for c in currencies)]
    squares = np.column_stack([terms.sum(axis=1), terms[:, 0], moves[:, 0] ** 2])
    means = _weighted_means(squares, np.array(carried) * decay ** (start - last.end), decay)

    total, first, by_currency = means[:, 0], means[:, 1], means[:, 2:]
    leaders = np.argsort(-by_currency, axis=1, kind="stable")[:, :DRIVERS]
    leading = np.take_along_axis(by_currency, leaders, axis=1)
    closing = dict(zip(currencies, by_currency[-1].tolist(), strict=True))
    return Turbulence(
        np.sqrt(total),
        _share(first, total),
        leaders,
        _share(leading, by_currency.sum(axis=1, keepdims=True)),
        WeightedMeans(start + len(means), float(total[-1]), float(first[-1]), closing),
    )


def currency_returns(pairs: Sequence[str], returns: Floats) -> tuple[tuple[str, ...], Floats]:
    """Each currency's return, fitted by least squares as base less quote, and less the median currency's.

    >>> currencies, moves = currency_returns(["EUR/JPY", "EUR/USD", "USD/JPY"], np.array([-2.0, 0.0, -2.0]))
    >>> dict(zip(currencies, np.abs(moves).round(6).tolist()))
    {'EUR': 0.0, 'JPY': 2.0, 'USD': 0.0}
    """
    currencies, inverse = _least_squares(tuple(pairs))
    fitted = returns @ inverse.T
    return currencies, fitted - np.median(fitted, axis=-1, keepdims=True)


@lru_cache(maxsize=64)
def _least_squares(pairs: tuple[str, ...]) -> tuple[tuple[str, ...], Floats]:
    legs = [pair.partition("/")[::2] for pair in pairs]
    currencies = tuple(sorted({currency for both in legs for currency in both}))
    design = np.array([[(c == base) - (c == quote) for c in currencies] for base, quote in legs])
    return currencies, np.linalg.pinv(design)


def _terms(z: Floats, stalled: Flags, moments: Floats) -> Floats:
    """Each component's term of each bar's d², for z of shape (bars, 1, pairs).

    A pair that stays behind when the others move would look like a rotation. So one that lags or has stalled
    gets the return that theirs lead one to expect, wherever that is the calmer reading of the bar.
    """
    components = Components.of_moments(moments)
    in_step = without_lags(z[:, 0], moments)[:, None]
    terms = _calmer(components.terms(z)[:, 0], components.terms(in_step)[:, 0])
    for lacks, rows in patterns(stalled & z.any(axis=2)):
        expected = z[rows]
        expected[..., lacks] = expected[..., ~lacks] @ slopes(moments, lacks)
        terms[rows] = _calmer(terms[rows], components.terms(expected)[:, 0])
    return terms


def _calmer(terms: Floats, others: Floats) -> Floats:
    """For each bar, the terms with the smaller d²."""
    return np.where((others.sum(axis=1) < terms.sum(axis=1))[:, None], others, terms)


def _baseline(pairs: Sequence[str], days: Sequence[DailyMoments]) -> tuple[Floats, Floats]:
    """Each pair's scale, and S. An entry of S rests on the days on which both its pairs count."""
    place = {pair: row for row, pair in enumerate(pairs)}
    runs = []
    for line_up, run in groupby(days, key=lambda day: day.pairs):
        if own := [row for row, pair in enumerate(line_up) if pair in place]:
            values = np.array([day.values for day in run], float)
            rows = np.array([place[line_up[row]] for row in own])
            runs.append((rows, values if len(own) == len(line_up) else values[:, own][:, :, own]))

    def diagonals(rows: Indices, values: Floats) -> Floats:
        squares = np.full((len(values), len(pairs)), np.nan)
        squares[:, rows] = values.diagonal(axis1=1, axis2=2)
        return squares

    squares = np.vstack([diagonals(*run) for run in runs])
    scale = np.maximum(np.sqrt(np.nanmedian(squares, axis=0)), LEAST_SD)
    # The trace for each pair, so that days with fewer pairs compare.
    traces = np.nanmean(squares / scale**2, axis=1)
    weights = np.minimum(WILDEST_DAY * np.median(traces) / traces, 1)

    total, count = np.zeros((2, len(pairs), len(pairs)))
    for rows, values in runs:
        own_weights, weights = np.split(weights, [len(values)])
        total[np.ix_(rows, rows)] += np.einsum("d,dij->ij", own_weights, values)
        count[np.ix_(rows, rows)] += len(values)
    return scale, total / np.maximum(count, 1) / np.outer(scale, scale)


def _weighted_means(values: Floats, before: Floats, decay: float) -> Floats:
    """m_t = decay · m_(t−1) + (1 − decay) · x_t, down each column."""
    means = (1 - decay) * values
    for row in means:
        row += decay * before
        before = row
    return means


def _share(part: Floats, whole: Floats) -> Floats:
    # Single precision halves what each day keeps, and a share is only ever shown.
    return (part / np.maximum(whole, np.finfo(float).tiny)).astype(np.float32)
