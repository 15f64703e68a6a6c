"""Which symbols and epochs a fit covers, when symbols list and delist and feeds have holes."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analytics.arrays import Array, Flags, Indices
from analytics.equity.epochs import SlidingFactors, presence
from analytics.equity.states import MIN_SYMBOLS


@dataclass(frozen=True)
class Selection:
    q: int = 20
    max_missing: int = 2
    coverage: float = 0.95
    most: int = 600


@dataclass(frozen=True)
class EpochPanel:
    columns: Indices
    """(N,): the chosen columns of the returns."""
    ends: Indices
    """(n,): the row of the returns at which each epoch ends."""
    factors: SlidingFactors
    """(n, N, q)."""


def panel(returns: Array, names: Sequence[str], selection: Selection = Selection()) -> EpochPanel:
    """The symbols of `choose_symbols` among the named columns of `returns`, and the epochs that hold three.

    >>> returns = np.random.default_rng(0).normal(size=(30, 4))
    >>> returns[:10, 1] = np.nan
    >>> found = panel(returns, ["A", "B", "C", "D"])
    >>> found.columns, found.factors.shape
    (array([0, 2, 3]), (11, 3, 20))
    """
    q, max_missing = selection.q, selection.max_missing
    here = presence(returns, q, max_missing)
    columns = choose_symbols(here[here.sum(axis=1) >= MIN_SYMBOLS], names, selection.coverage, selection.most)
    usable = np.flatnonzero(here[:, columns].sum(axis=1) >= MIN_SYMBOLS)
    return EpochPanel(columns, usable + q - 1, SlidingFactors(returns[:, columns], q, max_missing, usable))


def choose_symbols(here: Flags, names: Sequence[str], coverage: float = 0.95, most: int = 600) -> Indices:
    """The columns of `here` (n, N) that are present in `coverage` of the epochs: the `most` most complete.

    Ties break on a hash of the name, which favours no part of the alphabet and holds from fit to fit.

    >>> choose_symbols(np.array([[True, False, True], [True, True, True]]), ["A", "B", "C"])
    array([0, 2])
    """
    share = here.sum(axis=0) / max(len(here), 1)
    order = np.lexsort(([zlib.crc32(name.encode()) for name in names], -share))
    return np.sort(order[share[order] >= coverage][:most])
