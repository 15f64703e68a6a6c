"""Market states: k-means on the z-scored upper triangles of the epochs' correlation matrices.

Twelve years of 446 symbols are 2,998 points with 99,235 components each, and the monitor clusters them
every quarter. So the points are never held together. The search runs on the Gram matrix of a balanced
sample of the pairs; one pass over all pairs, tile by tile, then gives exact centres and distances.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import ssyrk

from analytics.arrays import Array, Flags, Indices
from analytics.equity.epochs import present
from analytics.equity.kmeans import kmeans, members

MIN_SYMBOLS = 3
SAMPLED_PAIRS = 8192
# Symbols along a tile's side: large enough for BLAS, and small enough to stay near the cache.
_TILE = 24


@dataclass(frozen=True)
class Clustering:
    k: int = 5
    starts: int = 10
    seed: int = 0
    least_sd: float = 0.05
    """Floor under a pair's SD over the epochs, for pairs that move as one (GOOG and GOOGL)."""
    novelty_quantile: float = 0.99


@dataclass(frozen=True)
class Placement:
    """Where an epoch falls among the states."""

    state: int
    novelty: float
    """The distance to that state, over what was unusually far in the fit."""


@dataclass(frozen=True)
class StateModel:
    """k states, numbered from 1 by rising mean correlation. p counts the pairs, in upper-triangle order."""

    centres: Array
    """(k, p): each state's mean correlations."""
    weights: Array
    """(p,): 1 / SD², which turns differences of correlations into differences of z-scores."""
    labels: Indices
    """(n,): the nearest state to each epoch of the fit."""
    far: float
    """The novelty quantile of the fit's distances, as a root mean square over pairs."""
    inertia: float

    @property
    def mean_correlations(self) -> Array:
        return np.asarray(self.centres.mean(axis=1, dtype=np.float64))

    def matrix(self, state: int) -> Array:
        """A state's mean correlation matrix, (N, N)."""
        symbols = int(np.ceil(np.sqrt(2 * len(self.weights))))
        upper = np.zeros((symbols, symbols), np.float32)
        upper[_upper(symbols)] = self.centres[state - 1]
        return np.asarray(upper + upper.T + np.eye(symbols, dtype=np.float32))

    def place(self, f: Array) -> Placement | None:
        """The nearest state to the epoch with factor `f` (N, q), over the symbols that are present in it."""
        here = present(f)
        if here.sum() < MIN_SYMBOLS:
            return None
        upper, single = _upper(len(f)), f.astype(np.float32)
        shared = np.outer(here, here)[upper]
        squares = np.square(self.centres - (single @ single.T)[upper]) @ (self.weights * shared)
        distance = float(np.sqrt(squares.min() / np.count_nonzero(shared)))
        return Placement(int(squares.argmin()) + 1, distance / self.far)

    def departures(self, f: Array, state: int) -> Array:
        """How far each symbol's mean correlation is above its level in `state`, (N,); NaN if left out."""
        here = present(f)
        return np.where(here, (f @ f.T - self.matrix(state)) @ here / (here.sum() - 1), np.nan)


def fit_states(factors: Array, clustering: Clustering = Clustering()) -> StateModel:
    """Cluster the epochs whose correlation matrices are F Fᵀ, for F in `factors` (n, N, q).

    This is the k-means of the thesis's chapter 2. Its criterion, `inertia`, is
    Σ_epochs Σ_{i<j} (C_ij − centre_ij)² / SD_ij². A pair counts only in the epochs that hold both symbols.

    >>> together, apart = [[1, 0], [1, 0], [1, 0]], [[1, 0], [0, 1], [-1, 0]]
    >>> model = fit_states(np.array([together, apart, together], np.float32), Clustering(k=2))
    >>> model.labels, model.mean_correlations.round(2)
    (array([2, 1, 2]), array([-0.33,  1.  ]))
    """
    here = present(factors)
    symbols = here.sum(axis=1)
    if symbols.min(initial=MIN_SYMBOLS) < MIN_SYMBOLS:
        raise ValueError(f"each epoch needs {MIN_SYMBOLS} symbols; one has {symbols.min()}")
    gram = sampled_gram(factors, clustering)
    found = kmeans(gram, clustering.k, starts=clustering.starts, seed=clustering.seed)
    centres, weights, squares = _exact(factors, here, members(found, clustering.k), clustering.least_sd)
    order = np.argsort(centres.mean(axis=1), kind="stable")
    nearest = np.maximum(squares.min(axis=1), 0)
    far = np.quantile(np.sqrt(nearest / (symbols * (symbols - 1) / 2)), clustering.novelty_quantile)
    return StateModel(
        centres=centres[order],
        weights=weights,
        labels=squares[:, order].argmin(axis=1) + 1,
        far=max(float(far), np.finfo(np.float32).eps.item()),
        inertia=float(nearest.sum()),
    )


def sampled_gram(
    factors: Array, clustering: Clustering, transform: Callable[[Array], Array] = np.asarray
) -> Array:
    """The (n, n) inner products of the z-scored correlations, over about `SAMPLED_PAIRS` pairs.

    The symbols are dealt into equal groups, and the pairs within each group are taken. So every symbol has
    the same say, and up to 128 symbols there is one group: all pairs. `transform` maps the correlations.
    """
    epochs, symbols, _ = factors.shape
    groups = -(-symbols * (symbols - 1) // (2 * SAMPLED_PAIRS))
    dealt = np.array_split(np.random.default_rng(clustering.seed).permutation(symbols), groups)
    # Summed group by group into one triangle, so that the sample is never held whole.
    gram = np.zeros((epochs, epochs), np.float32, order="F")
    for group in dealt:
        band = factors.take(group, axis=1)
        first, second = np.triu_indices(len(group), 1)
        pairs = _products(band, band).take(first * len(group) + second, axis=1)
        here = present(band)
        shared = None if here.all() else here.take(first, axis=1) & here.take(second, axis=1)
        points = z_scores(transform(pairs), clustering.least_sd, shared)
        gram = ssyrk(1, points.T, beta=1, c=gram, trans=True, overwrite_c=True)
    return _mirrored(gram.T)


def z_scores(features: Array, least_sd: float, known: Flags | None = None) -> Array:
    """Standardise each column of (n, m) over the epochs. What is not `known` must be 0, and stays so.

    >>> z_scores(np.array([[1.0, 1.00], [3.0, 1.02]]), least_sd=0.05).round(2)
    array([[-1. , -0.2],
           [ 1. ,  0.2]])
    """
    count = len(features) if known is None else np.maximum(known.sum(axis=0, dtype=features.dtype), 1)
    scores: Array = features - features.sum(axis=0) / count
    if known is not None:
        scores *= known
    scores /= np.maximum(np.sqrt(np.einsum("nm,nm->m", scores, scores) / count), least_sd)
    return scores


def _exact(factors: Array, here: Flags, inside: Array, least_sd: float) -> tuple[Array, Array, Array]:
    """The centres (k, p) of the clusters `inside` (k, n), the weights (p,) and all squared distances (n, k).

    Σ w (C − M)² = Σ w C² − 2 Σ w C M + Σ w M². C is 0 where a symbol is absent, so only the last sum needs
    to know who is present.
    """
    epochs, symbols, _ = factors.shape
    k, upper, attends = len(inside), _upper(symbols), here.astype(np.float32)
    counts = np.stack([attends[cluster > 0].T @ attends[cluster > 0] for cluster in inside])
    centres, weights = np.zeros_like(counts), np.zeros_like(counts[0])
    squares = np.zeros((epochs, k))
    spans = [slice(start, start + _TILE) for start in range(0, symbols, _TILE)]
    bands = [(span, factors[:, span].copy()) for span in spans]
    for (rows, left), (columns, right) in combinations_with_replacement(bands, 2):
        wanted = upper[rows, columns]
        tile = _products(left, right)
        count = counts[:, rows, columns].reshape(k, -1)
        total = np.maximum(count.sum(axis=0), 1)
        sums = inside @ tile
        mean = sums.sum(axis=0) / total
        variance = np.einsum("nm,nm->m", tile, tile) / total - mean**2
        weight = wanted.ravel() / np.maximum(variance, least_sd**2)
        centre = np.where(count > 0, sums / np.maximum(count, 1), mean)
        squares -= 2 * (tile @ (weight * centre).T)
        squares += (np.square(tile, out=tile) @ weight)[:, None]
        centres[:, rows, columns] = centre.reshape(k, *wanted.shape)
        weights[rows, columns] = weight.reshape(wanted.shape)
    patterns, pattern = _distinct_rows(here)
    squares += ((patterns @ (weights * centres**2)) * patterns).sum(axis=2).T[pattern]
    return np.ascontiguousarray(centres[:, upper]), weights[upper], squares


def _products(left: Array, right: Array) -> Array:
    """Each epoch's correlations between two sets of symbols, (n, any, q) each, as one row."""
    if left is right:  # A copy keeps NumPy from the symmetric product, which is the slower one at this size.
        left = left.copy()
    return (left @ right.mT).reshape(len(left), -1)


def _mirrored(lower: Array) -> Array:
    """Fill in a symmetric matrix from its lower triangle, in strips that stay in the cache."""
    for start in range(0, len(lower), _TILE):
        strip = slice(start, start + _TILE)
        lower[strip, start:] += np.tril(lower[start:, strip], -1).T
    return lower


def _distinct_rows(here: Flags) -> tuple[Array, Indices]:
    """The sets of present symbols, one for each run of epochs that shares it, and each epoch's run."""
    starts = np.r_[True, (here[1:] != here[:-1]).any(axis=1)]
    return here[starts].astype(np.float32), np.cumsum(starts) - 1


def _upper(symbols: int) -> NDArray[np.bool_]:
    return ~np.tri(symbols, dtype=bool)
