"""The size of moves, to which correlation is blind."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analytics.arrays import Floats
from analytics.fx.calendar import BARS_PER_DAY
from analytics.fx.returns import BarReturns

LEAST_SD = 1e-4
"""A bar's return is taken to vary at least this much, so that one tick of a pegged pair is no jump."""


def usual(pairs: Iterable[str], earlier: Sequence[Mapping[str, float]], days: int) -> dict[str, float]:
    """Each pair's median over the last `days` that have a value for it, if there are that many.

    >>> usual("AB", [{"A": 9.0}, {"A": 1.0, "B": 1.0}, {}, {"A": 2.0}], 2)
    {'A': 1.5}
    """
    recent = {}
    for pair in pairs:
        if len(values := list(islice((day[pair] for day in reversed(earlier) if pair in day), days))) == days:
            recent[pair] = values
    medians = np.median(np.reshape(list(recent.values()), (len(recent), days)), axis=1)
    return dict(zip(recent, medians.tolist(), strict=True))


def shock_ratios(returns: BarReturns, usual_volatility: Mapping[str, float], bars: int) -> Floats:
    """For each run of `bars` returns, the largest ratio over the pairs of √(288/bars · Σ r²) to the usual RV.

    It is empty while no pair has a usual volatility.

    >>> returns = BarReturns(("A",), np.array([[0.0], [3.0], [4.0], [0.0]]), np.ones((4, 1), bool))
    >>> shock_ratios(returns, {"A": 12.0}, 2).tolist()
    [3.0, 5.0, 4.0]
    """
    if not usual_volatility or len(returns.values) < bars:
        return np.empty(0)
    squares = np.ascontiguousarray(returns.on(list(usual_volatility)).values.T) ** 2
    volatility = np.sqrt(sliding_window_view(squares, bars, axis=1).sum(axis=2).T * (BARS_PER_DAY / bars))
    ratios: Floats = (volatility / list(usual_volatility.values())).max(axis=1)
    return ratios
