"""Each operational alert fires and clears. The watchdog is told the time, so nothing waits."""

import os
import shutil
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd
import pytest

from connectors.rows import Rows, Tally
from corrwatch.alerts.episodes import EpisodeRule, Observation, Story, with_episodes
from corrwatch.archive import Archive
from corrwatch.clock import DAY, MINUTE
from corrwatch.notify.trial import TEST_FILE
from corrwatch.records import Alert, Reading, Record
from flows.markets import KINDS, facts_of
from flows.service.pool import Outage
from flows.service.watchdog import Watchdog
from tests.support.simulated import days_of, settings_for, view_of


def at(text):
    return pd.Timestamp(text, tz="UTC").value


class Watched:
    def __init__(self, archive, market, start, replay=False):
        self.archive, self.market, self.now, self.replay = archive, market, at(start), replay
        own = facts_of(KINDS[market])
        facts = own.decode(
            Rows(days_of(market)[0], str), settings_for("").market(market).settings, self.now
        ).facts
        archive.market(market).facts.add(self.now // DAY, facts, own.reduce)
        self.restart()

    def restart(self):
        self.view = view_of(self.archive, self.market, replay=self.replay, xrp={"step_days": 1})
        self.status = self.view.markets[self.market]
        with patch("time.time_ns", lambda: self.now):
            self.watchdog = Watchdog(self.view)

    def after(self, minutes):
        """The alerts that are up after so many minutes."""
        for _ in range(minutes):
            self.now += MINUTE
            self.watchdog.look(self.now)
        return {active.entry.name for active in self.view.active_alerts()}

    def until(self, time):
        return self.after((at(time) - self.now) // MINUTE)

    def hear(self):
        self.status.newest_event = self.now

    def read(self, date, **parts):
        day = at(date) // DAY
        record = Record(day, (day + 1) * DAY, True, Reading({"x": 1}, **parts))
        self.archive.watch(self.market).records.put(record)
        return record

    def observe(self, date, rule, value, before=None):
        """Store a day whose one observation comes at its end, against a threshold of 1."""
        record = self.read(date)
        seen = Observation(record.until, value, 1, value > 1, lambda: Story(""))
        record, own = with_episodes(record, before, {rule: [seen]}), self.archive.watch(self.market)
        own.records.put(record)
        own.alerts.revise(record, lambda *_: "warning", self.now, self.status.watermark)
        return record


@pytest.fixture
def watch(tmp_path):
    with Archive(tmp_path, writable=True) as archive:
        yield lambda market="xrp", start="2024-03-05 12:00", **more: Watched(archive, market, start, **more)


@pytest.mark.parametrize(
    ("market", "last_row", "opens"),
    [
        pytest.param("xrp", "2024-12-25 03:00", "2024-12-25 03:00", id="the ledger never rests"),
        pytest.param("fx", "2024-01-12 21:59", "2024-01-14 22:00", id="a weekend"),
        pytest.param("fx", "2024-03-08 21:59", "2024-03-10 21:00", id="summer time begins"),
        pytest.param("fx", "2024-11-01 20:59", "2024-11-03 22:00", id="summer time ends"),
        pytest.param("fx", "2024-12-23 23:59", "2024-12-27 00:00", id="Christmas"),
        pytest.param("equity", "2024-03-08 20:59", "2024-03-11 13:30", id="a weekend into summer time"),
        pytest.param("equity", "2024-07-03 16:59", "2024-07-05 13:30", id="an early close and a holiday"),
    ],
)
def test_silence_counts_only_while_the_market_is_open(watch, market, last_row, opens):
    watched = watch(market, last_row)
    watched.hear()
    assert "feed_silent" not in watched.until(opens) | watched.after(8)
    assert "feed_silent" in watched.after(5)
    watched.restart()
    assert "feed_silent" in watched.after(1)
    watched.hear()
    assert "feed_silent" not in watched.after(1)


def test_a_replay_is_never_silent_or_overdue(watch):
    watched = watch(replay=True)
    watched.read("2024-01-01")
    assert not {"feed_silent", "reading_overdue"} & watched.after(60)


def test_lag_must_last_and_an_outage_does_not_clear_it(watch):
    watched = watch()
    watched.status.lag = 100_001
    assert "consumer_lag" not in watched.after(5)
    assert "consumer_lag" in watched.after(1)
    watched.status.lag = None
    assert "consumer_lag" in watched.after(1)
    watched.status.lag = 100_000
    assert "consumer_lag" not in watched.after(1)


@pytest.mark.parametrize(("used", "rejected", "fires"), [(0, 9, False), (990, 10, False), (980, 10, True)])
def test_rejected_rows_need_both_a_number_and_a_share(watch, used, rejected, fires):
    watched, tally = watch(), Tally()
    tally.count("used", rows=used)
    tally.count("rejected", "bad_time", rejected)
    tally.keep("bad_time", "a place", "a row")
    watched.archive.market("xrp").intake.add_tally(tally, watched.now)
    assert ("rejected_rows" in watched.after(14)) == fires
    assert "rejected_rows" not in watched.after(2)


def test_a_loss_is_told_for_a_day(watch):
    watched = watch()
    watched.archive.memos("xrp").put("last_loss", [watched.now, 0, "A topic was recreated."])
    assert "messages_lost" in watched.after(24 * 60 - 1)
    assert "messages_lost" not in watched.after(1)


@pytest.mark.parametrize(
    ("market", "last", "missing", "overdue_at"),
    [
        ("xrp", "2024-03-08", "2024-03-09", "2024-03-10 06:00"),
        ("fx", "2024-01-12", "2024-01-16", "2024-01-17 06:00"),  # A weekend, and a federal holiday.
        ("equity", "2024-11-27", "2024-11-29", "2024-11-30 00:00"),  # Thanksgiving, and an early close.
    ],
)
def test_a_reading_is_overdue_only_where_one_is_due(watch, market, last, missing, overdue_at):
    watched = watch(market, f"{last} 23:00")
    watched.read(last)
    assert "reading_overdue" not in watched.until(overdue_at)
    assert "reading_overdue" in watched.after(31)
    watched.read(missing)
    assert "reading_overdue" not in watched.after(1)


def test_after_a_long_stop_it_gets_time_to_catch_up(watch):
    watched = watch()
    watched.read("2024-02-01")
    assert "reading_overdue" not in watched.after(9)
    assert "reading_overdue" in watched.after(1)


def test_the_disk_alert_does_not_flap(watch, monkeypatch):
    watched, disk = watch(), SimpleNamespace()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    for disk.free, fires in [(2.1e9, False), (1.9e9, True), (2.1e9, True), (2.3e9, False)]:
        assert ("disk_nearly_full" in watched.after(1)) == fires


def test_the_pool_s_alert_waits_out_a_short_outage_and_outlasts_a_restart(watch):
    watched, pool = watch(), SimpleNamespace()
    watched.watchdog = Watchdog(watched.view, lambda: pool.outage)
    for pool.outage, fires in [
        (Outage(0, None), False),
        (Outage(29, "No workers."), False),
        (Outage(31, "No workers."), True),
        (Outage(1, None), True),
        (Outage(0, None), False),
    ]:
        assert ("pool_unavailable" in watched.after(1)) == fires


def test_the_test_alert_clears_by_itself(watch, tmp_path):
    watched = watch()
    (tmp_path / TEST_FILE).touch()
    os.utime(tmp_path / TEST_FILE, ns=(watched.now, watched.now))
    assert "test" in watched.after(2)
    assert "test" not in watched.after(1)


def test_an_alert_of_no_episode_stays_up_until_the_next_reading(watch):
    """An archive of format 1 can hold one."""
    watched = watch("equity", "2024-03-08 21:05")
    record = watched.read("2024-03-08", alerts=(Alert("equity_stress", watched.now, 5, 5, ""),))
    watched.archive.watch("equity").alerts.revise(record, lambda *_: "critical", watched.now, 0)
    assert "equity_stress" in watched.until("2024-03-11 20:00")
    watched.read("2024-03-11")
    assert "equity_stress" not in watched.after(1)


def test_correcting_a_day_of_an_episode_that_has_cleared_does_not_bring_it_back(watch):
    watched, rule = watch("equity", "2024-03-06"), EpisodeRule("equity_turbulence", 1, counted=True)
    opening = watched.observe("2024-03-05", rule, 2)
    assert rule.alert in watched.after(60)
    watched.status.watermark = watched.observe("2024-03-06", rule, 0, opening).until
    assert rule.alert not in watched.after(1)
    corrected = watched.observe("2024-03-05", rule, 2.1)
    assert rule.alert not in watched.after(0)
    watched.observe("2024-03-06", rule, 2, corrected)
    assert rule.alert in watched.after(0)


@pytest.mark.parametrize(("value", "stays"), [(2, True), (0, False)])
def test_an_episode_does_not_clear_ahead_of_a_reading_that_could_keep_it_up(watch, value, stays):
    watched, rule = watch("xrp", "2024-03-04"), EpisodeRule("xrp_rho_drop", 7 * DAY)
    opening = watched.observe("2024-03-03", rule, 2)
    watched.status.watermark = watched.now = at("2024-03-11")
    watched.status.watches["xrp"].waiting_periods = lambda: 1
    assert rule.alert in watched.after(5)
    watched.observe("2024-03-10", rule, value, opening)
    assert (rule.alert in watched.after(1)) == stays
