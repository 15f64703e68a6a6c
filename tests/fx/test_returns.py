"""Holes and bad prints, against the rule written out bar by bar."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.fx.correlation import daily_matrix, panel
from analytics.fx.returns import BarReturns, Bars, clean
from analytics.fx.rules import Rules

PRICES = st.sampled_from([math.nan, 1.0, 1.01, 1.03, 1.06, 100.0])


def literal_returns(prices):
    accepted = quoted = None
    was_bad, returns, bad = False, [], []
    for price in prices:
        move, is_bad = 0.0, False
        if not math.isnan(price):
            is_bad = quoted is not None and abs(math.log(price / quoted)) > 0.04 and not was_bad
            quoted, was_bad = price, is_bad
            if not is_bad:
                move, accepted = math.log(price / (accepted or price)), price
        returns.append(move)
        bad.append(is_bad)
    return returns, bad


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(PRICES, min_size=1, max_size=6), min_size=1, max_size=5))
def test_days_cleaned_one_at_a_time_follow_the_rule(days):
    last, returns, bad = {}, [], []
    for day, prices in enumerate(days):
        cleaned = clean(Bars(17_000 + day, ("EUR/USD",), np.array(prices)[:, None]), last, Rules())
        last = cleaned.last
        returns += cleaned.returns.values.ravel().tolist()
        bad += cleaned.bad_prints.ravel().tolist()
    expected_returns, expected_bad = literal_returns([price for prices in days for price in prices])
    assert returns == pytest.approx(expected_returns, abs=1e-12)
    assert bad == expected_bad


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
