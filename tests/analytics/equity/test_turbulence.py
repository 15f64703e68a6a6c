"""A session's turbulence, against the dense formula and a separate implementation's table."""

import numpy as np
import pytest

from analytics.equity.turbulence import turbulence


def market(days, symbols):
    random = np.random.default_rng(0)
    return 0.01 * (random.normal(size=(days, 1)) + random.normal(size=(days, symbols)))


@pytest.mark.parametrize("symbols", [30, 300])
def test_only_symbols_that_are_present_and_move_take_part(symbols):
    returns = market(251, symbols)
    returns[:26, 0] = returns[-1, 1] = returns[:25, 3] = np.nan
    returns[:-1, 2] = 0
    kept = np.nan_to_num(returns[:, 3:])
    z = kept / np.sqrt(np.mean(kept[:-1] ** 2, axis=0))
    values, vectors = np.linalg.eigh(z[:-1].T @ z[:-1] / 250)
    terms = (z[-1] @ vectors[:, -10:]) ** 2 / values[-10:] / 10

    found = turbulence(returns[:-1], returns[-1])

    assert np.flatnonzero(np.isnan(found.parts)).tolist() == [0, 1, 2]
    assert found.score**2 == pytest.approx(terms.sum()) == np.nansum(found.parts)
    assert found.first_share == pytest.approx(terms[-1] / terms.sum())


def test_two_symbols_have_no_turbulence():
    assert turbulence(market(250, 3), np.array([0.01, 0.02, np.nan])) is None


def test_a_few_returns_do_not_stand_for_the_whole_watch():
    returns = market(251, 40)
    returns[-1, 5:] = np.nan
    assert turbulence(returns[:-1], returns[-1]) is None


def test_a_rotation_is_told_from_a_common_move():
    baseline, sides = market(250, 20), np.repeat([1, -1], 10)
    baseline += 0.005 * np.random.default_rng(1).normal(size=(250, 1)) * sides
    assert turbulence(baseline, np.full(20, -0.05)).first_share > 0.9
    assert turbulence(baseline, 0.05 * sides).first_share < 0.1
