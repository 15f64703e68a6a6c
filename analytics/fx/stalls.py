"""Stalls: a pair that stands still while the others move, and its correlations had it not.

Such a pair seems to lose its correlations, and a score without it is not one that the threshold was made for.
So the bars that it missed are estimated from the pairs that went on.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from analytics.arrays import Flags, Floats, Indices
from analytics.fx.calendar import BARS_PER_DAY
from analytics.fx.regression import can_estimate, estimated_products
from analytics.fx.returns import STALLED_BARS, BarReturns, latest


class Correlations(NamedTuple):
    matrices: Floats
    """(windows, pairs, pairs): correlations, with a zero diagonal."""
    estimated: Flags
    """(windows, pairs): the pairs whose stalls were estimated."""
    explained: Floats
    """(windows,): the R² of the roughest estimate, or 1 if there is none."""


def has_stalled(returns: BarReturns) -> Flags:
    """Where a pair has not moved for an hour of the bars in which half the pairs did."""
    moved = returns.values != 0
    busy = np.cumsum(2 * moved.sum(axis=1) >= len(returns.pairs))
    return np.asarray(busy[:, None] - busy[latest(moved)] >= STALLED_BARS)


def correlations(
    returns: BarReturns,
    step: int,
    habitual: Collection[str],
    ends: Indices,
    doubtful: Mapping[int, Flags] | None = None,
    *,
    drops_stalls: bool,
) -> Correlations:
    """Those of the 288 bars before each of the `ends`, with `step` bars taken as one.

    The stalls of the `habitual` pairs are left as they are, since the baseline has them too. The bars that
    are `doubtful` in each window are estimated as a stall's are.
    """
    values = np.ascontiguousarray(returns.summed_over(step))
    slices = [values[end - BARS_PER_DAY + step - 1 : end : step] for end in ends.tolist()]
    products = np.array([window.T @ window for window in slices])
    estimated, explained = np.zeros(products.shape[:2], bool), np.ones(len(ends))

    known_from = _stalls_known_from(returns, habitual)
    if doubtful or (known_from < ends.max()).any():
        windows = np.array(slices)
        missed = known_from[ends[:, None] + np.arange(-BARS_PER_DAY, 0)] < ends[:, None, None]
        if drops_stalls:
            missed |= missed.any(axis=2, keepdims=True)
        if doubtful:
            missed |= np.array([doubtful[end] for end in ends.tolist()])
        missed = np.asarray(missed.reshape(*windows.shape[:2], step, -1).any(axis=2))
        able = can_estimate(windows, missed)
        estimate = estimated_products(windows[able], missed[able])
        products[able], explained[able] = estimate.products, estimate.explained.min(axis=1)
        estimated[able] = missed[able].any(axis=1)

    inverse = 1 / np.sqrt(products.diagonal(axis1=1, axis2=2))
    products *= inverse[:, :, None] * inverse[:, None, :]
    diagonal = np.arange(len(returns.pairs))
    products[:, diagonal, diagonal] = 0
    return Correlations(products, estimated, explained)


def _stalls_known_from(returns: BarReturns, habitual: Collection[str]) -> Indices:
    """For each bar of a stall, from its first on, the bar at which it had lasted an hour; else the end."""
    stalled = has_stalled(returns) & [pair not in habitual for pair in returns.pairs]
    # A stall's bars share their number with the bar that ends it, whose return holds all of them.
    moved = returns.values != 0
    runs = np.cumsum(moved, axis=0) - moved
    of_runs = np.full(stalled.shape, len(stalled))
    bars, pairs = np.nonzero(stalled)
    np.minimum.at(of_runs, (runs[stalled], pairs), bars)
    return np.take_along_axis(of_runs, runs, axis=0)
