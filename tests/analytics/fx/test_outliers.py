"""Which returns are doubtful, and the estimates that take their place."""

import numpy as np
import pytest

from analytics.fx.outliers import doubtful_bars
from analytics.fx.regression import estimated_products
from analytics.fx.returns import BarReturns

ROWS, AT = 400, 300


def market(changes, empty=()):
    """Three pairs that always move together by 1, but for the `changes` by (row, pair)."""
    values, quoted = np.resize([[1.0] * 3, [-1.0] * 3], (ROWS, 3)), np.ones((ROWS, 3), bool)
    for (row, pair), value in changes.items():
        values[AT + row, pair] = value
    for row, pair in empty:
        values[AT + row, pair], quoted[AT + row, pair] = 0, False
    return BarReturns(("A", "B", "C"), values, quoted)


def doubts(returns, end):
    bars = doubtful_bars(returns, np.array([end])).get(end, np.zeros((0, 0)))
    return [(row + end - 288 - AT, pair) for row, pair in np.argwhere(bars).tolist()]


GAP = [(row, 0) for row in range(3)]
FROZEN = dict.fromkeys(GAP, 0)
COARSE = {(row, 0): 0 for row in range(-AT, -20, 2)}
CASES = {
    "a print": (market({(0, 0): 8, (1, 0): -8}), [(0, 0), (1, 0)]),
    "a print of two bars": (market({(0, 0): 8, (2, 0): -8}), GAP),
    "a print whose way back was held": (market({(0, 0): 8, (3, 0): -8}, [(2, 0)]), [*GAP, (3, 0)]),
    "a small print": (market({(0, 0): 3, (1, 0): -3}), []),
    "a jump that stays": (market({(0, 0): 8}), []),
    "a shared jump and return": (market({(0, 0): 8, (1, 0): -8, (0, 1): 6, (1, 1): -6}), []),
    "a print against another's jump": (market({(0, 0): 8, (1, 0): -8, (0, 1): -8}), [(0, 0), (1, 0)]),
    "a gap that ends in a large move": (market({(3, 0): 9}, GAP), [*GAP, (3, 0)]),
    "a gap during another's large move": (market({(1, 1): 9}, GAP), [*GAP, (3, 0)]),
    "a gap in a calm market": (market({}, GAP), []),
    "a held jump that was accepted": (market({(2, 0): 20}, GAP[:2]), []),
    "a held jump beside another's smaller one": (market({(2, 0): 30, (1, 1): 9}, GAP[:2]), []),
    "an empty bar during another's large move": (market({(0, 1): 9}, GAP[:1]), GAP[:2]),
    "a repeat during another's large move": (market({(0, 0): 0, (0, 1): 9}), GAP[:2]),
    "a freeze that ends in a large move": (market(FROZEN | {(3, 0): 9}), [*GAP, (3, 0)]),
    "a freeze in a calm market": (market(FROZEN), []),
    "a coarse tick that stands still and jumps": (market(COARSE | FROZEN | {(3, 0): 9}), []),
    "a held jump after one repeat": (market({(-1, 0): 0, (2, 0): 20}, GAP[:2]), []),
}


@pytest.mark.parametrize("case", CASES)
def test_the_bars_in_doubt(case):
    returns, expected = CASES[case]
    assert doubts(returns, ROWS) == expected


@pytest.mark.parametrize("case", CASES)
def test_a_doubt_rests_on_no_later_bar(case):
    returns, _ = CASES[case]
    for end in range(AT, AT + 8):
        assert doubts(returns.rows(np.arange(ROWS) < end), end) == doubts(returns, end)


def test_a_jump_is_in_doubt_for_ten_minutes():
    returns = market({(0, 0): 8})
    assert [bool(doubts(returns, AT + bars)) for bars in range(5)] == [False, True, True, False, False]


def test_estimated_products_are_unbiased_where_pairs_miss_different_bars():
    rng, missed = np.random.default_rng(0), np.zeros((288, 3), bool)
    missed[10:70, 0] = missed[50:110, 1] = missed[120:125] = True
    covariance = np.array([[1, 0.8, 0.5], [0.8, 1, 0.3], [0.5, 0.3, 1]])
    days = rng.multivariate_normal(np.zeros(3), covariance, (400, 288))
    estimates = estimated_products(days * ~missed, np.broadcast_to(missed, days.shape)).products
    np.testing.assert_allclose(np.mean(estimates, axis=0) / 288, covariance, atol=0.015)


def test_a_pair_s_own_returns_are_kept_while_another_is_estimated():
    values, missed = np.random.default_rng(0).standard_normal((288, 3)), np.zeros((288, 3), bool)
    missed[10:70, 0] = missed[200, 1] = True
    values[30, 1] = 50
    [products], _ = estimated_products((values * ~missed)[None], missed[None])
    assert products[1, 1] == pytest.approx((values[:, 1] ** 2).sum(), 0.01)


def test_a_window_is_estimated_to_the_same_bits_alone_as_among_others():
    rng = np.random.default_rng(0)
    values, missed = rng.standard_normal((6, 288, 10)), rng.random((6, 288, 10)) < 0.01
    values[..., 2] = values[..., 0] - values[..., 1]  # A cross rate, which makes the moments singular.
    together = estimated_products(values, missed).products
    for one in range(6):
        [alone], _ = estimated_products(values[[one]], missed[[one]])
        assert alone.tobytes() == together[one].tobytes()
        np.testing.assert_allclose(alone[2, 2], (values[one, :, 2] ** 2).sum(), rtol=1e-6)


def test_fitted_values_over_a_large_move_do_not_flatter_an_estimate():
    rng, missed = np.random.default_rng(0), np.zeros((288, 2), bool)
    values = rng.multivariate_normal(np.zeros(2), [[1, 0.8], [0.8, 1]], 288)
    values[30], missed[10:70, 0] = 50, True
    _, [explained] = estimated_products((values * ~missed)[None], missed[None])
    assert explained == pytest.approx([0.64, 1], abs=0.05)
