"""Returns that are large enough to decide a window's correlations, and that a fault of the feed can explain.

One kind is a bad print too small to be held back: a pair alone jumps, and is back within two bars. The other
is a gap or a frozen price during a large move, which puts the returns of several bars into the wrong one.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from analytics.arrays import Flags, Floats, Indices
from analytics.fx.calendar import BARS_PER_DAY
from analytics.fx.cleaning import MOST_HELD, is_taken_back
from analytics.fx.returns import BarReturns

LARGE_SHARE = 0.1
"""A move is large if it makes this share of its pair's squared returns."""


class _Doubt(NamedTuple):
    pair: int
    rows: range
    windows: Flags


def doubtful_bars(returns: BarReturns, ends: Indices) -> dict[int, Flags]:
    """For each of the `ends` whose 288 bars have such returns, where they are: (288, pairs).

    A jump is in doubt from the start, since the next two quoted bars may take it back.

    >>> values = np.resize([[1.0, 1], [-1, -1]], (292, 2))
    >>> values[288:290, 0] = 9, -9
    >>> doubts = doubtful_bars(BarReturns(("A", "B"), values, values != 0), np.array([288, 289, 292]))
    >>> {end: np.argwhere(bars).tolist() for end, bars in doubts.items()}
    {289: [[287, 0]], 292: [[284, 0], [285, 0]]}
    """
    squares, starts = returns.values**2, ends - BARS_PER_DAY
    running = np.vstack([np.zeros(len(returns.pairs)), squares.cumsum(axis=0)])
    sums = np.maximum(running[ends] - running[starts], np.finfo(float).eps)
    found: dict[int, Flags] = {}
    for row in np.flatnonzero((squares > LARGE_SHARE * sums.min(axis=0)).any(axis=1)).tolist():
        shares = squares[row] / sums
        for pair, rows, windows in chain(
            _prints(returns, row, shares, ends), _gaps(returns, row, shares, ends)
        ):
            for end in ends[windows & (starts < rows.stop) & (row < ends)].tolist():
                bars = found.setdefault(end, np.zeros((BARS_PER_DAY, len(returns.pairs)), bool))
                start = end - BARS_PER_DAY
                bars[max(rows.start - start, 0) : rows.stop - start, pair] = True
    return found


def _prints(returns: BarReturns, row: int, shares: Floats, ends: Indices) -> Iterator[_Doubt]:
    """The possible bad prints in a row, whose `shares` of each window's squares are (windows, pairs)."""
    values, signs = returns.values, np.sign(returns.values[:BARS_PER_DAY])
    for pair in np.flatnonzero((shares > LARGE_SHARE).any(axis=0)).tolist():
        # Another pair shares the jump if it goes the way that it usually would, and half as far.
        along = (signs[:, pair] @ signs) * values[row] * values[row, pair] > 0
        along[pair] = False
        share = shares[:, pair]
        alone = (share > LARGE_SHARE) & (shares[:, along] <= share[:, None] / 4).all(axis=1)
        last, taken_back = _outcome(returns, row, pair)
        yield _Doubt(pair, range(row, last + 1), alone & (taken_back or ends <= last))


def _outcome(returns: BarReturns, row: int, pair: int) -> tuple[int, bool]:
    """The row that settles a jump, and whether it takes it back. The way back may itself have been held."""
    rows = slice(row, row + 2 * MOST_HELD + 1)
    left = returns.values[rows, pair].cumsum()
    for quotes, bars in enumerate(np.flatnonzero(returns.quoted[rows, pair]).tolist()):
        if (taken_back := is_taken_back(left[0], left[bars])) or quotes == MOST_HELD:
            return row + bars, bool(taken_back)
    return rows.stop - 1, False


def _gaps(returns: BarReturns, row: int, shares: Floats, ends: Indices) -> Iterator[_Doubt]:
    """The runs of empty or repeated prices that a row is in or ends, each with the bar that ends it.

    A short one is in doubt only if it missed the row's move, and until it ends in the pair's own jump.
    """
    large = (shares > LARGE_SHARE).any(axis=1) & (ends <= row + BARS_PER_DAY)
    moved, frozen_after = returns.values != 0, returns.first(BARS_PER_DAY).frozen_after()
    for pair in np.flatnonzero(~moved[max(row - 1, 0) : row + 1].all(axis=0)).tolist():
        moves = np.flatnonzero(moved[:, pair])
        first = int(moves[moves < row].max(initial=-1)) + 1
        last = int(moves[moves >= row].min(initial=len(moved)))
        rows = range(first, last + 1)
        if _is_long(returns.quoted[first:last, pair], frozen_after[returns.pairs[pair]]):
            yield _Doubt(pair, rows, large)
        elif row < last:
            yield _Doubt(pair, rows, large & (ends <= last) if _outruns(returns, pair, rows) else large)


def _is_long(quoted: Flags, frozen_after: int) -> bool:
    """Whether a gap has more empty bars than a held jump leaves, or more repeats than chance does."""
    return bool((~quoted).sum() > MOST_HELD or quoted.sum() >= frozen_after)


def _outruns(returns: BarReturns, pair: int, rows: range) -> bool:
    """Whether a pair went twice as far in these rows as any other, which is a jump and no catching up."""
    moves = np.abs(returns.values[rows.start : rows.stop].sum(axis=0))
    return bool(moves[pair] > 2 * np.delete(moves, pair).max())
