"""A book's volatility, and where it comes from (Markowitz, *Portfolio selection*, 1952).

With weights w, SDs σ and correlations C, the variance is wᵀΣw, where Σ = σσᵀ ∘ C.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from analytics.arrays import Array, Floats


class Risk(NamedTuple):
    volatility: float
    """√(wᵀΣw), for one period."""
    diversification_ratio: float
    """Σ|w|σ / √(wᵀΣw) (Choueifaty and Coignard, 2008): 1 if the positions all move as one."""
    contributions: Floats
    """Each position's share of the variance, w_i (Σw)_i / wᵀΣw. A hedge's is negative."""


def volatility(weights: Floats, sds: Floats, correlations: Array) -> float:
    """√(wᵀΣw), from (n,) weights and SDs and (n, n) correlations.

    >>> volatility(np.array([1.0, 1.0]), np.array([3.0, 4.0]), np.eye(2))
    5.0
    """
    exposures = weights * sds
    return sqrt(max(float(exposures @ correlations @ exposures), 0))


def risk(weights: Floats, sds: Floats, correlations: Array) -> Risk | None:
    """None for a book that does not move.

    >>> risk(np.array([1.0, 1.0]), np.array([3.0, 4.0]), np.eye(2))
    Risk(volatility=5.0, diversification_ratio=1.4, contributions=array([0.36, 0.64]))
    """
    if not (total := volatility(weights, sds, correlations)):
        return None
    exposures = weights * sds
    return Risk(
        total, float(np.abs(exposures).sum()) / total, exposures * (correlations @ exposures) / total**2
    )


def moments(returns: Array) -> tuple[Floats, Floats]:
    """The sample SDs and correlations of (periods, n) returns. A missing return is 0.

    A column that does not move is correlated with no other.
    """
    covariance = np.atleast_2d(np.cov(np.nan_to_num(returns), rowvar=False))
    sds = np.sqrt(covariance.diagonal())
    correlations = np.divide(covariance, scale := np.outer(sds, sds), out=np.eye(len(sds)), where=scale > 0)
    return sds, correlations
