"""Bad prints and gaps, against the rules written out bar by bar."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.fx.cleaning import clean
from analytics.fx.returns import Bars
from analytics.fx.rules import Rules
from tests.analytics.fx.support import number, real_days, real_readings

PAIRS = ("EUR/GBP", "EUR/USD", "USD/JPY")
SD = 1e-3
WEDNESDAY, FRIDAY = number("2021-07-21"), number("2021-07-23")


def literal(rows, usual_sd, lone_jump):
    """The returns, and which bars are held."""
    accepted, runs, returns, held = {}, dict.fromkeys(PAIRS, 0), [], []
    for row in rows:
        quotes = {pair: math.log(price) for pair, price in zip(PAIRS, row, strict=True) if price > 0}
        moves = {pair: quote - accepted.get(pair, quote) for pair, quote in quotes.items()}
        jumps = {pair: abs(move) / usual_sd[pair] for pair, move in moves.items() if pair in usual_sd}
        for pair in PAIRS:
            lone, most = abs(moves.get(pair, 0)) > 0.04, 1
            if lone_jump and pair in jumps:
                related = [jumps[p] for p in jumps if p != pair and {*p.split("/")} & {*pair.split("/")}]
                shared = any(jump >= 4 and jump >= jumps[pair] / 5 for jump in related)
                lone, most = jumps[pair] > lone_jump and not shared, 2
            held.append(lone and runs[pair] < most)
            move = 0 if held[-1] else moves.get(pair, 0)
            returns.append(0 if lone and abs(move) > math.log(5) else move)
            if pair in quotes:
                runs[pair] = runs[pair] + 1 if held[-1] else 0
                accepted[pair] = accepted[pair] if held[-1] else quotes[pair]
    return returns, held


ROWS = st.tuples(*[st.sampled_from([math.nan, 1.0, 1.001, 1.006, 1.02, 1.07, 100.0])] * 3)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.lists(ROWS, min_size=1, max_size=6), min_size=1, max_size=4),
    st.sets(st.sampled_from(PAIRS), max_size=1),
    st.sampled_from([10, 10, 0]),
)
def test_days_cleaned_one_at_a_time_follow_the_rule(days, new_pairs, lone_jump):
    usual_sd = {pair: SD for pair in PAIRS if pair not in new_pairs}
    last, returns, held = {}, [], []
    for day, rows in enumerate(days, start=WEDNESDAY):
        cleaned = clean(Bars(day, PAIRS, np.array(rows)), last, usual_sd, Rules(lone_jump=lone_jump))
        last = cleaned.last
        returns += cleaned.returns.values.ravel().tolist()
        held += cleaned.held.ravel().tolist()
    expected_returns, expected_held = literal([row for rows in days for row in rows], usual_sd, lone_jump)
    assert held == expected_held
    assert returns == pytest.approx(expected_returns, abs=1e-12)


def last_day(quotes, first_day=WEDNESDAY):
    """One pair's last day, from its log prices in SDs by bar since the first day's start."""
    logs = np.full((max(quotes) // 288 + 1) * 288, np.nan)
    logs[list(quotes)] = list(quotes.values())
    last = {}
    for day, prices in enumerate(np.exp(SD * logs).reshape(-1, 288, 1), start=first_day):
        if not np.isnan(prices).all():
            cleaned = clean(Bars(day, PAIRS[:1], prices), last, {PAIRS[0]: SD}, Rules())
            last = cleaned.last
    return cleaned


@pytest.mark.parametrize(
    ("quotes", "first_day", "span"),
    [
        pytest.param({10: 0, 19: 6}, WEDNESDAY, 9, id="empty bars"),
        pytest.param({280: 0, 2 * 288 + 1: 6}, WEDNESDAY, 297, id="a day without quotes"),
        pytest.param({251: 0, 2 * 288 + 252: 6}, FRIDAY, 1, id="a weekend"),
        pytest.param({285: 0, 287: 30, 288: 30, 289: 30}, WEDNESDAY, 2, id="held bars"),
        pytest.param(dict.fromkeys(range(280, 300), 0) | {300: 6}, WEDNESDAY, 20, id="a stalled price"),
        pytest.param(dict.fromkeys(range(10, 15), 0) | {15: 6}, WEDNESDAY, 1, id="a quiet price"),
    ],
)
def test_a_return_is_spread_over_the_open_bars_that_it_spans(quotes, first_day, span):
    cleaned, bar = last_day(quotes, first_day), max(quotes)
    assert cleaned.per_bar.values[bar % 288, 0] == pytest.approx(SD * quotes[bar] / math.sqrt(span))


@pytest.mark.parametrize(
    ("quotes", "expected"),
    [
        ({286: 0, 287: 30, 288: 1}, (1, 30, "taken back")),
        ({285: 0, 286: 12, 287: 40, 288: 39}, (1, 40, "accepted")),
        ({0: 0, 1: 4600, 2: 4600, 3: 4600}, (4, 4600, "change of units")),
        ({0: 0, 1: 24, 2: 0}, None),
        ({0: 0, 4: 48, 5: 48, 6: 48}, None),
        ({0: 0, 1: 30, 2: 30}, None),
    ],
)
def test_a_held_jump_above_25_sds_is_suspect_once_it_is_settled(quotes, expected):
    found = [(jump.end % 288, round(jump.size), jump.outcome) for jump in last_day(quotes).suspects]
    assert found == ([expected] if expected else [])


@pytest.mark.slow
def test_the_held_bars_of_three_years_match_the_reference(shared):
    expected = set(pd.read_csv(shared / "expected/fx_held_bars_2022_2024.csv").itertuples(index=False))
    days, found = real_days(shared, "2022_2024_9pairs"), real_readings(shared, "2022_2024_9pairs")
    held = {
        (f"{np.datetime64((bars.day * 288 + bar) * 300, 's')}Z", bars.pairs[pair])
        for bars, reading in zip(days, found, strict=True)
        for bar, pair in np.argwhere(~np.isnan(bars.prices) & ~reading.returns.quoted).tolist()
    }
    assert len(held & expected) >= 0.9 * len(held | expected)
