"""Whether a watch could raise an alert now, with the real measuring flow and watchdog on a set clock."""

import threading
from datetime import date, timedelta
from functools import cache

import pandas as pd
import pyarrow.compute as pc
import pytest

from connectors.rows import Rows
from corrwatch.archive import Archive
from corrwatch.clock import MINUTE, SECOND, to_date
from corrwatch.diagnosis import stored_readiness
from corrwatch.markets.fx.monitor import FxMonitor
from flows.ingest.fact_writer import FactWriter
from flows.markets import facts_of, method_of
from flows.measure.scheduler import Mode, Scheduler
from flows.measure.watches import Watches
from flows.service.watchdog import Watchdog
from tests.support.simulated import load, rows_of, settings_for, view_of


def at(text):
    return pd.Timestamp(text, tz="UTC").value


@cache
def timed_rows(market):
    """The rows, and when each is complete: a bar at its end, and a day's row in the evening."""
    rows = rows_of(market)
    frame = rows.select([name for name in ("time", "date") if name in rows.column_names]).to_pandas()
    times = frame["time"] + timedelta(minutes=5 if market == "fx" else 0)
    if "date" in frame:
        times = times.fillna(pd.to_datetime(frame["date"], utc=True) + timedelta(hours=20))
    return rows, times.dt.as_unit("ns").astype("int64").to_numpy()


class Live:
    """A market whose rows are handed in as ingest would, five minutes at a time."""

    def __init__(self, folder, monkeypatch, market, start, only=None):
        self.market, self.now, self.only = market, at(start), only
        self.rows, self.times = timed_rows(market)
        self.sent = self.times <= self.now
        load(market, self._chosen(self.sent, None), settings_for(folder))
        monkeypatch.setattr("time.time_ns", lambda: self.now)
        self.archive = Archive(folder, writable=True)
        # A backfill by today's clock has closed the day on which this starts.
        self.archive.database.change("DELETE FROM records WHERE until > ?", self.now)
        self.archive.database.change(
            "UPDATE days SET measured_to = 0 WHERE day >= ?", self.now // (1440 * MINUTE)
        )
        self.view = view_of(self.archive, market)
        self.status, self.own = self.view.markets[market], self.view.settings.market(market)
        self.watchdog = Watchdog(self.view)

    def _chosen(self, which, condition):
        rows = self.rows.filter(which)
        for kept in filter(lambda one: one is not None, (self.only, condition)):
            rows = rows.filter(kept)
        return rows

    def until(self, time, *, late=0, where=None, closing=True, measuring=True, step=5):
        """The watch's state then. Rows come `late` by so many minutes, and only those `where` at all."""
        while self.now < at(time):
            self.now += step * MINUTE
            come = ~self.sent & (self.times <= self.now - late * MINUTE)
            if come.any():
                self.sent |= come
                self.store(self._chosen(come, where))
                self.status.newest_event, self.status.heard_at = int(self.times[come].max()), self.now
            if closing:
                self.status.watermark = self.now
            self.now += SECOND * 31
            if measuring:
                self.measure()
            self.watchdog.look(self.now)
            self.now -= SECOND * 31
        return self.view.watches[self.market].readiness

    def store(self, rows):
        decoded = facts_of(self.own.kind).decode(Rows(rows, str), self.own.settings, self.now)
        writer = FactWriter(self.own, self.archive.market(self.market))
        writer.add(decoded.facts, decoded.tally)
        writer.commit()

    def measure(self):
        if self.archive.watch(self.market).worklist.waiting(limit=1):
            arguments = self.archive, self.view.settings, self.status, map, Mode.BACKFILL, threading.Event()
            Watches(self.own, *arguments).measure()

    @property
    def up(self):
        return {
            one.entry.name: one.logged.alert.summary
            for one in self.view.active_alerts()
            if not one.entry.kind
        }


@pytest.fixture
def live(tmp_path, monkeypatch):
    made = []

    def start(*arguments, **options):
        made.append(Live(tmp_path, monkeypatch, *arguments, **options))
        return made[0]

    yield start
    made[0].archive.close()


def test_a_sound_feed_is_never_blind_over_a_weekend_and_a_midnight(live):
    fx = live("fx", "2021-06-04 20:30")
    assert fx.until("2021-06-04 20:50").state == "watching"
    assert fx.until("2021-06-04 21:30").state == "closed"
    assert fx.until("2021-06-06 20:30", step=60).state == "closed"
    assert fx.until("2021-06-06 21:30").state == "watching"
    assert fx.until("2021-06-06 23:30", step=60).state == "watching"
    assert fx.until("2021-06-07 00:30").state == "watching"
    assert not [logged for logged in fx.archive.alerts.between() if logged.alert.name == "watch_blind"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"late": 35}, "No quote from 2021-06-08T12:05:00Z on has come."),
        ({"where": pc.field("pair") != "EUR/CHF"}, "on has come for EUR/CHF."),
        ({"closing": False}, "The period up to 2021-06-08T12:10:00Z cannot be closed."),
        ({"measuring": False}, "Its mathematics has not reached 2021-06-08T12:10:00Z"),
    ],
    ids=["late rows", "a stalled pair", "no watermark", "slow mathematics"],
)
def test_whatever_the_cause_it_is_named_within_15_minutes_and_clears(live, fault, cause):
    fx = live("fx", "2021-06-08 12:00")
    assert fx.until("2021-06-08 12:05").state == "watching"
    assert fx.until("2021-06-08 12:20", **fault).state == "blind"  # The bar to 12:10 was the first to suffer.
    assert cause in fx.up["watch_blind"]
    assert cause in stored_readiness(fx.archive, fx.view.settings.watch("fx")).cause
    assert fx.until("2021-06-08 12:30").state == "watching"
    assert "watch_blind" not in fx.up


def test_rows_that_keep_coming_late_keep_it_blind_and_say_how_late(live):
    fx = live("fx", "2021-06-08 12:00")
    assert "Rows arrive 35 minutes late." in fx.until("2021-06-08 13:00", late=35).cause
    assert set(fx.up) >= {"watch_blind"}


def test_kafka_s_trouble_is_given_as_the_cause(live):
    fx = live("fx", "2021-06-08 12:00")
    fx.status.trouble = "fx.quotes[0] has no leader."
    assert "has no leader" in fx.until("2021-06-08 12:20", late=99, closing=False).cause


def test_failing_mathematics_is_blind_at_once(live, monkeypatch):
    fx = live("fx", "2021-06-08 12:00")
    monkeypatch.setattr(FxMonitor, "memory", property(lambda _: 1 / 0))
    assert "fails with ZeroDivisionError" in fx.until("2021-06-08 12:05").cause
    assert "watch_blind" in fx.up


def test_warm_up_is_no_fault(live):
    fx = live("fx", "2021-01-12 12:00")
    assert fx.until("2021-01-12 12:30", late=99).state == "warming up"
    assert "watch_blind" not in fx.up


def test_daily_rows_are_due_two_hours_after_the_close_and_their_market_is_never_silent(live):
    stocks = live("equity", "2021-09-08 13:00", only=pc.field("time").is_null())
    assert stocks.until("2021-09-08 22:00", late=999, step=30).state == "closed"
    assert not stocks.up
    assert stocks.until("2021-09-08 22:15", late=999).cause == "No row of 2021-09-08 has come."
    assert stocks.until("2021-09-08 22:20").state == "closed"


def test_trades_are_due_at_the_close(live):
    stocks = live("equity", "2021-09-08 13:00")
    assert stocks.until("2021-09-08 20:00", late=999, step=60).state == "closed"
    assert stocks.until("2021-09-08 20:20", late=999).state == "blind"


def test_a_session_with_too_few_closes_for_a_score_is_blind(live):
    stocks = live("equity", "2021-09-07 23:00")
    few = pc.field("symbol").isin(["BANK1", "BANK2"])
    assert stocks.until("2021-09-14 23:00", where=few, step=24 * 60).state == "blind"


def test_a_new_day_waits_for_the_late_rows_of_the_day_before(live):
    """Measured against yesterday's stale record, its first return would hold all the hours of the stall."""
    fx = live("fx", "2021-06-08 18:00")
    fx.until("2021-06-09 00:00", late=999, step=60)
    fx.until("2021-06-09 00:15", measuring=False, step=15)
    watch = fx.view.settings.watch("fx")
    scheduler = Scheduler(
        method_of(watch.kind), watch.schedule(), fx.archive.watch("fx"), fx.status, Mode.LIVE
    )
    assert to_date(scheduler.next(fx.now).day) == date(2021, 6, 8)
