"""k-means from inner products alone, so that its cost does not depend on the number of features."""

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Array, Indices

_MAX_ROUNDS = 300


def kmeans(gram: Array, k: int, *, starts: int = 10, seed: int = 0) -> Indices:
    """The labels, 0..k−1, with the least inertia over `starts` runs of Lloyd's algorithm.

    `gram` is X Xᵀ, (n, n). The squared distance from point i to the centre of cluster c is
    G_ii − 2 Σ_{j∈c} G_ij / |c| + Σ_{j,l∈c} G_jl / |c|². Each run starts as in Arthur and Vassilvitskii,
    *k-means++: The Advantages of Careful Seeding*, in the greedy form that scikit-learn uses.

    >>> x = np.array([[0.0], [1], [10], [11]])
    >>> labels = kmeans(x @ x.T, 2)
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """
    if not 1 <= k <= len(gram):
        raise ValueError(f"k must be between 1 and the number of epochs, {len(gram)}; got {k}")
    random = np.random.default_rng(seed)
    runs = (_lloyd(gram, _seeded(gram, k, random), k) for _ in range(starts))
    return min(runs, key=lambda run: run[1])[0]


def members(labels: Indices, k: int) -> NDArray[np.float32]:
    """(k, n), with 1 where a point belongs to a cluster."""
    return np.asarray(labels == np.arange(k)[:, None], np.float32)


def squared_distances(gram: Array, points: Indices | slice = slice(None)) -> Array:
    """From each of `points` to every point."""
    lengths = gram.diagonal()
    return np.maximum(lengths[points, None] - 2 * gram[points] + lengths, 0)


def centre_distances(gram: Array, labels: Indices, k: int) -> Array:
    """(k, n): the squared distance from each cluster's centre to every point."""
    inside = members(labels, k)
    return _from_centres(gram.diagonal(), inside, (inside @ gram).astype(np.float64))


def _from_centres(lengths: Array, inside: Array, sums: Array) -> Array:
    sizes = inside.sum(axis=1, keepdims=True, dtype=np.float64)
    return np.asarray(lengths - 2 * sums / sizes + (sums * inside).sum(axis=1, keepdims=True) / sizes**2)


def assign(distances: Array) -> Indices:
    """The nearest of k centres, from (k, n) distances. A centre that nobody wants takes the worst fit."""
    k = len(distances)
    labels: Indices = distances.argmin(axis=0)
    for empty in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
        spare = np.bincount(labels, minlength=k)[labels] > 1
        labels[np.where(spare, distances.min(axis=0), -np.inf).argmax()] = empty
    return labels


def _seeded(gram: Array, k: int, random: np.random.Generator) -> Indices:
    distances = squared_distances(gram, random.integers(len(gram), size=1))
    for _ in range(k - 1):
        nearest = distances.min(axis=0)
        odds = np.cumsum(nearest, dtype=np.float64)
        trials = squared_distances(gram, np.searchsorted(odds, random.random(2 + int(np.log(k))) * odds[-1]))
        distances = np.vstack([distances, trials[np.minimum(trials, nearest).sum(axis=1).argmin()]])
    return assign(distances)


def _lloyd(gram: Array, labels: Indices, k: int) -> tuple[Indices, float]:
    inside, lengths = members(labels, k), gram.diagonal().astype(np.float64)
    sums = (inside @ gram).astype(np.float64)
    for _ in range(_MAX_ROUNDS):
        distances = _from_centres(lengths, inside, sums)
        before, labels = labels, assign(distances)
        moved = np.flatnonzero(labels != before)
        if not moved.size:
            break
        # Few points move in a round, so only their rows are read.
        sums += (members(labels[moved], k) - inside[:, moved]) @ gram[moved]
        inside = members(labels, k)
    return labels, float(distances.min(axis=0).sum())
