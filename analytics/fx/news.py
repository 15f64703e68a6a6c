"""Whether the most distant days are days of economic news (Barnes et al., section 6.1.4)."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import fisher_exact

from analytics.arrays import Flags, Floats
from analytics.fx.distance import spread, whitening
from analytics.fx.similarity import entries

SIZES = (25, 50, 100)
EXPLAINED_VARIANCE = 0.7
_TIE = 1e-9


@dataclass(frozen=True)
class Contrast:
    """The share of news days among the `size` most distant days, and among the `size` least."""

    size: int
    top: float
    bottom: float
    odds_ratio: float
    """Infinite if every distant day or no typical one has news, and NaN if all the days are alike in that."""
    p_value: float
    """Fisher's exact test, one-sided."""


def contrast(top: Flags, bottom: Flags) -> Contrast:
    """Equation 6.2, for two equally long lists of days. This example is a row of the paper's table:

    >>> found = contrast(np.arange(25) < 11, np.arange(25) < 4)
    >>> found.odds_ratio, round(found.p_value, 3)
    (4.125, 0.031)
    """
    test = fisher_exact([[days.sum(), (~days).sum()] for days in (top, bottom)], alternative="greater")
    return Contrast(
        len(top), float(top.mean()), float(bottom.mean()), float(test.statistic), float(test.pvalue)
    )


def contrasts(distances: Floats, news: Flags) -> list[Contrast]:
    """A contrast for each size whose two ends neither overlap nor tie. A NaN distance leaves its day out."""
    order = np.argsort(-distances, kind="stable")[: np.count_nonzero(~np.isnan(distances))]
    ranked, far = news[order], distances[order]
    return [
        contrast(ranked[:size], ranked[-size:])
        for size in SIZES
        if 2 * size <= len(ranked) and not np.isclose(far[size - 1], far[-size], rtol=_TIE, atol=0)
    ]


def component_count(matrices: Floats) -> int:
    """How many principal components of the raw correlations hold 70% of their variance."""
    raw = entries(matrices)
    variances = np.linalg.svd(raw - raw.mean(axis=0), compute_uv=False) ** 2
    return int(np.searchsorted(variances.cumsum(), EXPLAINED_VARIANCE * variances.sum())) + 1


def standardised_length(features: Floats) -> Floats:
    """Each row's Euclidean distance from the mean, with each column in its own SDs."""
    lengths: Floats = np.linalg.norm((features - features.mean(axis=0)) / spread(features), axis=1)
    return lengths


def distances(vectors: Floats, matrices: Floats, components: int) -> dict[tuple[str, str], Floats]:
    """Each day's distance from the mean day, by (metric, features).

    The Mahalanobis distance of raw correlations needs more days than correlations: with fewer, every day
    is equally far.
    """
    raw = entries(matrices)
    scores = np.linalg.svd(raw - raw.mean(axis=0), full_matrices=False).U[:, :components]
    found = {
        ("Mahalanobis", "observables"): whitening(vectors).distance(vectors),
        ("Euclidean", "observables"): standardised_length(vectors),
        ("Euclidean", "PCA"): standardised_length(scores),
        ("Euclidean", "raw correlations"): standardised_length(raw),
    }
    if len(raw) > raw.shape[1] + 1:
        found["Mahalanobis", "raw correlations"] = whitening(raw).distance(raw)
    return found
