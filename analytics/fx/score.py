"""How far a day's correlation structure lies from the days before it, and why (Barnes et al., 6.1)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from analytics.arrays import Floats, Indices
from analytics.fx.correlation import DailyMatrices, DailyMatrix, panel
from analytics.fx.distance import Whitening, whitening
from analytics.fx.model import LEAST_PAIRS, GaussianModel, fit, least_gaussian, normalised_errors
from analytics.fx.observables import NAMES
from analytics.fx.rules import Rules

DRIVERS = 3
SIMILAR_DAYS = 5

LEAST_SPREAD = 0.02
"""A correlation is taken to vary at least this much, so that a pegged pair cannot drive every alert."""


class PairLink(NamedTuple):
    """One correlation: its mean over the baseline, and its value today."""

    first: str
    second: str
    usual: float
    today: float


class Cause(NamedTuple):
    """The correlations behind a score."""

    drivers: dict[str, float]
    """The pairs whose correlations moved most, largest first, by their RMS move in baseline SDs."""
    link: PairLink
    """The first driver's correlation that moved most."""

    def names_any(self, pairs: Iterable[str]) -> bool:
        return not {*self.drivers, self.link.second}.isdisjoint(pairs)


@dataclass(frozen=True)
class AnomalyScore:
    mahalanobis: float
    model: GaussianModel
    """Fitted to the baseline."""
    fit_error: float
    """The model's mean normalised error."""
    similar: dict[int, float]
    """The baseline's nearest days by the same distance, nearest first (section 6.2)."""
    cause: Cause


def feature_columns(errors: Floats, rules: Rules) -> list[int]:
    """Which of the 35 observables make a day's vector."""
    return [NAMES.index(name) for name in rules.observables] or least_gaussian(errors, rules.observable_count)


def baseline_of(pairs: Sequence[str], earlier: Sequence[DailyMatrix], rules: Rules) -> DailyMatrices:
    """The latest counted days, on those of the `pairs` that were there for most of them."""
    return panel(earlier[-rules.baseline_days :], rules.min_presence, pairs)


@dataclass(frozen=True)
class Baseline:
    """The days that a day is compared with, and the Mahalanobis distance that they define."""

    days: DailyMatrices
    model: GaussianModel
    errors: Floats
    columns: list[int]
    """The least Gaussian observables, which make a day's vector."""
    vectors: Floats
    kept: Indices
    """The days that remain once the most distant are dropped, since they would mask others."""
    space: Whitening

    @classmethod
    def fit(cls, pairs: Sequence[str], earlier: Sequence[DailyMatrix], rules: Rules) -> Self | None:
        """The baseline for a day on which `pairs` count; None if too few earlier days are complete."""
        days = baseline_of(pairs, earlier, rules)
        if len(days.days) < rules.min_baseline_days or len(days.pairs) < LEAST_PAIRS:
            return None
        values = days.observables()
        model = fit(values, len(days.pairs))
        errors = normalised_errors(values, model)
        if np.isnan(errors).any():
            return None  # Days that never differ give no scale to measure by.
        columns = feature_columns(errors, rules)
        vectors = values[:, columns]
        nearest_first = np.argsort(whitening(vectors).distance(vectors), kind="stable")
        kept = np.sort(nearest_first[: len(vectors) - len(vectors) // rules.trim_one_in])
        return cls(days, model, errors, columns, vectors, kept, whitening(vectors[kept]))

    def score(self, today: DailyMatrix) -> AnomalyScore:
        vector = DailyMatrices(self.days.pairs, (today,)).observables()[0, self.columns]
        gaps = np.linalg.norm((self.vectors - vector) @ self.space.axes, axis=1)
        return AnomalyScore(
            float(self.space.distance(vector)),
            self.model,
            float(self.errors.mean()),
            {self.days.days[i].day: float(gaps[i]) for i in np.argsort(gaps, kind="stable")[:SIMILAR_DAYS]},
            self.cause(today.on(self.days.pairs)),
        )

    def distances(self, values: Floats) -> Floats:
        """The distance of each row of 35 observables. A row gets the same bits alone as in any batch."""
        return self.space.distance(np.ascontiguousarray(values[:, None, self.columns]))[:, 0]

    @cached_property
    def high_distance(self) -> float:
        """The distance that one in ten of the baseline's own days exceed."""
        return float(np.quantile(self.space.distance(self.vectors), 0.9))

    def cause(self, matrix: Floats) -> Cause:
        """What moved most in a matrix of the baseline's pairs."""
        pairs, (usual, variance) = self.days.pairs, self._usual
        moves = (matrix - usual) ** 2 / variance
        drivers = {pairs[row]: size for row, size in attribute(moves).items()}
        i = pairs.index(next(iter(drivers)))
        j = int(moves[i].argmax())
        return Cause(drivers, PairLink(pairs[i], pairs[j], float(usual[i, j]), float(matrix[i, j])))

    @cached_property
    def _usual(self) -> tuple[Floats, Floats]:
        """Each correlation's mean and variance."""
        matrices = DailyMatrices(self.days.pairs, tuple(self.days.days[i] for i in self.kept)).matrices()
        usual = matrices.mean(axis=0)
        variance = np.einsum("dij,dij->ij", matrices, matrices) / len(matrices) - usual**2
        return usual, np.maximum(variance, LEAST_SPREAD**2)


def attribute(moves: Floats) -> dict[int, float]:
    """The few rows that account for a symmetric matrix of squared moves, each with its RMS.

    A correlation has two ends. Once one is named, the move no longer counts against the other; and a row
    a third the size of the first, or less, is not named.

    >>> attribute(np.array([[0.0, 9.0, 9.0], [9.0, 0.0, 1.0], [9.0, 1.0, 0.0]]))
    {0: 3.0}
    """
    left = moves.copy()
    named: dict[int, float] = {}
    for _ in range(DRIVERS):
        sizes = np.sqrt(left.sum(axis=1) / (len(left) - 1))
        row = int(sizes.argmax())
        if named and sizes[row] <= max(named.values()) / 3:
            break
        named[row] = float(sizes[row])
        left[row] = left[:, row] = 0
    return named
