"""The simulated market, and its planted events through the real dataflows."""

from datetime import date, timedelta

import numpy as np
import pytest

from analytics.fx.calendar import CALENDARS
from connectors.simulator.fx import simulate
from tests.analytics.fx.support import backfilled, number, simulated_rows, split
from tests.support.marks import quick_only

FIRST, LAST = date(2021, 1, 4), date(2022, 6, 30)


@pytest.mark.parametrize("seed", quick_only(range(12), 0))
def test_each_planted_event_raises_its_alert_with_its_drivers(tmp_path, seed):
    with backfilled(tmp_path, simulated_rows(FIRST, LAST, seed)) as archive:
        alerts = {(logged.day, logged.alert.name): logged.alert for logged in archive.alerts.between()[::-1]}

    planted = simulate(FIRST, LAST, seed=seed).planted
    assert [event.alert for event in planted] == ["fx_volatility_shock", "fx_anomaly"] * 5
    for event in planted:
        alert = alerts[number(event.day), event.alert]
        assert alert.drivers[0].name in event.drivers, alert.summary
        assert all(driver.name in alert.summary for driver in alert.drivers)
    assert len(alerts) - len(planted) < 15


def test_a_day_is_the_same_whenever_it_is_asked_for_and_however_long_the_run():
    day = date(2021, 3, 3)
    short, long = simulate(FIRST, day), simulate(FIRST, LAST)
    long.rows(LAST)
    assert short.rows(day) == long.rows(day) != simulate(FIRST, day, seed=1).rows(day)


def test_bars_fill_the_trading_week_across_a_change_of_clocks_without_gaps_in_price():
    days = split(simulated_rows(date(2021, 3, 8), date(2021, 3, 8) + timedelta(14)))
    assert len(days) == 13
    for bars in days:
        np.testing.assert_array_equal(
            ~np.isnan(bars.prices).any(axis=1), CALENDARS["24/5"].open_bars(bars.day)
        )
    prices = np.vstack([bars.prices[CALENDARS["24/5"].open_bars(bars.day)] for bars in days])
    assert np.abs(np.diff(np.log(prices), axis=0)).max() < 0.003
