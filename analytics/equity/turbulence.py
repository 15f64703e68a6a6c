"""A session's turbulence: its returns against the second moments of the sessions before it."""

from dataclasses import dataclass

import numpy as np

from analytics.arrays import Floats
from analytics.equity.epochs import FLAT
from analytics.equity.states import MIN_SYMBOLS
from analytics.turbulence import Components

LEAST_PRESENCE = 0.9


@dataclass(frozen=True)
class SessionTurbulence:
    score: float
    """d, which is under 1 on most days."""
    first_share: float
    """The share of d² in the first component, where everything moves together. The rest is rotation."""
    parts: Floats
    """(N,): each symbol's part of d²; NaN for one that is left out."""


def turbulence(baseline: Floats, today: Floats) -> SessionTurbulence | None:
    """The distance of `analytics.turbulence` of the returns `today` (N,) from `baseline` (sessions, N).

    It covers the symbols that have a return today and in 90% of the baseline, and are not flat there. A
    missing return is 0, and z is a return over its root mean square in the baseline. It is None with under
    three such symbols, or if most that the baseline knows have no return, as after a session of few closes.

    Three stocks that always moved together by 1% now do so by 4%, and a fourth has no return:

    >>> found = turbulence(0.01 * np.array([[1, 1, 1, 1], [-1, -1, -1, 1]]), np.array([0.04] * 3 + [np.nan]))
    >>> round(found.score, 6), found.first_share, found.parts.round(2)
    (4.0, 1.0, array([5.33, 5.33, 5.33,  nan]))
    """
    missing = np.isnan(baseline)
    filled = baseline.astype(np.float64, order="C")
    filled[missing] = 0
    scale = np.sqrt(np.einsum("ti,ti->i", filled, filled) / len(baseline))
    presence = 1 - missing.sum(axis=0, dtype=np.int32) / len(baseline)
    known = (presence >= LEAST_PRESENCE) & (scale > FLAT)
    counts = known & ~np.isnan(today)
    if counts.sum() < max(MIN_SYMBOLS, known.sum() / 2):
        return None
    # A column of zeros changes nothing, and is cheaper than a copy without it.
    inverse = np.divide(1, scale, out=np.zeros_like(scale), where=counts)
    filled *= inverse
    usual, z = Components.of_baseline(filled), np.where(counts, today * inverse, 0)
    parts = np.where(counts, usual.parts(z), np.nan)
    return SessionTurbulence(float(np.sqrt(usual.squared_distance(z))), float(usual.first_share(z)), parts)
