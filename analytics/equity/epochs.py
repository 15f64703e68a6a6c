"""An epoch's correlation matrix, kept as its factor: C = F Fᵀ, where F is N×q and C would be N×N."""

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Array, Flags, Floats, Indices

# Returns that spread by less are constant but for rounding.
FLAT = 1e-12
# Returns that are scaled at a time: few enough to stay in the cache.
_BATCH = 50_000


def factor(epoch: Array, max_missing: int = 2) -> Array:
    """Each symbol's returns, centred and scaled to unit length, so that F Fᵀ is their Pearson matrix.

    `epoch` is (q, N), and F is (N, q). A missing return is 0. A symbol that misses more than `max_missing`,
    or is constant, is left out: its row is 0.

    >>> f = factor(np.array([[1.0, 3, 7], [2, 2, 7], [3, 1, 7]]))
    >>> (f @ f.T).round(6) + 0
    array([[ 1., -1.,  0.],
           [-1.,  1.,  0.],
           [ 0.,  0.,  0.]])
    """
    missing = np.isnan(epoch)
    filled = np.where(missing, 0.0, epoch).astype(np.float64, copy=False)
    mean, scale = _means_and_scales(filled, missing.sum(axis=0) <= max_missing)
    return ((filled - mean) * scale).T


def factors(returns: Array, q: int = 20, max_missing: int = 2) -> NDArray[np.float32]:
    """The factor of each sliding epoch: (T, N) returns give (T − q + 1, N, q), in single precision."""
    return SlidingFactors(returns, q, max_missing).stacked()


class SlidingFactors:
    """The stack (n, N, q) of `factors`, of which only what is asked for is made. The whole is q times larger.

    It is indexed by [epochs, symbols]. `chosen` are the epochs that it holds, if not all.

    >>> sliding = SlidingFactors(np.array([[1.0, 3], [2, 2], [4, 2]]), q=2)
    >>> sliding.shape, sliding.present[1], sliding[1:, :].round(2) + 0
    ((2, 2, 2), array([ True, False]), array([[[-0.71,  0.71],
            [ 0.  ,  0.  ]]], dtype=float32))
    """

    def __init__(self, returns: Array, q: int, max_missing: int = 2, chosen: Indices | None = None) -> None:
        missing, count = np.isnan(returns), max(len(returns) - q + 1, 0)
        self._returns = np.where(missing, 0, returns).astype(np.result_type(returns, np.float32), order="C")
        self._starts = np.arange(count) if chosen is None else chosen
        self.shape = len(self._starts), returns.shape[1], q
        self._means, self._scales = np.empty((2, *self.shape[:2]), self._returns.dtype)
        complete = _window_counts(missing, q) <= max_missing
        for batch in self._batches():
            starts = self._starts[batch]
            epochs = self._epochs(starts, slice(None)).astype(np.float64, copy=False)
            self._means[batch], self._scales[batch] = _means_and_scales(epochs, complete[starts])
        self.present: Flags = self._scales > 0

    def __getitem__(self, index: tuple[slice | Indices, slice | Indices]) -> NDArray[np.float32]:
        epochs, symbols = index
        found = self._epochs(self._starts[epochs], symbols)
        found -= self._means[epochs][:, None, symbols]
        found *= self._scales[epochs][:, None, symbols]
        return found.astype(np.float32, copy=False).mT

    def stacked(self) -> NDArray[np.float32]:
        stack = np.empty(self.shape, np.float32)
        for batch in self._batches():
            stack[batch] = self[batch, :]
        return stack

    def _epochs(self, starts: Indices, symbols: slice | Indices) -> Array:
        """A copy of their returns, (epochs, q, symbols)."""
        return self._returns[:, symbols].take(starts[:, None] + np.arange(self.shape[2]), axis=0)

    def _batches(self) -> list[slice]:
        epochs, symbols, q = self.shape
        step = 1 + _BATCH // max(symbols * q, 1)
        return [slice(start, start + step) for start in range(0, epochs, step)]


Stack = Array | SlidingFactors
"""The factors of n epochs, (n, N, q)."""


def _means_and_scales(epochs: Floats, wanted: Flags) -> tuple[Floats, Floats]:
    """What gives each column of (..., q, N) a mean of 0 and unit length; 0 if constant or not `wanted`."""
    mean = epochs.mean(axis=-2)
    centred = epochs - mean[..., None, :]
    length = np.sqrt(np.einsum("...ti,...ti->...i", centred, centred))
    return mean, np.divide(1.0, length, out=np.zeros_like(length), where=wanted & (length > FLAT))


def present(f: Stack) -> Flags:
    """The symbols that take part in one factor (N, q), or in each of a stack (n, N, q)."""
    if isinstance(f, SlidingFactors):
        return f.present
    return np.asarray(np.einsum("...t,...t->...", f, f) > 0)


def presence(returns: Array, q: int = 20, max_missing: int = 2) -> Flags:
    """`present(factors(returns))` from running counts, for when the factors would not fit in memory.

    >>> presence(np.array([[1.0, 5], [2, 5], [np.nan, 6]]), q=2, max_missing=0)
    array([[ True, False],
           [False,  True]])
    """
    missing = np.isnan(returns)
    changed = np.abs(np.diff(np.where(missing, 0, returns), axis=0)) > FLAT
    return (_window_counts(missing, q) <= max_missing) & (_window_counts(changed, q - 1) > 0)


def _window_counts(marks: Flags, width: int) -> NDArray[np.int32]:
    running = np.zeros((len(marks) + 1, marks.shape[1]), np.int32)
    np.cumsum(marks, axis=0, out=running[1:])
    return running[width:] - running[:-width]


def mean_correlation(f: Array) -> Array:
    """The mean of C off its diagonal, (‖Σ_i F_i‖² − N) / (N (N − 1)): the thesis's Eq. 1.1.

    `f` is one factor or a stack, and N counts the symbols that are present.

    >>> float(mean_correlation(np.array([[1.0, 0], [1, 0], [0, 1]])).round(3))
    0.333
    """
    symbols = present(f).sum(axis=-1)
    total = f.sum(axis=-2, dtype=np.float64)
    return np.asarray(((total**2).sum(axis=-1) - symbols) / (symbols * (symbols - 1)))


def correlations(f: Array) -> Array:
    """C itself, (N, N), with NaN for a symbol that is left out.

    >>> correlations(np.array([[1.0, 0], [0, 0]]))
    array([[ 1., nan],
           [nan, nan]])
    """
    return np.where(np.outer(present(f), present(f)), f @ f.T, np.nan)
