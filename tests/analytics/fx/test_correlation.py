"""Which pairs and days count, and the daily matrix."""

import numpy as np
import pytest

from analytics.fx.correlation import daily_matrix, panel
from analytics.fx.returns import BarReturns
from analytics.fx.rules import Rules


def noise(pairs):
    values = np.random.default_rng(0).standard_normal((288, len(pairs)))
    return BarReturns(tuple(pairs), values, np.ones(values.shape, bool))


def test_a_pair_counts_if_it_moved_and_was_quoted_in_enough_bars():
    returns = noise("ABCDEF")
    returns.quoted[202:, 0] = returns.quoted[201:, 1] = False
    returns.values[:, 2] = 0
    assert daily_matrix(0, returns, Rules()).pairs == tuple("ADEF")
    returns.values[:, 3] = 0
    assert daily_matrix(0, returns, Rules()) is None


def test_longer_bars_sample_every_third_price():
    returns = noise("ABCD")
    coarse = np.diff(returns.values.cumsum(axis=0)[2::3], axis=0, prepend=0)
    matrix = daily_matrix(0, returns, Rules(bar_minutes=15)).matrix
    a, b = coarse.T[:2]
    assert matrix[0, 1] == pytest.approx(a @ b / np.sqrt((a @ a) * (b @ b)))


def test_a_panel_keeps_the_usual_pairs_and_their_complete_days():
    line_ups = ["ABCDEF"] * 7 + ["ABCDE"] * 2 + ["ABCDF"]
    days = [daily_matrix(day, noise(pairs), Rules()) for day, pairs in enumerate(line_ups)]
    usual = panel(days, 0.9)
    assert (usual.pairs, len(usual.days)) == (tuple("ABCDE"), 9)
    without_e = panel(days, 0.9, among="ABCDF")
    assert (without_e.pairs, len(without_e.days)) == (tuple("ABCD"), 10)
