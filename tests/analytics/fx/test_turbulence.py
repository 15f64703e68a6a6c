"""FX turbulence, against the reference and against its definition written out."""

import numpy as np
import pandas as pd
import pytest

from analytics.fx.lags import without_lags
from analytics.fx.returns import BarReturns
from analytics.fx.rules import Rules
from analytics.fx.turbulence import DailyMoments, turbulence
from analytics.fx.volatility import LEAST_SD
from tests.analytics.fx.support import number, real_readings

PAIRS = ("AUD/USD", "EUR/JPY", "EUR/USD", "GBP/JPY", "USD/JPY")
CURRENCIES = ("AUD", "EUR", "GBP", "JPY", "USD")
LEGS = np.array([[(c == pair[:3]) - (c == pair[4:]) for pair in PAIRS] for c in CURRENCIES])


def returns(values):
    return BarReturns(PAIRS, values, values != 0)


def market(days):
    rng = np.random.default_rng(0)
    return 3e-4 * (rng.standard_normal((days, 288, 5)) @ LEGS + 0.2 * rng.standard_normal((days, 288, 5)))


def test_a_year_of_28_pairs_matches_the_reference(shared):
    expected = pd.read_csv(shared / "expected/fx_turbulence_2017.csv")
    found = [r for r in real_readings(shared, "2017_28pairs") if r.matrix and r.turbulence]
    assert [r.day for r in found] == [number(day) for day in expected["date"]]
    rows = [[r.turbulence_peak, r.turbulence_threshold] for r in found]
    np.testing.assert_allclose(np.array(rows, float), expected.iloc[:, 1:], rtol=1e-3)


def test_the_score_follows_its_definition_with_a_wild_day_and_a_closed_one():
    *baseline, friday, sunday = market(32)
    baseline[3] *= 10
    moments = np.array([day.T @ day / 288 for day in baseline])
    scale = np.sqrt(np.median(moments.diagonal(axis1=1, axis2=2), axis=0))
    moments /= np.outer(scale, scale)
    traces = moments.trace(axis1=1, axis2=2)
    moments[3] *= 2 * np.median(traces) / traces[3]
    values, vectors = (found[..., ::-1] for found in np.linalg.eigh(moments.mean(axis=0)))
    k = 1 + int((values.cumsum() < 0.95 * values.sum()).sum())
    z = np.vstack([np.zeros(5), friday, np.zeros((288, 5)), sunday]) / scale
    means = pd.DataFrame((z @ vectors[:, :k]) ** 2 / (k * values[:k])).ewm(halflife=24, adjust=False).mean()
    means = means[-288:]

    earlier = [DailyMoments.of(returns(day)) for day in baseline]
    before = turbulence(0, returns(friday), earlier, None, Rules())
    found = turbulence(2, returns(sunday), earlier, before.last, Rules())
    np.testing.assert_allclose(found.scores, np.sqrt(means.sum(axis=1)), rtol=1e-6)
    np.testing.assert_allclose(found.first_share, means[0] / means.sum(axis=1), rtol=1e-6)


def test_the_driver_is_the_currency_and_not_its_pairs():
    *baseline, today = market(21)
    today[100] += 0.02 * LEGS[CURRENCIES.index("JPY")]
    found = turbulence(0, returns(today), [DailyMoments.of(returns(day)) for day in baseline], None, Rules())
    assert found.drivers(100) == {"JPY": pytest.approx(1, abs=0.05)}


@pytest.mark.parametrize(("days", "takes_part"), [(19, False), (20, True)])
def test_a_pair_takes_part_once_it_has_counted_on_20_days(days, takes_part):
    *baseline, today = market(41)
    today[100, 0] = 0.02
    earlier = [DailyMoments.of(returns(day).on(PAIRS[n >= days :])) for n, day in enumerate(baseline)]
    found = turbulence(0, returns(today), earlier, None, Rules())
    assert (found.scores[100] > 3) == takes_part == ("AUD" in found.currencies)
    assert found.scores[-1] == pytest.approx(1, abs=0.2)


def crash():
    """The baseline of pairs that move together, and a day on which all fall in bar 100."""
    rng = np.random.default_rng(0)
    *baseline, today = 1e-3 * (rng.standard_normal((21, 288, 1)) + 0.5 * rng.standard_normal((21, 288, 5)))
    today[100] -= 0.03
    return [DailyMoments.of(returns(day)) for day in baseline], today


def as_quoted(values):
    return BarReturns(PAIRS, values, np.ones(values.shape, bool))


def test_a_stalled_pair_that_stays_behind_is_no_rotation():
    earlier, today = crash()
    stalled = today.copy()
    stalled[80:120, 0] = 0
    whole, estimated, repeated = (
        turbulence(0, one, earlier, None, Rules()).scores[100]
        for one in (returns(today), returns(stalled), as_quoted(stalled))
    )
    # A regression expects a little less than the whole move.
    assert 0.9 * whole < estimated < whole
    assert 0.9 * whole < repeated < whole


@pytest.mark.parametrize("bars", [1, 2, 6])
def test_a_pair_that_lags_and_catches_up_is_no_rotation(bars):
    earlier, today = crash()
    frozen = today.copy()
    frozen[100 : 100 + bars, 0], frozen[100 + bars, 0] = 0, today[100 : 101 + bars, 0].sum()
    whole, found = (turbulence(0, as_quoted(one), earlier, None, Rules()) for one in (today, frozen))
    np.testing.assert_allclose(found.scores[100:], whole.scores[100:], rtol=0.1)


def test_a_pegged_pair_that_breaks_loose_counts_in_full():
    days = market(21)
    days[:, :, 0] = 0
    days[:, ::50, 0] = 1e-5
    *baseline, today = days
    today[90] += 0.01 * LEGS[CURRENCIES.index("JPY")]
    today[99, 0] = 0.02
    usual = np.vstack(baseline)
    scale = usual.std(axis=0).clip(LEAST_SD)
    z = today / scale
    np.testing.assert_array_equal(without_lags(z, np.cov((usual / scale).T)), z)
