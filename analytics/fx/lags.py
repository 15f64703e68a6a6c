"""Lags: a pair that stands still during a large move, however briefly, and then catches up.

Both would look like a rotation. A pegged or quiet pair has no lag, since little is expected of it.
"""

import numpy as np

from analytics.arrays import Floats
from analytics.fx.returns import latest

LARGE_LAG = 3.0
"""A pair lags if the others lead one to expect a move of so many usual SDs, and it makes none."""

RIDGE = 1e-3
"""Keeps the second moments invertible where cross rates fix one another."""


def without_lags(z: Floats, moments: Floats) -> Floats:
    """The standardised returns, (bars, pairs), had no pair lagged. `moments` are their usual second moments.

    A pair gets the move that it missed. Its next return loses what only makes up for that, unless most of
    that return is its own, as a lone jump's is. A lag is not carried past midnight.

    >>> z = np.array([[1.0, 1], [0, 8], [10, 1], [0, 1], [0, 4], [30, 1]])
    >>> without_lags(z, np.ones((2, 2)))[:, 0].round().tolist()
    [1.0, 8.0, 2.0, 0.0, 4.0, 30.0]
    """
    precision = np.linalg.inv(moments + RIDGE * np.eye(len(moments)))
    # What the other pairs do not explain. One product for each bar gives the same bits in an open day.
    surprise = (z[:, None] @ (precision / precision.diagonal()))[:, 0]
    missed = np.where(z == 0, -surprise, 0)

    total = np.vstack([np.zeros(len(moments)), missed.cumsum(axis=0)])
    since_move = total - np.take_along_axis(total, latest(np.pad(z != 0, ((1, 0), (0, 0)))), axis=0)
    owed = _large(since_move[:-1]) * (z != 0)
    made_up = surprise.clip(np.minimum(owed, 0), np.maximum(owed, 0))
    return z + _large(missed) - np.where(2 * np.abs(made_up) > np.abs(surprise), made_up, 0)


def _large(lags: Floats) -> Floats:
    return np.where(np.abs(lags) > LARGE_LAG, lags, 0)
