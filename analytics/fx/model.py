"""The four-parameter permutation invariant Gaussian model (Barnes et al., section 3)."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

from analytics.arrays import Floats
from analytics.fx.observables import FITTED, PREDICTED, TABLE

LEAST_PAIRS = 4
"""Below this, the representation V2 is empty and the model loses a parameter."""

_MEAN_TERMS = np.concatenate([row["mean"] for row in TABLE])
_MEAN_STARTS = np.cumsum([0] + [len(row["mean"]) for row in TABLE[:-1]])


@dataclass(frozen=True)
class GaussianModel:
    """Gaussian n×n symmetric matrices with zero diagonal. With p = n(n−1), for i≠j and k≠l:

        ⟨M_ij⟩ = μ/√p        cov(M_ij, M_kl) = v0 P0 + vH PH + v2 P2

    The P project on the three irreducible representations of the permutations: the overall level, each
    pair's own level, and the rest.
    """

    n: int
    mu: float
    v0: float
    vh: float
    v2: float

    @property
    def entries(self) -> tuple[float, float, float, float]:
        """(m, a, b, c): an entry's mean, and the covariance in the form that `wick` uses."""
        n, p = self.n, self.n * (self.n - 1)
        b = (self.vh - self.v2) / (2 * (n - 2))
        return self.mu / sqrt(p), (self.v0 - self.v2) / p - 4 * b / n, b, self.v2 / 2

    def evaluate(self, terms: ArrayLike) -> Floats:
        """The value of each term of a polynomial from `wick.terms`."""
        rows = np.asarray(terms)
        powers = np.vander([self.n, *self.entries], rows[:, 1:].max() + 1, increasing=True)
        values: Floats = rows[:, 0] * powers[np.arange(5), rows[:, 1:]].prod(axis=1)
        return values

    def means(self) -> Floats:
        """The expectation of each of the 35 observables, by Wick's theorem (section 3.4.2).

        >>> GaussianModel(19, 1.3, 0.5, 0.2, 0.05).means()[4:7].round(6).tolist()
        [2.586188, 22.510169, 345.953078]
        """
        return np.add.reduceat(self.evaluate(_MEAN_TERMS), _MEAN_STARTS)


def fit(values: Floats, n: int) -> GaussianModel:
    """The model whose linear and quadratic moments are those of `values`, (days, 35), on n pairs.

    With a = ⟨Σ M_ij²⟩, b = ⟨Σ_i (Σ_j M_ij)²⟩, c = ⟨(Σ M_ij)²⟩ and h = 2(b − c/n)/(n−2) (section 3.4.1):

        μ = ⟨Σ M_ij⟩/√p    v0 = c/p − μ²    vH = h/(n−1)    v2 = (a − c/p − h) / (n(n−3)/2)

    >>> model = fit(GaussianModel(19, 1.3, 0.5, 0.2, 0.05).means()[None], 19)
    >>> [round(value, 9) for value in (model.mu, model.v0, model.vh, model.v2)]
    [1.3, 0.5, 0.2, 0.05]
    """
    if n < LEAST_PAIRS:
        raise ValueError(f"the model needs at least {LEAST_PAIRS} pairs, got n={n}")
    total, a, b, c = values[:, FITTED].mean(axis=0).tolist()
    p = n * (n - 1)
    mu = total / sqrt(p)
    h = 2 * (b - c / n) / (n - 2)
    return GaussianModel(n, mu, c / p - mu**2, h / (n - 1), (a - c / p - h) / (n * (n - 3) / 2))


def normalised_errors(values: Floats, model: GaussianModel) -> Floats:
    """|model mean − sample mean| / sample SD for the 31 predicted observables (equation 5.1).

    `values` is (days, 35). An observable that never varies has NaN.
    """
    sample = values[:, PREDICTED]
    spread = sample.std(axis=0, ddof=1)
    errors: Floats = np.abs(model.means()[PREDICTED] - sample.mean(axis=0)) / np.where(spread, spread, np.nan)
    return errors


def least_gaussian(errors: Floats, count: int) -> list[int]:
    """The columns, among all 35, of the `count` largest normalised errors (section 6.1.3)."""
    return sorted((np.argsort(-errors, kind="stable")[:count] + PREDICTED.start).tolist())
