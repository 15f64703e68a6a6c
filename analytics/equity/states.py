"""Market states: k-means on the z-scored upper triangles of the epochs' correlation matrices.

Twelve years of 446 symbols are 2,998 points with 99,235 components each, and the monitor clusters them
every quarter. So the points are never held together. The search runs on the Gram matrix of a balanced
sample of the pairs. One pass over all pairs then gives exact centres and weights, and the epochs whose
place the sample leaves in doubt get exact distances.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.blas import ssyrk

from analytics.arrays import Array, Flags, Indices
from analytics.equity.epochs import Stack, present
from analytics.equity.kmeans import centre_distances, kmeans
from analytics.equity.pairs import Distances, PairSums, all_pairs, triangles

MIN_SYMBOLS = 3
SAMPLED_PAIRS = 8192
# The sample misjudges a squared distance, or the gap between two, by under these shares of it.
_DISTANCE_ERROR, _GAP_ERROR = 0.12, 0.06
_MIRRORED_ROWS = 24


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

    @cached_property
    def mean_correlations(self) -> Array:
        return np.asarray(self.centres.mean(axis=1, dtype=np.float64))

    def matrix(self, state: int) -> Array:
        """A state's mean correlation matrix, (N, N)."""
        above = triangles(self.centres[state - 1])
        return np.asarray(above + above.T + np.eye(len(above), dtype=np.float32))

    def place(self, f: Array) -> Placement | None:
        """The nearest state to the epoch with factor `f` (N, q), over the symbols that are present in it."""
        if (symbols := int((here := present(f)).sum())) < MIN_SYMBOLS:
            return None
        [squares] = self._distances.squared(f.astype(np.float32)[None], here[None], np.arange(1))
        distance = float(np.sqrt(squares.min() / _pairs(symbols)))
        return Placement(int(squares.argmin()) + 1, distance / self.far)

    def departures(self, f: Array, state: int) -> Array:
        """How far each symbol's mean correlation is above its level in `state`, (N,); NaN if left out."""
        here = present(f)
        return np.where(here, (f @ f.T - self.matrix(state)) @ here / (here.sum() - 1), np.nan)

    @cached_property
    def _distances(self) -> Distances:
        return Distances(self.centres, self.weights)


def fit_states(factors: Stack, clustering: Clustering = Clustering()) -> StateModel:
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
    sums = PairSums.of(factors, here, found, clustering.k)
    centres, weights = sums.centres(), sums.weights(clustering.least_sd)

    # The sample's distances stand, except where exact ones might say otherwise.
    squares = np.maximum(centre_distances(gram, found, clustering.k).T, 0)
    errors = _absence_errors(squares, gram.diagonal(), found, 1 - _pairs(symbols) / len(weights))
    checked = _in_doubt(squares, errors, clustering.novelty_quantile)
    squares[checked] = Distances(centres, weights).squared(factors, here, np.flatnonzero(checked))
    order = np.argsort(centres.mean(axis=1), kind="stable")
    nearest = squares.min(axis=1)
    # What the inertia falls by, once each epoch goes to the centre that is really nearest.
    gained = (squares[np.arange(len(found)), found] - nearest)[checked].sum()
    # The others lie below the quantile, where only their number matters.
    far = np.quantile(np.where(checked, np.sqrt(nearest / _pairs(symbols)), 0), clustering.novelty_quantile)
    return StateModel(
        centres=centres[order],
        weights=weights,
        labels=squares[:, order].argmin(axis=1) + 1,
        far=max(float(far), np.finfo(np.float32).eps.item()),
        inertia=max(sums.inertia(weights) - float(gained), 0),
    )


def _absence_errors(squares: Array, lengths: Array, found: Indices, absent: Array) -> Array:
    """(n, k): about the most by which absent pairs can change the sample's squared distances.

    The sample has them at their mean, in the epoch and so in its centre, where they should be left out.
    `lengths` are the epochs' squared ones, and `absent` is each one's share of the pairs.
    """
    sizes = np.bincount(found)
    centre_lengths = np.bincount(found, lengths - squares[np.arange(len(found)), found]) / sizes
    shares = absent[:, None] + np.bincount(found, absent) / sizes
    return np.asarray(shares * (lengths[:, None] + centre_lengths))


def _in_doubt(squares: Array, errors: Array, quantile: float) -> Flags:
    """The epochs whose nearest state, or whose side of the quantile, all pairs might give otherwise."""
    least, most = np.maximum(squares - errors, 0), (squares + errors).min(axis=1)
    is_contested = (least <= (1 + _GAP_ERROR) * most[:, None]).sum(axis=1) > 1
    is_far = (1 + _DISTANCE_ERROR) * most >= np.quantile(least.min(axis=1), quantile, method="lower")
    return np.asarray(is_contested | is_far)


def sampled_gram(
    factors: Stack, clustering: Clustering, transform: Callable[[Array], Array] = np.asarray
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
    attending = present(factors)
    for group in dealt:
        first, second = np.triu_indices(len(group), 1)
        here = attending.take(group, axis=1)
        shared = None if here.all() else here.take(first, axis=1) & here.take(second, axis=1)
        points = z_scores(transform(all_pairs(factors[:, group])), clustering.least_sd, shared)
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


def _mirrored(lower: Array) -> Array:
    """Fill in a symmetric matrix from its lower triangle, in strips that stay in the cache."""
    for start in range(0, len(lower), _MIRRORED_ROWS):
        strip = slice(start, start + _MIRRORED_ROWS)
        lower[strip, start:] += np.tril(lower[start:, strip], -1).T
    return lower


def _pairs(symbols: int | Indices) -> Array:
    return np.asarray(symbols * (symbols - 1) / 2)
