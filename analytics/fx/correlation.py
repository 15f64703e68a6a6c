"""Daily realized correlation matrices, and the pairs and days that a set of them has in common."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Floats
from analytics.fx.calendar import BAR_MINUTES
from analytics.fx.model import LEAST_PAIRS
from analytics.fx.observables import observables
from analytics.fx.returns import BarReturns
from analytics.fx.rules import Rules

_REMEMBERED_SUBSETS = 8


@dataclass(frozen=True)
class DailyMatrix:
    """The pairs that count on a day, their correlations with a zero diagonal, and their volatilities."""

    day: int
    pairs: tuple[str, ...]
    matrix: Floats
    volatility: Floats

    @property
    def mean_correlation(self) -> float:
        return float(self.matrix.sum()) / (len(self.pairs) * (len(self.pairs) - 1))

    @cached_property
    def place(self) -> dict[str, int]:
        return {pair: row for row, pair in enumerate(self.pairs)}

    @cached_property
    def volatilities(self) -> dict[str, float]:
        return dict(zip(self.pairs, self.volatility.tolist(), strict=True))

    def on(self, pairs: tuple[str, ...]) -> Floats:
        """The matrix of some of the day's pairs."""
        if pairs == self.pairs:
            return self.matrix
        rows = [self.place[pair] for pair in pairs]
        return self.matrix.take(rows, axis=0).take(rows, axis=1)

    @cached_property
    def known_observables(self) -> dict[tuple[str, ...], Floats]:
        """Of the sets of pairs that were last asked for. A day serves in 250 baselines, so they are kept."""
        return {}


def realized_correlation(returns: Floats) -> tuple[Floats, Floats]:
    """M_ij = Σ r_i r_j / (RV_i RV_j) with a zero diagonal, and RV_i = √Σ r_i² (Barnes et al., equation 4.5).

    `returns` is (bars, n), and no column is all zero.

    >>> matrix, volatility = realized_correlation(np.array([[3.0, 4.0], [4.0, 3.0]]))
    >>> matrix.tolist(), volatility.tolist()
    ([[0.0, 0.96], [0.96, 0.0]], [5.0, 5.0])
    """
    series = np.ascontiguousarray(returns.T)
    # Dot products, unlike a threaded matrix product, give the same bits on any number of cores.
    products = np.vecdot(series[:, None], series)
    volatility = np.sqrt(products.diagonal())
    matrix = products / np.outer(volatility, volatility)
    np.fill_diagonal(matrix, 0.0)
    return matrix, volatility


def daily_matrix(day: int, returns: BarReturns, rules: Rules) -> DailyMatrix | None:
    """The matrix of the pairs that were quoted enough and moved in 288 bars, if there are four."""
    step = rules.bar_minutes // BAR_MINUTES
    shape = (len(returns.values) // step, step, len(returns.pairs))
    values, quoted = returns.values.reshape(shape).sum(axis=1), returns.quoted.reshape(shape).any(axis=1)
    counts = (quoted.mean(axis=0) >= rules.min_coverage) & values.any(axis=0)
    if counts.sum() < LEAST_PAIRS:
        return None
    return DailyMatrix(day, tuple(compress(returns.pairs, counts)), *realized_correlation(values[:, counts]))


@dataclass(frozen=True)
class DailyMatrices:
    """Days on which the same pairs all count."""

    pairs: tuple[str, ...]
    days: tuple[DailyMatrix, ...]

    @property
    def dates(self) -> NDArray[np.datetime64]:
        return np.array([day.day for day in self.days], "datetime64[D]")

    def matrices(self) -> Floats:
        """(days, pairs, pairs)"""
        return np.array([day.on(self.pairs) for day in self.days])

    def observables(self) -> Floats:
        """(days, 35)"""
        new = tuple(day for day in self.days if self.pairs not in day.known_observables)
        computed = iter(observables(DailyMatrices(self.pairs, new).matrices()) if new else ())
        rows = []
        for known in (day.known_observables for day in self.days):
            rows.append(known.pop(self.pairs) if self.pairs in known else next(computed))
            known[self.pairs] = rows[-1]
            if len(known) > _REMEMBERED_SUBSETS:
                del known[next(iter(known))]
        return np.array(rows)


def panel(
    days: Sequence[DailyMatrix], min_presence: float, among: Collection[str] | None = None
) -> DailyMatrices:
    """The pairs, of those `among` if given, that count on enough of the days; and their complete days."""
    line_ups = Counter(day.pairs for day in days)
    presence = {
        pair: sum(count for line_up, count in line_ups.items() if pair in line_up)
        for pair in (set(chain(*line_ups)) if among is None else among)
    }
    pairs = {pair for pair, count in presence.items() if count and count / len(days) >= min_presence}
    complete = {line_up for line_up in line_ups if pairs.issubset(line_up)}
    return DailyMatrices(tuple(sorted(pairs)), tuple(day for day in days if day.pairs in complete))
