"""The simulated market, and its planted events through the real dataflows."""

import threading
from datetime import date, timedelta

import numpy as np
import pytest

from analytics.fx.calendar import CALENDARS
from connectors.rows import Rows
from connectors.simulator.fx import simulate
from corrwatch.archive import Archive
from corrwatch.settings.loading import settings_from
from corrwatch.status import MarketStatus
from flows import backfill
from flows.fx import MARKET
from flows.markets import KINDS
from tests.fx.support import number, simulated_rows, split

FIRST, LAST = date(2021, 1, 4), date(2022, 6, 30)


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))]
)
def test_each_planted_event_raises_its_alert_with_its_drivers(tmp_path, seed):
    settings, stop = settings_from(KINDS, data_dir=tmp_path), threading.Event()
    with Archive(tmp_path, writable=True) as archive:
        tally = backfill.load(MARKET, [Rows(simulated_rows(FIRST, LAST, seed), str)], archive, settings, stop)
        backfill.measure(MARKET, archive, settings, MarketStatus(), stop)
        alerts = {(logged.day, logged.alert.name): logged.alert for logged in archive.alerts.between()}
    assert tally.total("used") == tally.total()

    planted = simulate(FIRST, LAST, seed=seed).planted
    assert [event.alert for event in planted] == ["fx_volatility_shock", "fx_anomaly"] * 5
    for event in planted:
        alert = alerts[number(event.day), event.alert]
        named = {driver.name for driver in alert.drivers}
        assert len(named) >= 2 and named <= set(event.drivers), alert.summary
        assert all(pair in alert.summary for pair in named)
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
