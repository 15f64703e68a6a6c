"""The monitor on real data, and on the accidents of a feed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analytics.fx.calendar import CALENDARS
from analytics.fx.correlation import DailyMatrix, panel, realized_correlation
from analytics.fx.monitor import counted_days, read, readings
from analytics.fx.returns import Bars
from analytics.fx.rules import Rules
from analytics.fx.score import Baseline
from analytics.fx.study import study
from tests.analytics.fx.support import altered, number, real_days, real_readings, simulated_days
from tests.support.marks import quick_only

RULES = Rules()
SETS = {
    "2015_2016_7pairs": (499, 0.418, 4),
    "2017_28pairs": (249, 0.481, 6),
    "2022_2024_9pairs": (684, 0.432, 4),
}
ACCIDENT = number("2021-07-21")


@pytest.fixture(scope="module")
def undisturbed():
    return readings(simulated_days(), RULES)


def shocked(found):
    # Without a pair the threshold is a little different, so only a shock that stands out is compared.
    return [
        r.day for r in found if r.turbulence_threshold and r.turbulence_peak > 1.2 * r.turbulence_threshold
    ]


def resumed(undisturbed, days):
    """The readings of days that are the undisturbed ones until the accident."""
    found = [reading for reading in undisturbed if reading.day < ACCIDENT]
    for bars in days[len(found) :]:
        found.append(read(bars, found, RULES))
    return found


def scores(found):
    return np.array([reading.score.mahalanobis for reading in found if reading.score])


def test_the_year_of_28_pairs_matches_the_reference(shared):
    expected = pd.read_csv(shared / "expected/fx_2017_28pairs.csv")
    found = [r for r in readings(real_days(shared, "2017_28pairs"), Rules(lone_jump=0)) if r.matrix]
    assert [reading.day for reading in found] == [number(day) for day in expected["date"]]
    rows = [[r.matrix.mean_correlation, r.mahalanobis, r.volatility_ratio] for r in found]
    np.testing.assert_allclose(np.array(rows, float), expected.iloc[:, 1:], rtol=1e-6)


def test_the_shock_ratio_is_the_largest_of_the_pairs_over_the_last_hour(undisturbed):
    index = [reading.day for reading in undisturbed].index(ACCIDENT)
    prices = np.vstack([bars.prices for bars in simulated_days()[index - 1 : index + 1]])
    hourly = np.sqrt(24 * pd.DataFrame(np.diff(np.log(prices), axis=0) ** 2).rolling(12).sum())[-288:]
    usual = np.median([r.matrix.volatility for r in undisturbed[:index] if r.matrix][-20:], axis=0)
    np.testing.assert_allclose(undisturbed[index].shock_ratios, (hourly / usual).max(axis=1), rtol=1e-6)


@pytest.mark.parametrize("name", quick_only(SETS, "2015_2016_7pairs", "2017_28pairs"))
def test_the_fit_and_the_alert_rates_on_real_data(shared, name):
    found = real_readings(shared, name)
    counted = [reading for reading in found if reading.matrix]
    whole = study(panel([reading.matrix for reading in counted], RULES.min_presence), RULES)
    # The reference holds no lone jumps back, and a held bar can cost a pair its 70% of a day.
    days, error, over_1 = SETS[name]
    assert len(whole.values) == pytest.approx(days, abs=1)
    assert (whole.errors.mean(), (whole.errors > 1).sum()) == (pytest.approx(error, abs=0.01), over_1)
    assert 0.01 < np.mean([r.anomalous for r in counted if r.score and r.threshold]) < 0.04


def test_the_threshold_is_a_quantile_of_earlier_scores_only(undisturbed):
    scored = [reading for reading in undisturbed if reading.score]
    expected = pd.Series(scores(scored)).shift().rolling(250, min_periods=30).quantile(0.98)
    np.testing.assert_allclose(np.array([reading.threshold for reading in scored], float), expected)


@pytest.mark.parametrize("bar", quick_only([0, 140, 287], 287))
def test_one_bad_print_is_counted_and_acts_as_an_empty_bar(undisturbed, bar):
    def misprint(day, prices):
        prices[bar] *= 100 if day == ACCIDENT else 1

    def leave_out(day, prices):
        prices[bar] *= np.nan if day == ACCIDENT else 1

    found, without = (
        resumed(undisturbed, altered(simulated_days(), "EUR/USD", f)) for f in (misprint, leave_out)
    )
    assert [(r.day, r.bad_prints) for r in found if r.bad_prints] == [(ACCIDENT, {"EUR/USD": 1})]
    assert [r.anomalous for r in found] == [r.anomalous for r in undisturbed]
    assert scores(found).tolist() == scores(without).tolist()


@pytest.mark.parametrize(
    "silent",
    [
        pytest.param(lambda day: day >= ACCIDENT, id="dies"),
        pytest.param(lambda day: day < ACCIDENT, id="joins", marks=pytest.mark.slow),
        pytest.param(lambda day: ACCIDENT <= day < ACCIDENT + 13, id="comes back"),
    ],
)
def test_a_pair_that_comes_or_goes_pages_nobody_and_costs_no_score(undisturbed, silent):
    def silence(day, prices):
        prices *= np.nan if silent(day) else 1.03 if day > ACCIDENT else 1

    days = altered(simulated_days(), "USD/CAD", silence)
    found = readings(days, RULES) if silent(ACCIDENT - 1) else resumed(undisturbed, days)
    assert shocked(found) == shocked(undisturbed)
    assert len(scores(found)) == len(scores(undisturbed))
    assert np.median(scores(found)[-20:]) == pytest.approx(np.median(scores(undisturbed)[-20:]), rel=0.2)


def test_a_dead_pair_leaves_the_scores_of_a_market_that_never_had_it(undisturbed):
    def dies(day, prices):
        prices *= np.nan if day >= ACCIDENT else 1

    died = resumed(undisturbed, altered(simulated_days(), "USD/CAD", dies))
    never = readings(altered(simulated_days(), "USD/CAD", lambda day, prices: prices.fill(np.nan)), RULES)
    assert scores(died)[-40:].tolist() == scores(never)[-40:].tolist()


def until(found, day):
    """The readings before a day, and its bars."""
    index = [reading.day for reading in found].index(day)
    return found[:index], simulated_days()[index]


@pytest.mark.parametrize("bars", [0, 1, 100, 164, 287])
def test_an_open_day_has_the_bits_of_the_closed_day_so_far(undisturbed, bars):
    earlier, whole = until(undisturbed, ACCIDENT)
    prices = whole.prices.copy()
    prices[20:70, 1] = prices[:200, 2] = np.nan
    prices[99:101, 3] *= 1.02
    prices[99:101, 4] *= 1.002
    prices[161:166, 5] = np.nan
    closed = read(Bars(whole.day, whole.pairs, prices), earlier, RULES)
    # A pair that has not been quoted yet is no column of an open day.
    known = ~np.isnan(prices[:bars]).all(axis=0)
    so_far = read(
        Bars(whole.day, tuple(np.array(whole.pairs)[known].tolist()), prices[:bars, known]), earlier, RULES
    )
    assert so_far.matrix is None
    np.testing.assert_array_equal(so_far.nowcasts.scores, closed.nowcasts.scores[:bars])
    assert so_far.nowcasts.causes == {bar: c for bar, c in closed.nowcasts.causes.items() if bar < bars}
    assert so_far.suspects == tuple(jump for jump in closed.suspects if jump.end <= whole.day * 288 + bars)
    if bars:
        np.testing.assert_array_equal(so_far.turbulence.scores, closed.turbulence.scores[:bars])


@pytest.mark.parametrize("minutes", [5, 15])
def test_the_nowcast_at_midnight_is_the_day_s_score(minutes):
    days = [bars for bars in simulated_days() if bars.day <= ACCIDENT]
    found = readings(days[-90:], Rules(bar_minutes=minutes))[-1]
    assert found.nowcasts.scores[-1] == pytest.approx(found.mahalanobis, rel=1e-6)


def test_monday_s_nowcast_reaches_back_over_the_weekend(undisturbed):
    earlier, monday = until(undisturbed, number("2021-07-19"))
    friday, sunday = (until(undisturbed, monday.day - back)[1] for back in (3, 1))
    prices = np.vstack([friday.prices[:252], sunday.prices[252:], monday.prices[:60]])[-289:]
    matrix = DailyMatrix(monday.day, monday.pairs, *realized_correlation(np.diff(np.log(prices), axis=0)))
    expected = Baseline.fit(monday.pairs, counted_days(earlier, RULES), RULES).score(matrix).mahalanobis
    assert read(monday, earlier, RULES).nowcasts.scores[59] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("bars", "pairs", "holed"), [(28, 12, False), (29, 6, True), (72, 5, False)])
@pytest.mark.parametrize("repeated", [False, True])
def test_a_day_is_holed_if_half_the_pairs_lack_over_a_tenth(undisturbed, bars, pairs, holed, repeated):
    earlier, day = until(undisturbed, ACCIDENT)
    prices = day.prices.copy()
    prices[100 : 100 + bars, :pairs] = prices[99, :pairs] if repeated else np.nan
    found = read(replace(day, prices=prices), earlier, RULES)
    assert found.mahalanobis is not None
    assert found.holed == found.nowcasts.holed[-1] == holed
    assert not found.nowcasts.holed[:128].any()


@pytest.mark.parametrize("minutes", [5, 15])
@pytest.mark.parametrize("repeated", [False, True])
def test_a_stalled_pair_is_judged_as_if_it_had_gone_on(shared, minutes, repeated):
    *days, day = (bars for bars in real_days(shared, "2017_28pairs") if bars.day <= number("2017-04-12"))
    rules, prices = Rules(bar_minutes=minutes), day.prices.copy()
    prices[140:200, 5] = prices[139, 5] if repeated else np.nan
    earlier = real_readings(shared, "2017_28pairs")[: len(days)] if rules == RULES else readings(days, rules)
    clean, found = read(day, earlier, rules), read(replace(day, prices=prices), earlier, rules)
    assert found.mahalanobis != pytest.approx(clean.mahalanobis, rel=0.02)
    assert found.anomaly.distance == pytest.approx(clean.mahalanobis, rel=0.02)
    # Longer bars leave the regression fewer rows.
    within = {5: 0.02, 15: 0.05}[minutes]
    np.testing.assert_allclose(found.nowcasts.scores[151:], clean.nowcasts.scores[151:], rtol=within)


def test_a_pair_that_stalls_every_day_is_judged_as_its_baseline_has_it():
    def pause(day, prices):
        prices[100:124] = np.nan

    days = simulated_days()[:100]
    found = [day for day in readings(altered(days, days[1].pairs[0], pause), RULES) if day.anomaly]
    assert found
    assert all(day.stalled_pairs and day.anomaly.distance == day.mahalanobis for day in found)


def test_a_basket_s_jump_is_confirmed_by_the_rest_of_the_market():
    basket = ("AUD/USD", "EUR/USD", "USD/CHF", "USD/JPY")
    days = [bars for bars in simulated_days() if bars.day <= number("2021-05-12")][-40:]
    alone = [Bars(b.day, basket, b.prices[:, [b.pairs.index(pair) for pair in basket]]) for b in days]
    within, without = readings(days, RULES, basket)[-1], readings(alone, RULES)[-1]
    assert within.matrix.pairs == without.matrix.pairs == basket
    assert (within.bad_prints, without.bad_prints) == ({}, {"USD/CHF": 2})


def test_every_day_counts_in_a_market_that_never_closes():
    prices = np.exp(np.random.default_rng(0).normal(0, 1e-3, (9 * 288, 4)).cumsum(axis=0))
    first = number("2021-12-23")
    days = [Bars(first + n, ("A/X", "B/X", "C/X", "D/X"), day) for n, day in enumerate(np.split(prices, 9))]
    counted = {name: sum(bool(r.matrix) for r in readings(days, Rules(calendar=name))) for name in CALENDARS}
    assert counted == {"24/5": 5, "24/7": 9}
