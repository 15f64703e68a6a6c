"""Sums over all pairs of symbols in many epochs, whose correlation matrices are formed a strip at a time.

A strip is a few rows of C = F Fᵀ from the diagonal on, so the lower triangle costs little. Results are in
upper-triangle order, and p counts the pairs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from analytics.arrays import Array, Flags, Indices
from analytics.equity.epochs import Stack

# A strip's rows, and the epochs taken at once: enough for BLAS, and few enough to stay near the cache.
_ROWS, _EPOCHS = 48, 16
_ENTRIES = 100_000


@dataclass(frozen=True)
class PairSums:
    """What k clusters of epochs add up to. A pair counts only in the epochs that hold both its symbols."""

    counts: Array
    """(k, p): those epochs."""
    sums: Array
    """(k, p): Σ C."""
    squares: Array
    """(p,): Σ C², over all clusters."""

    @classmethod
    def of(cls, factors: Stack, here: Flags, labels: Indices, k: int) -> Self:
        """`here` (n, N) is `present(factors)`, and `labels` run from 0."""
        symbols = factors.shape[1]
        counts, totals = np.zeros((k, symbols, symbols), np.float32), []
        squares = [np.zeros(_size(strip, symbols), np.float32) for strip in _strips(symbols)]
        for cluster in range(k):
            own = np.flatnonzero(labels == cluster)
            patterns, lengths = _runs(here[own])
            counts[cluster] = (patterns.T * lengths) @ patterns
            sums = [np.zeros_like(strip) for strip in squares]
            for start in range(0, len(own), _EPOCHS):
                batch = factors[own[start : start + _EPOCHS], :]
                ones = np.ones(len(batch), np.float32)
                for products, total, square in zip(_products(batch), sums, squares, strict=True):
                    total += ones @ products
                    square += ones @ np.square(products, out=products)
            totals.append(np.concatenate(sums))
        above = _above_diagonal(symbols)
        return cls(
            counts.reshape(k, -1).compress(~np.tri(symbols, dtype=bool).ravel(), axis=1),
            np.stack(totals).compress(above, axis=1),
            np.concatenate(squares)[above],
        )

    def centres(self) -> Array:
        """(k, p). Where a cluster never has a pair, that is the pair's mean over all clusters."""
        return np.where(self.counts > 0, self.sums / np.maximum(self.counts, 1), self._mean(self.sums.sum(0)))

    def weights(self, least_sd: float) -> Array:
        """(p,): 1 / SD²."""
        variance = self._mean(self.squares) - self._mean(self.sums.sum(axis=0)) ** 2
        return 1 / np.maximum(variance, least_sd**2)

    def inertia(self, weights: Array) -> float:
        """Σ w (C − M)² = Σ w (C² − C M), since each centre M is its cluster's mean."""
        explained = (self.sums**2 / np.maximum(self.counts, 1)).sum(axis=0)
        return float((weights * (self.squares - explained)).sum(dtype=np.float64))

    def _mean(self, total: Array) -> Array:
        return np.asarray(total / np.maximum(self.counts.sum(axis=0), 1))


class Distances:
    """Σ w (C − M)² = Σ w C² − 2 Σ w C M + Σ w M², from epochs to the `centres` M (k, p) under `weights` (p,).

    C is 0 where a symbol is absent, so only the last sum needs to know who is present.

    >>> distances = Distances(np.array([[1.0, 1, 1], [0, 0, 0]]), np.ones(3))
    >>> distances.squared(np.array([[[1.0], [1], [0]]]), np.array([[True, True, False]]), np.array([0]))
    array([[0., 1.]])
    """

    def __init__(self, centres: Array, weights: Array) -> None:
        self._lengths = triangles(weights * centres**2)
        symbols = self._lengths.shape[-1]
        laid_out = np.zeros((1 + len(centres), len(above := _above_diagonal(symbols))), np.float32)
        for row, values in zip(laid_out, (weights, *(weights * centres)), strict=True):
            row[above] = values
        ends = np.cumsum([_size(strip, symbols) for strip in _strips(symbols)])
        self._strips = np.split(laid_out, ends[:-1], axis=1)
        self._last: tuple[bytes, Array] = b"", np.empty(0)

    def squared(self, factors: Stack, here: Flags, epochs: Indices) -> Array:
        """(epochs, k), for those of the `factors` (n, N, q). `here` (n, N) is `present(factors)`."""
        squares = np.array([self._length_among(here[epoch]) for epoch in epochs], np.float64)
        for start in range(0, len(epochs), _EPOCHS):
            batch = slice(start, start + _EPOCHS)
            for products, strip in zip(_products(factors[epochs[batch], :]), self._strips, strict=True):
                squares[batch] -= 2 * (products @ strip[1:].T)
                squares[batch] += (np.square(products, out=products) @ strip[0])[:, None]
        return np.maximum(squares, 0)

    def _length_among(self, here: Flags) -> Array:
        """(k,): Σ w M² over the pairs that are present, who seldom change from one epoch to the next."""
        among, lengths = self._last
        if among != here.tobytes():
            attends = here.astype(np.float32)
            lengths = self._lengths @ attends @ attends
            self._last = here.tobytes(), lengths
        return lengths


def all_pairs(factors: Array) -> Array:
    """(n, p): the correlations themselves, for symbols that are few enough."""
    epochs, symbols, _ = factors.shape
    above = np.flatnonzero(~np.tri(symbols, dtype=bool))
    pairs, step = np.empty((epochs, len(above)), factors.dtype), 1 + _ENTRIES // symbols**2
    for start in range(0, epochs, step):
        batch = factors[start : start + step]
        # A copy keeps NumPy from the symmetric product, which is the slower one at this size.
        pairs[start : start + step] = (batch @ batch.mT.copy()).reshape(len(batch), -1).take(above, axis=1)
    return pairs


def triangles(pairs: Array) -> Array:
    """(..., p) as the upper triangles of (..., N, N) matrices of zeros.

    >>> triangles(np.array([7.0]))
    array([[0., 7.],
           [0., 0.]], dtype=float32)
    """
    symbols = int(np.ceil(np.sqrt(2 * pairs.shape[-1])))
    matrices = np.zeros((*pairs.shape[:-1], symbols, symbols), np.float32)
    above = ~np.tri(symbols, dtype=bool)
    for index in np.ndindex(pairs.shape[:-1]):
        matrices[index][above] = pairs[index]
    return matrices


def _strips(symbols: int) -> list[slice]:
    return [slice(start, min(start + _ROWS, symbols)) for start in range(0, symbols, _ROWS)]


def _size(strip: slice, symbols: int) -> int:
    return int((strip.stop - strip.start) * (symbols - strip.start))


def _above_diagonal(symbols: int) -> Flags:
    """The pairs among the entries of all strips, laid end to end."""
    above = ~np.tri(symbols, dtype=bool)
    return np.concatenate([above[strip, strip.start :].ravel() for strip in _strips(symbols)])


def _products(factors: Array) -> Iterator[Array]:
    """Each strip of these epochs' matrices, with a row for each epoch."""
    transposed = factors.mT.copy()
    for strip in _strips(factors.shape[1]):
        yield (factors[:, strip] @ transposed[:, :, strip.start :]).reshape(len(factors), -1)


def _runs(here: Flags) -> tuple[Array, Array]:
    """The set of present symbols in each run of epochs that shares one, and the runs' lengths."""
    starts = np.flatnonzero(np.r_[True, (here[1:] != here[:-1]).any(axis=1)])
    return here[starts].astype(np.float32), np.diff(starts, append=len(here)).astype(np.float32)
