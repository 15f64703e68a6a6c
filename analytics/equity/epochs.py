"""An epoch's correlation matrix, kept as its factor: C = F Fᵀ, where F is N×q and C would be N×N."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from analytics.arrays import Array, Flags, Floats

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
    return _unit_columns(filled, missing.sum(axis=0) <= max_missing).T


def factors(returns: Array, q: int = 20, max_missing: int = 2) -> NDArray[np.float32]:
    """The factor of each sliding epoch: (T, N) returns give (T − q + 1, N, q), in single precision."""
    stack = np.empty((max(len(returns) - q + 1, 0), returns.shape[1], q), np.float32)
    if stack.size:
        missing = np.isnan(returns)
        epochs = sliding_window_view(np.where(missing, 0.0, returns).astype(np.float64), q, axis=0).mT
        complete = _window_counts(missing, q) <= max_missing
        step = 1 + _BATCH // stack[0].size
        for start in range(0, len(stack), step):
            batch = slice(start, start + step)
            stack[batch] = _unit_columns(epochs[batch], complete[batch]).mT
    return stack


def _unit_columns(epochs: Floats, wanted: Flags) -> Floats:
    """Each column of (..., q, N), centred and scaled to unit length; 0 if it is constant or not `wanted`."""
    centred: Floats = epochs - epochs.mean(axis=-2, keepdims=True)
    length = np.sqrt(np.einsum("...ti,...ti->...i", centred, centred))
    centred *= np.divide(1.0, length, out=np.zeros_like(length), where=wanted & (length > FLAT))[..., None, :]
    return centred


def present(f: Array) -> Flags:
    """The symbols that take part in one factor (N, q), or in each of a stack (n, N, q)."""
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
