"""What the accidents of a feed do to the alerts on real bars."""

from dataclasses import replace

import numpy as np
import pytest

from analytics.fx.calendar import BAR_NS
from corrwatch.clock import DAY, HOUR
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK
from tests.analytics.fx.support import CRYPTO, number, real_days, real_readings
from tests.corrwatch.markets.fx.real_alerts import (
    FX_SETS,
    NINE,
    SEVEN,
    episodes,
    measured_again,
    notices,
    real_records,
)
from tests.support.marks import quick_only


def bad_print(rng, prices, bar, pair):
    factor = rng.choice([1.005, 1.01, 1.03, 1.1, 2, 100]) ** rng.choice([-1, 1])
    prices[bar : bar + rng.integers(1, 3), pair] *= factor


def silent_pair(rng, prices, bar, pair):
    prices[bar : bar + rng.integers(24, 73), pair] = np.nan


def repeated_price(rng, prices, bar, pair):
    prices[bar : bar + rng.integers(24, 73), pair] = prices[bar - 1, pair]


def six_hour_hole(rng, prices, bar, pair):
    prices[bar : bar + 72] = np.nan


ACCIDENTS = [bad_print, silent_pair, repeated_price, six_hour_hole]
TRIES = [6, pytest.param(60, marks=pytest.mark.slow)]


def with_accident(shared, name, index, accident, rng, first_bar, last_bar):
    """The records of a day on which an accident begins between two bars, and of the next."""
    bars, following = real_days(shared, name)[index : index + 2]
    prices = bars.prices.copy()
    accident(rng, prices, rng.integers(first_bar, last_bar + 1), rng.integers(len(bars.pairs)))
    return measured_again(shared, name, index, [replace(bars, prices=prices), following])


def calm_days(shared, name):
    """The armed days on which no alert was up, nor on the next."""
    records = real_records(shared, name)
    return [
        index
        for index, record in enumerate(records[:-1])
        if "threshold" in record.reading.values
        and not (record.reading.episodes or records[index + 1].reading.episodes)
    ]


def false_alerts(shared, name, accident, tries):
    """The notices that the accident gives on each of so many days that had none."""
    calm, rng = calm_days(shared, name), np.random.default_rng(0)
    days = (
        with_accident(shared, name, i, accident, rng, 1, 216) for i in rng.choice(calm, tries, replace=False)
    )
    return [notices(found, SHOCK, ANOMALY) for found in days]


@pytest.mark.parametrize("accident", ACCIDENTS)
@pytest.mark.parametrize("name", quick_only([*FX_SETS, CRYPTO], SEVEN))
def test_an_accident_raises_no_market_alert(shared, name, accident):
    assert false_alerts(shared, name, accident, 6) == [[]] * 6


@pytest.mark.slow
@pytest.mark.parametrize("accident", ACCIDENTS)
@pytest.mark.parametrize("name", [*FX_SETS, CRYPTO])
def test_none_of_many_accidents_raises_a_market_alert(shared, name, accident):
    assert false_alerts(shared, name, accident, 60) == [[]] * 60


def alerts_of_stall(shared, name, index, pair, bars, repeated):
    """The market notices of a day on which a pair stands still in these bars, and of the next."""

    def stall(rng, prices, *_):
        column = real_days(shared, name)[index].pairs.index(pair) if pair else slice(None)
        prices[bars, column] = prices[bars.start - 1, column] if repeated else np.nan

    return notices(with_accident(shared, name, index, stall, np.random.default_rng(0), 1, 1), SHOCK, ANOMALY)


def stalls(shared, name, lengths, at_largest_move, rng):
    """A calm day, a pair and its bars for a stall of each length."""
    calm = calm_days(shared, name)
    for length in lengths:
        index = int(rng.choice(calm))
        returns = real_readings(shared, name)[index].returns
        covered = (returns.values**2).sum(axis=1).argmax() if at_largest_move else rng.integers(288)
        start = max(int(covered - rng.integers(length)), 1)
        yield index, str(rng.choice(returns.pairs)), slice(start, start + length)


EVERY_LENGTH = [*range(1, 73), *range(1, 13), *range(1, 13)]
"""Up to six hours. Those of an hour or less are the hardest to tell from a quiet market, and come thrice."""

STILL_FALSE = [
    (SEVEN, 596, "EUR/GBP", slice(149, 201), True),
    (NINE, 699, "GBP/USD", slice(129, 184), False),
    (NINE, 855, "USD/JPY", slice(75, 79), True),
    (CRYPTO, 105, "SOL/USDT", slice(77, 81), True),
]
"""Stalls over the day's largest move that raise an alert, as docs/fx.md admits. The short ones catch up in
one jump, which is also what a real shock after a quiet spell looks like."""


@pytest.mark.parametrize("lengths", quick_only([(1, 2, 6), EVERY_LENGTH], (1, 2, 6)), ids=["few", "all"])
@pytest.mark.parametrize("at_largest_move", quick_only([False, True], True))
@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("name", quick_only([*FX_SETS, CRYPTO], SEVEN))
def test_a_stall_of_any_length_raises_no_market_alert(shared, name, repeated, at_largest_move, lengths):
    tried = stalls(shared, name, lengths, at_largest_move, np.random.default_rng(0))
    false = [(name, *stall) for stall in tried if alerts_of_stall(shared, name, *stall, repeated)]
    assert [stall for stall in false if stall not in [known[:-1] for known in STILL_FALSE]] == []


@pytest.mark.parametrize(
    ("name", "index", "pair", "bars", "repeated"),
    [
        pytest.param(CRYPTO, 379, "LTC/USDT", slice(227, 235), True, id="a freeze in a crash"),
        pytest.param(CRYPTO, 393, "TRX/USDT", slice(170, 178), True, id="a freeze that catches up"),
        pytest.param(NINE, 759, "AUD/USD", slice(148, 154), True, id="a freeze over news"),
        pytest.param(NINE, 296, "EUR/USD", slice(160, 166), True, id="a freeze in the daily score"),
        pytest.param(CRYPTO, 105, "ATOM/USDT", slice(78, 84), True, id="a freeze as a rotation"),
        pytest.param(SEVEN, 215, "NZD/USD", slice(250, 256), True, id="a freeze as a lone jump"),
        pytest.param(NINE, 165, "GBP/USD", slice(150, 151), True, id="one repeat"),
        pytest.param(CRYPTO, 133, "DOT/USDT", slice(34, 36), True, id="two repeats of a coarse tick"),
        pytest.param(NINE, 244, "GBP/USD", slice(149, 151), False, id="two empty bars"),
        pytest.param(CRYPTO, 132, None, slice(184, 256), False, id="a hole that leaves fewer pairs"),
        pytest.param(CRYPTO, 200, "ETH/USDT", slice(209, 275), False, id="an estimate that looks good"),
        *(pytest.param(*stall, marks=pytest.mark.xfail(strict=True)) for stall in STILL_FALSE),
    ],
)
def test_an_awkward_stall_raises_no_market_alert(shared, name, index, pair, bars, repeated):
    assert not alerts_of_stall(shared, name, index, pair, bars, repeated)


@pytest.mark.parametrize("repeats", [2, 5])
def test_a_price_that_stands_still_just_before_its_jump_hides_no_shock(shared, repeats):
    index = [day.day for day in real_days(shared, NINE)].index(number("2024-03-21"))
    day = real_readings(shared, NINE)[index]
    jump = int(np.diff(day.turbulence.scores**2).argmax()) + 1
    pair = day.returns.pairs[np.abs(day.returns.values[jump]).argmax()]
    told = alerts_of_stall(shared, NINE, index, pair, slice(jump - repeats, jump), repeated=True)
    assert SHOCK in {notice.name for notice in told}


def test_a_rough_estimate_hides_no_anomaly_that_the_other_pairs_show(shared):
    assert ANOMALY in {
        one.name for one in alerts_of_stall(shared, NINE, 729, "NZD/USD", slice(109, 180), False)
    }


@pytest.mark.parametrize(
    ("index", "pair", "bars", "factor"),
    [
        pytest.param(249, "TRX", slice(155, 156), 1.01, id="a print too small to be held"),
        pytest.param(202, "LTC", slice(79, 81), 1 / 1.03, id="a print beside another coin's real jump"),
        pytest.param(105, "SOL", slice(61, 121), np.nan, id="a stall while the others fall"),
        pytest.param(145, "ADA", slice(45, 111), np.nan, id="a stall beside another coin's"),
        pytest.param(93, "TRX", slice(68, 121), np.nan, id="a stall during another coin's crash"),
        pytest.param(146, "BCH", slice(127, 183), np.nan, id="a stall whose estimate drives the score"),
    ],
)
def test_an_awkward_accident_in_a_coin_raises_no_market_alert(shared, index, pair, bars, factor):
    def accident(rng, prices, *_):
        prices[bars, real_days(shared, CRYPTO)[index].pairs.index(f"{pair}/USDT")] *= factor

    found = with_accident(shared, CRYPTO, index, accident, np.random.default_rng(0), 1, 1)
    assert not notices(found, SHOCK, ANOMALY)


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize(
    ("name", "index", "pair", "bars"),
    [(SEVEN, 597, "USD/CHF", slice(10, 80)), (NINE, 699, "NZD/USD", slice(215, 252))],
)
def test_a_stall_leaves_the_nowcast_under_its_threshold(shared, name, index, pair, bars, repeated):
    assert not alerts_of_stall(shared, name, index, pair, bars, repeated)


@pytest.mark.parametrize("tries", TRIES)
@pytest.mark.parametrize("accident", [silent_pair, repeated_price])
@pytest.mark.parametrize("name", quick_only([*FX_SETS, CRYPTO], SEVEN))
def test_a_stall_hides_no_clear_anomaly_but_one_of_that_pair_alone(shared, name, accident, tries):
    days, rng = real_readings(shared, name), np.random.default_rng(0)
    clear = [i for i, day in enumerate(days) if day.anomalous and day.mahalanobis > 1.3 * day.threshold]
    for index in rng.choice(clear, tries):
        stalled = []

        def noted(rng, prices, bar, pair, stalled=stalled, pairs=days[index].returns.pairs):
            stalled.append(pairs[pair])
            accident(rng, prices, bar, pair)

        found = episodes(with_accident(shared, name, index, noted, rng, 1, 216)[:1], ANOMALY)
        # No other pair shows what one did on its own while it was not quoted.
        assert found or list(days[index].anomaly.cause.drivers) == stalled


@pytest.mark.parametrize("tries", TRIES)
@pytest.mark.parametrize("accident", ACCIDENTS)
@pytest.mark.parametrize("name", quick_only([*FX_SETS, CRYPTO], SEVEN))
def test_an_accident_earlier_in_the_day_hides_no_shock(shared, name, accident, tries):
    records, rng = real_records(shared, name), np.random.default_rng(0)
    # Turbulence remembers the hours before, so a shock that only just passes needs those of a hole as well.
    openings = [
        (index, notice.time)
        for index, record in enumerate(records)
        for notice in notices([record], SHOCK)
        if notice.episode == notice.time
        and notice.time % DAY > 7 * HOUR
        and record.reading.values
        and record.reading.values["turbulence"] > 1.1 * notice.threshold
    ]
    for index, time in (openings[i] for i in rng.integers(len(openings), size=tries)):
        found = with_accident(shared, name, index, accident, rng, 1, time % DAY // BAR_NS - 80)
        assert any(
            opened <= time + 3 * HOUR and ends > time for opened, ends in episodes(found, SHOCK).items()
        )


@pytest.mark.parametrize("tries", TRIES)
@pytest.mark.parametrize("accident", ACCIDENTS[:3])
@pytest.mark.parametrize("name", quick_only(FX_SETS, SEVEN))
def test_an_accident_in_one_pair_hides_no_anomaly_of_others(shared, name, accident, tries):
    days, rng = real_readings(shared, name), np.random.default_rng(0)
    clear = [i for i, day in enumerate(days) if day.anomalous and day.mahalanobis > 2 * day.threshold]
    for index in rng.choice(clear, tries):
        named = {*days[index].anomaly.cause.drivers, days[index].anomaly.cause.link.second}
        others = [column for column, pair in enumerate(days[index].returns.pairs) if pair not in named]

        def elsewhere(rng, prices, bar, pair, others=others):
            accident(rng, prices, bar, rng.choice(others))

        assert episodes(with_accident(shared, name, index, elsewhere, rng, 1, 216)[:1], ANOMALY)
