"""Holes in a feed: which pairs lack too many bars for their correlations to be judged."""

import numpy as np

from analytics.arrays import Flags
from analytics.fx.calendar import BARS_PER_DAY
from analytics.fx.model import LEAST_PAIRS
from analytics.fx.returns import STALLED_BARS, BarReturns, latest

HOLE = 0.1
"""The share of the open bars that a pair may lack."""

LOOKBACK = BARS_PER_DAY + int(HOLE * BARS_PER_DAY) + 2
"""The open bars before midnight that a day's windows need: their own, and a gap that leads into them."""


def lacking(returns: BarReturns, width: int, step: int = 1) -> Flags:
    """For each run of `width` bars but the first, the pairs that lack over a tenth of them.

    A bar is lacking if it has no quote, with `step` bars taken as one, or if the price has stalled. A gap
    counts in full for as long as the return across it is in the run, since that one return holds all of it.

    >>> quoted = np.array([[1, 1, 0, 0] + [1] * 11], bool).T
    >>> lacking(BarReturns(("A",), 0.01 * quoted, quoted), 10).ravel().tolist()
    [True, True, True, True, False]
    """
    quoted = returns.quoted_within(step)
    moved = returns.values != 0
    last_move, empty = latest(moved), np.cumsum(~quoted, axis=0)
    still = np.arange(len(moved))[:, None] - last_move
    gap = np.where(still >= STALLED_BARS, still, empty - np.take_along_axis(empty, last_move, axis=0))
    ended = np.cumsum(np.roll(gap, 1, axis=0) * moved, axis=0)
    return np.asarray(ended[width:] - ended[:-width] + gap[width:] > HOLE * width)


def is_holed(counts: Flags, lacks: Flags) -> Flags:
    """Whether half the pairs that count, along the last axis, lack bars; or too few are left that do not."""
    whole = (counts & ~lacks).sum(axis=-1)
    return np.asarray((2 * whole <= counts.sum(axis=-1)) | (whole < LEAST_PAIRS))
