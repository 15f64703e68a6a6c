"""Stalls: a pair that stands still while the others move, and its correlations had it not.

Such a pair seems to lose its correlations, and a score without it is not one that the threshold was made for.
So the bars that it missed are estimated from the pairs that went on.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from analytics.arrays import Flags, Floats, Indices
from analytics.fx.calendar import BARS_PER_DAY
from analytics.fx.regression import estimated_products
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
    stalled = has_stalled(returns) & [pair not in habitual for pair in returns.pairs]
    # A stall's bars share their number with the bar that ends it, whose return holds all of them.
    moved = returns.values != 0
    runs = np.cumsum(moved, axis=0) - moved

    products = np.empty((len(ends), len(returns.pairs), len(returns.pairs)))
    estimated, explained = np.zeros(products.shape[:2], bool), np.ones(len(ends))
    for i, end in enumerate(ends.tolist()):
        start = end - BARS_PER_DAY
        window, estimate = values[start + step - 1 : end : step], None
        if doubtful or stalled[start - 1 : end].any():
            bars = _bars_of_stalls(runs[:end], stalled[:end])[start:]
            if drops_stalls:
                bars |= bars.any(axis=1, keepdims=True)
            if doubtful:
                bars |= doubtful[end]
            missed = np.asarray(bars.reshape(len(window), step, -1).any(axis=1))
            if estimate := estimated_products(window, missed):
                estimated[i], explained[i] = missed.any(axis=0), estimate.explained.min()
        products[i] = estimate.products if estimate else window.T @ window

    inverse = 1 / np.sqrt(products.diagonal(axis1=1, axis2=2))
    products *= inverse[:, :, None] * inverse[:, None, :]
    diagonal = np.arange(len(returns.pairs))
    products[:, diagonal, diagonal] = 0
    return Correlations(products, estimated, explained)


def _bars_of_stalls(runs: Indices, stalled: Flags) -> Flags:
    """Each stall from its first bar, though it was known only an hour later."""
    is_stall = np.zeros(stalled.shape, bool)
    is_stall[runs[stalled], np.nonzero(stalled)[1]] = True
    return np.take_along_axis(is_stall, runs, axis=0)
