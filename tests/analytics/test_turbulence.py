"""Turbulence against the textbook Mahalanobis distance and a literal sum over eigenpairs."""

import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis

from analytics.turbulence import Components


def market(days, instruments, strength, seed=0):
    random = np.random.default_rng(seed)
    return strength * random.normal(size=(days, 1)) + random.normal(size=(days, instruments))


def literal_terms(baseline, z):
    """(k, N): z_i u_i (u·z) / (kλ), for each leading eigenpair."""
    moments = baseline.T @ baseline / len(baseline)
    values, vectors = np.linalg.eigh(moments)
    kept = []
    for value, u in zip(values[::-1], vectors.T[::-1], strict=True):
        kept.append((value, u))
        if len(kept) == 10 or sum(value for value, _ in kept) >= 0.95 * np.trace(moments):
            break
    return np.array([z * u * (u @ z) / (len(kept) * value) for value, u in kept])


@pytest.mark.parametrize("strength", [0, 1, 4, 30])
@pytest.mark.parametrize(("days", "instruments"), [(60, 1), (60, 4), (60, 25), (60, 60), (60, 90), (3, 40)])
def test_distance_parts_and_first_share_are_the_literal_sums(days, instruments, strength):
    baseline, rows = np.split(market(days + 5, instruments, strength), [days])
    terms = np.array([literal_terms(baseline, z) for z in rows])
    squares = terms.sum(axis=(1, 2))
    for usual in Components.of_baseline(baseline), Components.of_moments(baseline.T @ baseline / days):
        assert len(usual.eigenvalues) == terms.shape[1]
        assert usual.squared_distance(rows) == pytest.approx(squares)
        assert usual.parts(rows) == pytest.approx(terms.sum(axis=1))
        assert usual.first_share(rows) == pytest.approx(terms[:, 0].sum(axis=1) / squares)
        assert usual.squared_distance(rows[0]) == pytest.approx(squares[0])
        assert usual.parts(rows[0]) == pytest.approx(terms[0].sum(axis=0))
        assert usual.squared_distance(baseline).mean() == pytest.approx(1)


@pytest.mark.parametrize("rank", [1, 4, 30, 300])
def test_a_wide_baseline_gives_the_literal_sums_and_the_same_bits_each_time(rank):
    baseline, (z,) = np.split(market(251, rank, 1) @ market(rank, 300, 0, seed=1), [250])
    parts, again = (Components.of_baseline(baseline).parts(z) for _ in range(2))
    assert parts == pytest.approx(literal_terms(baseline, z).sum(axis=0), abs=1e-8)
    assert (parts == again).all()


def test_with_every_component_it_is_the_mahalanobis_distance():
    baseline, (z,) = np.split(market(201, 5, 0.5), [200])
    textbook = mahalanobis(z, np.zeros(5), np.linalg.inv(baseline.T @ baseline / 200))
    assert Components.of_baseline(baseline).squared_distance(z) == pytest.approx(textbook**2 / 5)


def test_a_direction_that_the_baseline_never_took_is_left_out():
    legs = market(100, 2, 0)
    usual = Components.of_baseline(np.column_stack([legs, legs[:, 0] - legs[:, 1]]))
    assert usual.squared_distance(np.array([1.0, -1, -1])) == pytest.approx(0)


def test_no_move_has_no_distance_and_no_share():
    usual = Components.of_baseline(market(50, 4, 1))
    assert usual.squared_distance(np.zeros(4)) == usual.first_share(np.zeros(4)) == 0


def test_a_flat_baseline_is_refused():
    with pytest.raises(ValueError, match="not all 0"):
        Components.of_baseline(np.zeros((30, 4)))
