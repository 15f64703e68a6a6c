"""The thesis's analysis of a finished range, for one length of epoch. All of it uses hindsight."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score, silhouette_score

from analytics.arrays import Array, Indices
from analytics.equity.epochs import mean_correlation
from analytics.equity.kmeans import kmeans, members, squared_distances
from analytics.equity.spectrum import spectrum
from analytics.equity.states import Clustering, StateModel, fit_states, sampled_gram, z_scores
from analytics.equity.structure import power_map, sign_continuous, truncated
from analytics.equity.transitions import long_run_shares, transition_matrix

MODES = 3
# The spectral features have no natural floor under their SD; this one only spares a division by 0.
_NO_FLOOR = 1e-9


@dataclass(frozen=True)
class EpochSpectra:
    """The spectra of n epochs."""

    eigenvalues: Array
    """(n, q), largest first."""
    vectors: Array
    """(n, N, 3): the leading eigenvector with a positive sum, and the next two sign-continuous in time."""
    participation_ratio: Array
    mean_correlation: Array

    @property
    def weights(self) -> Array:
        """(n, N): v² of the leading eigenvector."""
        return self.vectors[:, :, 0] ** 2


@dataclass(frozen=True)
class Grouping:
    """One way to sort the epochs into states, which are numbered from 1 by rising mean correlation."""

    labels: Indices
    days: Indices
    mean_correlations: Array
    transitions: Array
    stationary: Array
    """NaN where the states change too seldom to give one."""
    agreement: float
    """The adjusted Rand index against the states of the full matrix: 1 if equal, near 0 by chance."""

    def means(self, values: Array) -> Array:
        """(n, m) to (k, m): the mean of each column within each state."""
        return np.asarray(members(self.labels - 1, len(self.days)) @ values / self.days.clip(min=1)[:, None])


@dataclass(frozen=True)
class EquityStudy:
    spectra: EpochSpectra
    model: StateModel
    partitions: dict[str, Grouping]
    """By feature: full_matrix, eigenvalues, squared_eigenvector, truncated_1 to truncated_3 and power_map."""
    silhouettes: dict[int, float]
    """By k: from −1 to 1, and higher where the states stand further apart."""

    @property
    def states(self) -> Grouping:
        return self.partitions["full_matrix"]


def spectra(factors: Array) -> EpochSpectra:
    """The spectrum of each epoch in `factors`, (n, N, q).

    >>> spectra(np.array([np.eye(3), [[1, 0, 0]] * 3])).eigenvalues
    array([[1., 1., 1.],
           [3., 0., 0.]])
    """
    each = [spectrum(f, MODES) for f in factors]
    vectors = np.array([one.vectors for one in each], np.float32)
    # The market mode keeps its positive sum. Continuity would carry one calm day's flip on for months.
    vectors[:, :, 1:] = sign_continuous(vectors[:, :, 1:])
    return EpochSpectra(
        eigenvalues=np.array([one.eigenvalues for one in each]),
        vectors=vectors,
        participation_ratio=np.array([one.participation_ratio for one in each]),
        mean_correlation=mean_correlation(factors),
    )


def study(factors: Array, clustering: Clustering, *, choices: Iterable[int], epsilon: float) -> EquityStudy:
    """Spectra, states by each of the thesis's features, and the silhouette of each k in `choices`.

    `factors` is (n, N, q), from `epochs.factors`, and `epsilon` is the power map's exponent.
    """
    found, model = spectra(factors), fit_states(factors, clustering)
    cluster = partial(kmeans, starts=clustering.starts, seed=clustering.seed)

    def partition(labels: Indices) -> Grouping:
        return _partition(labels, clustering.k, found.mean_correlation, model.labels)

    def by_gram(gram: Array) -> Grouping:
        labels = cluster(gram, clustering.k)
        levels = np.bincount(labels, found.mean_correlation) / np.bincount(labels)
        return partition(levels.argsort().argsort()[labels] + 1)

    def by_features(features: Array) -> Grouping:
        points = z_scores(features.astype(np.float32), _NO_FLOOR)
        return by_gram(points @ points.T)

    partitions = {
        "full_matrix": partition(model.labels),
        "eigenvalues": by_features(found.eigenvalues[:, :MODES]),
        "squared_eigenvector": by_features(found.weights),
    }
    for modes in range(1, MODES + 1):
        reduced = truncated(found.eigenvalues[:, :modes].astype(np.float32), found.vectors[:, :, :modes])
        partitions[f"truncated_{modes}"] = by_gram(sampled_gram(reduced, clustering))
    partitions["power_map"] = by_gram(sampled_gram(factors, clustering, partial(power_map, epsilon=epsilon)))

    gram = sampled_gram(factors, clustering)
    distances = np.sqrt(squared_distances(gram))
    silhouettes = {
        k: float(silhouette_score(distances, cluster(gram, k), metric="precomputed"))
        for k in choices
        if k < len(gram)
    }
    return EquityStudy(found, model, partitions, silhouettes)


def _partition(labels: Indices, k: int, correlations: Array, reference: Indices) -> Grouping:
    days = np.bincount(labels - 1, minlength=k)
    odds = transition_matrix(labels, k)
    levels = np.bincount(labels - 1, correlations, minlength=k) / np.where(days > 0, days, np.nan)
    return Grouping(
        labels, days, levels, odds, long_run_shares(labels, k), float(adjusted_rand_score(reference, labels))
    )
