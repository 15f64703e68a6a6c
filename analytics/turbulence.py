"""Turbulence: how far returns lie from what a baseline's correlation structure allows.

It is the Mahalanobis distance of Kritzman and Li, *Skulls, Financial Turbulence, and Risk Management* (2010),
on the leading components only, since a short baseline of many instruments says little about the others:

    d² = (1/k) Σ (u·z)² / λ

z holds the standardised returns of N instruments, and (λ, u) are the k leading eigenpairs of the baseline's
second moments. Over the baseline itself, d² has a mean of 1.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from analytics.arrays import Floats

TRACE_SHARE = 0.95
MOST_COMPONENTS = 10
_LANCZOS_FROM = 200
"""From this size on, iterating for a few eigenpairs is quicker than reducing the whole matrix."""


@dataclass(frozen=True)
class Components:
    """The fewest leading eigenpairs of a baseline that reach 95% of its trace, and 10 at most.

    Each method takes one row of returns, (N,), or many, (rows, N). Two instruments that moved together:

    >>> usual = Components.of_moments(np.array([[1.0, 0.8], [0.8, 1.0]]))
    >>> usual.eigenvalues.round(6)
    array([1.8, 0.2])
    >>> together, apart = [3.0, 3.0], [3.0, -3.0]
    >>> usual.squared_distance(np.array([together, apart])).round(6)
    array([ 5., 45.])
    >>> usual.first_share(np.array([together, apart])).round(6)
    array([1., 0.])
    >>> usual.parts(np.array(apart)).round(6)
    array([22.5, 22.5])
    """

    eigenvalues: Floats
    """(k,), largest first."""
    vectors: Floats
    """(N, k): the unit eigenvectors."""

    @classmethod
    def of_moments(cls, moments: Floats) -> Self:
        """From the (N, N) second moments S of standardised returns."""
        size, trace = len(moments), moments.trace()
        if not trace > 0:
            raise ValueError(
                f"a baseline needs returns that are not all 0; its moments have a trace of {trace}"
            )
        if size < _LANCZOS_FROM:
            rising, vectors = eigh(moments, subset_by_index=(max(size - MOST_COMPONENTS, 0), size - 1))
        else:
            product = LinearOperator(moments.shape, moments.dot, dtype=moments.dtype)
            rising, vectors = eigsh(product, MOST_COMPONENTS, which="LA", tol=1e-9, rng=0)
        eigenvalues = rising[::-1]
        k = np.searchsorted(eigenvalues.cumsum(), TRACE_SHARE * trace) + 1
        return cls(eigenvalues[:k], vectors[:, ::-1][:, :k])

    @classmethod
    def of_baseline(cls, baseline: Floats) -> Self:
        """From the (days, N) standardised returns Z, whose second moments are S = ZᵀZ / days.

        With fewer days than instruments, it works on the smaller ZZᵀ / days. That has the same eigenvalues,
        and its eigenvector v gives u = Zᵀv / √(days λ).

        >>> Components.of_baseline(np.array([[1.0, 1, 1], [-1, -1, -1]])).eigenvalues.round(6)
        array([3.])
        """
        days, instruments = baseline.shape
        if instruments <= days:
            return cls.of_moments(baseline.T @ baseline / days)
        gram = cls.of_moments(baseline @ baseline.T)
        return cls(gram.eigenvalues / days, (gram.vectors.T @ baseline).T / np.sqrt(gram.eigenvalues))

    def terms(self, z: Floats) -> Floats:
        """Each component's term of d², (u·z)² / (kλ): (k,) or (rows, k)."""
        return (z @ self.vectors) ** 2 / self._divisors

    def squared_distance(self, z: Floats) -> Floats:
        """d², for each row."""
        return np.asarray(self.terms(z).sum(axis=-1))

    def parts(self, z: Floats) -> Floats:
        """Each instrument's part of d², z_i Σ u_i (u·z) / (kλ). They sum to d², and some can be negative."""
        return z * ((z @ self.vectors / self._divisors) @ self.vectors.T)

    def first_share(self, z: Floats) -> Floats:
        """The share of d² in the first component, where everything moves together; the rest is rotation.

        It is 0 where d² is.
        """
        terms = self.terms(z)
        return np.asarray(terms[..., 0] / np.maximum(terms.sum(axis=-1), np.finfo(np.float64).tiny))

    @property
    def _divisors(self) -> Floats:
        return len(self.eigenvalues) * self.eigenvalues
