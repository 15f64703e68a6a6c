"""What the alerts catch on real bars."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from corrwatch.clock import DAY, HOUR, MINUTE
from corrwatch.markets.fx.alerts import FxAlerts
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK, SUSPECT_PRICES
from corrwatch.markets.fx.events import read_news
from tests.analytics.fx.support import CRYPTO, number, real_days, real_readings, rules_of
from tests.corrwatch.markets.fx.real_alerts import (
    ALL_CROSSES,
    FX_SETS,
    NINE,
    SEVEN,
    episodes,
    measured_again,
    notices,
    ns,
    real_records,
)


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


def test_the_franc_replayed_after_warm_up_is_a_shock_within_a_quarter_of_an_hour(shared):
    # The real days up to the jump come too early to be armed, so they are replayed after two years.
    days, shift = real_days(shared, SEVEN), 105 * 7
    replay = [replace(bars, day=bars.day + shift) for bars in days if bars.day <= number("2015-01-15")]
    first = notices(measured_again(shared, SEVEN, len(days), replay)[-1:], SHOCK)[0]
    assert first.drivers[0].name == "CHF"
    assert 0 < first.time - shift * DAY - ns("2015-01-15T09:30Z") <= 15 * MINUTE


def test_a_held_jump_is_an_anomaly_although_another_coin_moved_meanwhile(shared):
    [notice] = notices([r for r in real_records(shared, CRYPTO) if r.day == number("2023-07-13")], ANOMALY)
    assert (notice.time, notice.drivers[0].name) == (ns("2023-07-13T15:35Z"), "XRP/USDT")
