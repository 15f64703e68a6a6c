"""How far a day's correlation structure lies from the days before it, and why (Barnes et al., 6.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analytics.arrays import Floats
from analytics.fx.correlation import DailyMatrices, DailyMatrix, panel
from analytics.fx.distance import whitening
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


@dataclass(frozen=True)
class AnomalyScore:
    mahalanobis: float
    model: GaussianModel
    """Fitted to the baseline."""
    fit_error: float
    """The model's mean normalised error."""
    similar: dict[int, float]
    """The baseline's nearest days by the same distance, nearest first (section 6.2)."""
    drivers: dict[str, float]
    """The pairs whose correlations moved most, largest first, by their RMS move in baseline SDs."""
    link: PairLink
    """The first driver's correlation that moved most."""


def feature_columns(errors: Floats, rules: Rules) -> list[int]:
    """Which of the 35 observables make a day's vector."""
    return [NAMES.index(name) for name in rules.observables] or least_gaussian(errors, rules.observable_count)


def baseline_of(today: DailyMatrix, earlier: Sequence[DailyMatrix], rules: Rules) -> DailyMatrices:
    """The latest counted days, on those of today's pairs that were there for most of them."""
    return panel(earlier[-rules.baseline_days :], rules.min_presence, today.pairs)


def score(today: DailyMatrix, earlier: Sequence[DailyMatrix], rules: Rules) -> AnomalyScore | None:
    """Today's Mahalanobis distance from the counted days before it; None if too few are complete.

    The vector holds the baseline's least Gaussian observables. The baseline's most distant days are
    dropped once, since they would mask others.
    """
    baseline = baseline_of(today, earlier, rules)
    if len(baseline.days) < rules.min_baseline_days or len(baseline.pairs) < LEAST_PAIRS:
        return None
    values = baseline.observables()
    model = fit(values, len(baseline.pairs))
    errors = normalised_errors(values, model)
    if np.isnan(errors).any():
        return None  # Days that never differ give no scale to measure by.
    columns = feature_columns(errors, rules)
    vectors, vector = values[:, columns], today.observables(baseline.pairs)[columns]

    nearest_first = np.argsort(whitening(vectors).distance(vectors), kind="stable")
    kept = np.sort(nearest_first[: len(vectors) - len(vectors) // rules.trim_one_in])
    space = whitening(vectors[kept])
    gaps = np.linalg.norm((vectors - vector) @ space.axes, axis=1)
    return AnomalyScore(
        float(space.distance(vector)),
        model,
        float(errors.mean()),
        {baseline.days[i].day: float(gaps[i]) for i in np.argsort(gaps, kind="stable")[:SIMILAR_DAYS]},
        *_moves(today, DailyMatrices(baseline.pairs, tuple(baseline.days[i] for i in kept))),
    )


def _moves(today: DailyMatrix, baseline: DailyMatrices) -> tuple[dict[str, float], PairLink]:
    pairs, matrices, now = baseline.pairs, baseline.matrices(), today.on(baseline.pairs)
    usual = matrices.mean(axis=0)
    variance = np.einsum("dij,dij->ij", matrices, matrices) / len(matrices) - usual**2
    moves = (now - usual) ** 2 / np.maximum(variance, LEAST_SPREAD**2)
    drivers = {pairs[row]: size for row, size in attribute(moves).items()}
    i = pairs.index(next(iter(drivers)))
    j = int(moves[i].argmax())
    return drivers, PairLink(pairs[i], pairs[j], float(usual[i, j]), float(now[i, j]))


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
