"""Thresholds, episodes and sentences on real closes, against a literal reading of their rules."""

import dataclasses
from datetime import date

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from analytics.equity.turbulence import turbulence
from corrwatch.archive import Archive
from corrwatch.clock import to_date, to_day
from corrwatch.markets.equity.monitor import EquityMonitor
from tests.support.closes import long

TURBULENCE = "equity_turbulence"
WINDOWS = {"turbulence_sessions": 100, "threshold_sessions": 200, "min_threshold_sessions": 60}


@pytest.fixture(scope="module")
def book(closes):
    """Thirty stocks, of which one lists late, one delists and one has a hole."""
    cut = closes.loc[date(2018, 1, 1) : date(2020, 12, 31)].iloc[:, ::15].copy()
    cut.iloc[:200, 0] = cut.iloc[500:, 1] = cut.iloc[300:305, 2] = np.nan
    return cut


@pytest.fixture(scope="module")
def run(backfill, book, shared):
    return backfill(long(book).dropna(), sectors=shared / "data/equity/sp500_gics_sectors.csv", **WINDOWS)


@pytest.fixture(scope="module")
def scores(book):
    returns = np.log(book).diff().to_numpy()
    each = [turbulence(returns[row - 100 : row], returns[row]).score for row in range(101, len(book))]
    return pd.Series(each, book.index[101:])


@pytest.fixture
def stored(run):
    with Archive(run.folder) as archive:
        yield archive.watch("equity")


def thresholds(scores, quantile=0.98):
    return scores.shift().rolling(200, min_periods=60).quantile(quantile).dropna()


def literal_notices(scores, quantile):
    """Each notice's day, and the day on which its episode opened."""
    notices, told, calm = [], None, 0
    for day, threshold in thresholds(scores, quantile).items():
        calm = 0 if scores[day] > threshold else calm + 1
        if not calm and (told is None or scores[day] >= 1.5 * told):
            notices.append((day, day if told is None else notices[-1][1]))
            told = scores[day]
        told = None if calm >= 5 else told
    return notices


def notices_of(readings):
    return [
        (day, pd.Timestamp(alert.episode).date())
        for day, reading in readings.items()
        for alert in reading.alerts
        if alert.name == TURBULENCE
    ]


def judged_again(records, settings, stored):
    monitor, window = EquityMonitor(settings, stored, map), []
    for record in records:
        window.append(monitor.episodes(record, window))
    return {to_date(record.day): record.reading for record in window}


def test_scores_thresholds_and_notices_are_the_literal_ones(run, scores):
    values = pd.DataFrame({day: reading.values for day, reading in run.readings.items()}).T
    assert dict(values.turbulence.dropna()) == pytest.approx(dict(scores))
    assert dict(values.turbulence_threshold.dropna()) == pytest.approx(dict(thresholds(scores)))
    assert notices_of(run.readings) == literal_notices(scores, 0.98)
    assert any(day != opened for day, opened in notices_of(run.readings)), "nothing escalated"


def test_stored_records_can_be_judged_again_under_another_quantile(run, scores, stored):
    records = stored.records.before(to_day(date.max), -1)
    assert judged_again(records, run.settings, stored) == run.readings
    lower = run.settings.changed({"turbulence_quantile": 0.9})
    assert notices_of(judged_again(records, lower, stored)) == literal_notices(scores, 0.9)


def test_a_session_measured_alone_gets_the_same_score_to_the_last_bit(run, stored):
    monitor = EquityMonitor(run.settings, stored, map)
    for day in np.random.default_rng(0).choice(list(run.readings)[200:], 10):
        record, earlier = stored.records.get(to_day(day)), stored.records.before(to_day(day), monitor.memory)
        assert monitor.episodes(monitor.turbulence(record, earlier), earlier).reading == run.readings[day]


def test_the_first_releases_records_of_pruned_days_arm_turbulence_at_once(run, stored):
    def as_released(record):
        values = {key: value for key, value in record.reading.values.items() if "turbulence" not in key}
        arrays = {key: record.arrays[key] for key in ("close", "adjusted", "linked", "returns", "model")}
        reading = replace(record.reading, values=values, scores={}, episodes=())
        return dataclasses.replace(record, reading=reading, arrays=arrays)

    day, monitor = date(2020, 2, 24), EquityMonitor(run.settings, stored, map)
    earlier = [*map(as_released, stored.records.before(to_day(day), monitor.memory))]
    record = monitor.episodes(monitor.turbulence(stored.records.get(to_day(day)), earlier), earlier)
    assert record.reading.values == run.readings[day].values
    assert TURBULENCE in {alert.name for alert in record.reading.alerts}


def test_a_sell_off_is_told_as_moving_together_and_the_vaccine_day_as_rotation(run):
    sell_off, rotation = (run.readings[day] for day in (date(2020, 2, 24), date(2020, 11, 9)))
    assert sell_off.values["turbulence_first_share"] > 0.4 > 0.2 > rotation.values["turbulence_first_share"]
    alert = run.alerts[date(2020, 2, 24), TURBULENCE]
    assert f"{1 - sell_off.values['turbulence_first_share']:.0%} is rotation" in alert.summary
    assert f"{alert.drivers[0].name} ({alert.drivers[0].value / alert.value**2:.0%})" in alert.summary
    assert " " in "".join(driver.name for driver in alert.drivers), "the drivers are no sectors"


def test_a_sentence_has_its_readings_mean_correlation_and_suits_any_instrument(run):
    changes = {key: alert for key, alert in run.alerts.items() if key[1] != TURBULENCE}
    assert changes
    for (day, _), alert in changes.items():
        assert f"mean correlation is {run.readings[day].values['mean_correlation']:.2f}," in alert.summary
    assert not any("stock" in alert.summary.lower() for alert in run.alerts.values())
