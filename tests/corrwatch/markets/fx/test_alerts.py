"""The alerts on real bars: what they catch, and what the accidents of a feed do to them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from analytics.fx.calendar import BAR_NS
from analytics.fx.monitor import read
from corrwatch.clock import DAY, HOUR, MINUTE
from corrwatch.markets.fx.alerts import FxAlerts, judged
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK, SUSPECT_PRICES
from corrwatch.markets.fx.events import News, read_news
from corrwatch.markets.fx.records import record_of
from tests.analytics.fx.support import CRYPTO, number, real_days, real_readings, rules_of
from tests.support.marks import quick_only

SEVEN, ALL_CROSSES, NINE = FX_SETS = "2015_2016_7pairs", "2017_28pairs", "2022_2024_9pairs"


def ns(time):
    return pd.Timestamp(time).value


@cache
def real_records(shared, name):
    return judged(real_readings(shared, name), rules_of(name), News())


def notices(records, *alerts):
    return [notice for record in records for notice in record.reading.alerts if notice.name in alerts]


def episodes(records, alert):
    """When each opened and ended."""
    return {one.opened: one.ends for r in records for one in r.reading.episodes if one.alert == alert}


@pytest.mark.parametrize(
    ("crises", "names", "least_caught", "most_a_year"), [("fx", FX_SETS, 17, 8), ("crypto", [CRYPTO], 4, 20)]
)
def test_the_shock_catches_most_crises_with_few_notices(shared, crises, names, least_caught, most_a_year):
    records = [record for name in names for record in real_records(shared, name)]
    up = episodes(records, SHOCK).items()
    times = map(ns, pd.read_csv(shared / f"data/crises/{crises}.csv")["time"])
    caught = [time for time in times if any(a <= time + 12 * HOUR and b >= time - HOUR for a, b in up)]
    armed = [r for r in records if SHOCK in r.reading.scores and r.reading.scores[SHOCK].threshold]
    assert len(caught) >= least_caught
    assert len(notices(records, SHOCK)) / (len(armed) / (365 if crises == "crypto" else 312)) < most_a_year


@pytest.mark.parametrize(
    ("name", "day", "expected"),
    [
        pytest.param(NINE, "2022-09-22", ["CHF", "JPY"], id="the yen after the franc"),
        pytest.param(SEVEN, "2016-06-23", ["CHF", "GBP"], id="Brexit"),
    ],
)
def test_a_small_shock_hides_no_later_one(shared, name, day, expected):
    told = notices([r for r in real_records(shared, name) if r.day == number(day)], SHOCK)
    assert [notice.drivers[0].name for notice in told][:2] == expected
    assert {notice.episode for notice in told} == {told[0].time}


def test_a_shock_escalates_by_size_only_after_its_first_hour(shared):
    told = notices([r for r in real_records(shared, CRYPTO) if r.day == number("2022-10-29")], SHOCK)
    opening, escalation = told
    assert opening.drivers[0].name == escalation.drivers[0].name == "DOGE"
    assert escalation.time - opening.time > HOUR and escalation.value >= 1.5 * opening.value


def test_an_anomaly_is_told_hours_before_midnight(shared):
    early = []
    for name in FX_SETS:
        up = episodes(real_records(shared, name), ANOMALY).items()
        midnights = [(day.day + 1) * DAY for day in real_readings(shared, name) if day.anomalous]
        early += [next(time - opened for opened, ends in up if opened <= time <= ends) for time in midnights]
    assert np.median(early) > 10 * HOUR


def test_an_anomaly_clears_after_24_hours_of_open_market(shared):
    # This Friday's own score opened it, so it lasts from Sunday's open until the same time on Monday.
    assert episodes(real_records(shared, SEVEN), ANOMALY)[ns("2016-08-27T00:00Z")] == ns("2016-08-29T21:00Z")


def test_an_anomaly_that_opens_at_midnight_is_told_once(shared):
    told = [notice.time for notice in notices(real_records(shared, ALL_CROSSES), ANOMALY)]
    assert ns("2017-08-23T00:00Z") in told
    assert told == list(episodes(real_records(shared, ALL_CROSSES), ANOMALY))


def test_a_flash_crash_that_one_pair_alone_shows_is_a_suspect_price(shared):
    [record] = [r for r in real_records(shared, SEVEN) if r.day == number("2016-10-06")]
    [notice] = notices([record], SHOCK, SUSPECT_PRICES)
    assert (notice.name, notice.drivers[0].name) == (SUSPECT_PRICES, "EUR/GBP")


def test_scheduled_news_is_named_and_does_not_lower_a_large_shock(shared):
    news = read_news(shared / "data/fx/calendar_key_events_2015_2024.csv", 2)
    records = real_records(shared, NINE)
    index = [record.day for record in records].index(number("2024-07-11"))
    [notice] = notices([FxAlerts(rules_of(NINE), news).judged(records[index], records[:index])], SHOCK)
    assert notice.news and notice.news in notice.summary
    assert (notice.drivers[0].name, notice.lowered("critical")) == ("JPY", "critical")


def measured_again(shared, name, index, days):
    """The records of these days, if they had come at this place in a set."""
    rules, found = rules_of(name), list(real_readings(shared, name)[:index])
    records = real_records(shared, name)[:index]
    for bars in days:
        day = read(bars, found, rules)
        records.append(FxAlerts(rules, News()).judged(record_of(day, found, rules), records))
        found.append(day)
    return records[index:]


def test_the_franc_replayed_after_warm_up_is_a_shock_within_a_quarter_of_an_hour(shared):
    # The real days up to the jump come too early to be armed, so they are replayed after two years.
    days, shift = real_days(shared, SEVEN), 105 * 7
    replay = [replace(bars, day=bars.day + shift) for bars in days if bars.day <= number("2015-01-15")]
    first = notices(measured_again(shared, SEVEN, len(days), replay)[-1:], SHOCK)[0]
    assert first.drivers[0].name == "CHF"
    assert 0 < first.time - shift * DAY - ns("2015-01-15T09:30Z") <= 15 * MINUTE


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


def test_a_held_jump_is_an_anomaly_although_another_coin_moved_meanwhile(shared):
    [notice] = notices([r for r in real_records(shared, CRYPTO) if r.day == number("2023-07-13")], ANOMALY)
    assert (notice.time, notice.drivers[0].name) == (ns("2023-07-13T15:35Z"), "XRP/USDT")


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
