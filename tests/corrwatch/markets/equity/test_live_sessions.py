"""Sessions whose rows come in parts, through the live scheduler and the monitor on a set clock."""

from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from connectors.rows import Rows
from corrwatch.archive import Archive
from corrwatch.clock import HOUR, MINUTE, SECOND, to_date, to_day
from corrwatch.records import DayFacts
from corrwatch.status import MarketStatus
from flows.equity import FACTS, METHOD
from flows.ingest.fact_writer import FactWriter
from flows.measure.scheduler import Mode
from flows.measure.watch import MeasuredWatch
from tests.support.closes import long
from tests.support.simulated import load, settings_for

PROVISIONAL = "equity_turbulence_provisional"
SHORT = {"turbulence_sessions": 40, "min_threshold_sessions": 20}


class Service:
    """A watch that is measured as `corrwatch run` does it, after a backfill of `history`."""

    def __init__(self, folder, history, monkeypatch, **equity):
        self.settings = settings_for(folder, equity=equity)
        load("equity", pa.table(long(history)), self.settings)
        self.archive, self.status = Archive(folder, writable=True), MarketStatus()
        self.stored, self.exchange = self.archive.watch("equity"), self.settings.watch("equity").schedule()
        self.now = self.close(history.index[-1]) + 3 * HOUR
        monkeypatch.setattr("time.time_ns", lambda: self.now)
        self.restart()

    def restart(self):
        own = self.settings.watch("equity"), METHOD, self.archive, self.settings
        self.watch = MeasuredWatch(*own, self.status, map, Mode.LIVE)

    def close(self, day):
        return self.exchange.close(to_day(day))

    def at(self, time, rows=(), late=0):
        """These rows come at this time, or so much later, and all that is then due is measured."""
        self.now, self.status.watermark = time + late, time
        if len(rows):
            market = self.settings.market("equity")
            decoded = FACTS.decode(Rows(pa.table(rows), str), market.settings, time)
            writer = FactWriter(market, self.archive.market("equity"))
            writer.add(decoded.facts, decoded.tally)
            writer.commit()
        monitor = self.watch.monitor
        while period := self.watch.take_period():
            value = DayFacts(
                period, FACTS.read(self.stored.facts, period.day, self.settings.market("equity").settings)
            )
            earlier = self.stored.records.before(period.day, monitor.memory)
            for step in monitor.returns, monitor.turbulence, monitor.state, monitor.risk, monitor.episodes:
                value = step(value, earlier)
            self.watch.store(value)

    def reading(self, day):
        return (record := self.stored.records.get(to_day(day))) and record.reading

    def notices(self, since):
        return [
            (one.alert.name, to_date(one.day), one.status)
            for one in self.stored.alerts.between(to_day(since))
        ]


@pytest.fixture
def service(tmp_path, monkeypatch):
    made = []

    def start(history, **equity):
        made.append(Service(tmp_path, history, monkeypatch, **equity))
        return made[0]

    yield start
    made[0].archive.close()


@pytest.fixture(scope="module")
def calm():
    """Fifty symbols on 81 sessions."""
    random = np.random.default_rng(0)
    dates = pd.bdate_range("2023-07-05", "2023-10-26").drop("2023-09-04").date
    returns = 0.01 * (random.normal(size=(len(dates), 1)) + random.normal(size=(len(dates), 50)))
    symbols = pd.Index([f"S{number:02}" for number in range(50)], name="symbol")
    return pd.DataFrame(100 * np.exp(returns.cumsum(axis=0)), pd.Index(dates, name="date"), symbols)


def test_any_share_of_real_closes_with_the_rest_an_hour_later_gives_the_whole_sessions_alerts(
    service, backfill, closes
):
    crash = date(2020, 2, 18)
    closes = closes.loc[date(2018, 6, 1) : date(2020, 3, 20)].iloc[:, ::4]
    whole = [(name, day, "raised") for day, name in backfill(long(closes)).alerts if day >= crash]
    live, random = service(closes[closes.index < crash]), np.random.default_rng(0)
    for day in closes.index[closes.index >= crash]:
        rows = long(closes.loc[[day]]).sample(frac=1, random_state=random)
        first = random.choice([3, random.integers(1, len(rows)), round(0.92 * len(rows)), len(rows) - 1])
        live.at(live.close(day) + 2 * HOUR, rows[:first])
        live.at(live.close(day) + 3 * HOUR - SECOND)
        live.at(live.close(day) + 3 * HOUR, rows[first:])
    assert sorted(live.notices(crash)) == sorted(whole)
    assert {"equity_turbulence", "equity_stress"} <= {name for name, _, _ in whole}


@pytest.mark.parametrize(("came", "coverage"), [(45, 0.9), (44, None), (3, None)])
def test_a_partial_session_waits_90_minutes_across_a_restart_and_then_needs_nine_tenths(
    service, calm, came, coverage
):
    live, day = service(calm[:-1], **SHORT), calm.index[-1]
    first, rows = live.close(day) + 2 * HOUR, long(calm[-1:])
    live.at(first, rows[:came])
    live.restart()
    live.at(first + 89 * MINUTE)
    assert live.reading(day) is None
    assert live.watch.status.waiting_for == f"The session of {day} waits for {50 - came} of 50 closes."

    live.at(first + 90 * MINUTE)
    assert (live.reading(day).values.get("coverage"), live.watch.status.waiting_for) == (coverage, None)
    if coverage is None:
        assert (live.reading(day).values, live.reading(day).scores) == ({}, {})
        assert f"{50 - came} of 50 closes are missing" in live.reading(day).notes[-1]
    live.at(first + 2 * HOUR, rows[came:-1])
    assert live.reading(day).values["coverage"] == 0.98


def test_other_symbols_closes_do_not_start_a_watchs_wait(service, calm):
    live, day = service(calm[:-1], **SHORT), calm.index[-1]
    rows = long(calm[-1:])
    live.at(live.close(day) + HOUR, rows[:1].assign(symbol="NEW"))
    live.at(live.close(day) + 4 * HOUR, rows[:46])
    assert live.reading(day).values == {}
    live.at(live.close(day) + 5 * HOUR, rows[46:])
    assert live.reading(day).values["coverage"] == 1


def test_a_small_watch_may_miss_two_closes(backfill, calm):
    rows = long(calm.iloc[:, :6])
    assert backfill(rows[:-2]).readings[calm.index[-1]].values["coverage"] == pytest.approx(4 / 6)


def test_two_turbulent_looks_in_a_row_warn_once_and_a_calm_close_retracts_nothing(service, calm):
    live, day = service(calm[:-1], **SHORT), calm.index[-1]

    def look(number, move):
        time = live.close(day) - 4 * HOUR + number * 5 * MINUTE
        trades = (calm.iloc[-2] * (1 + move)).rename("price").reset_index()
        live.at(time, trades.assign(time=pd.Timestamp(time - MINUTE, tz="UTC")))
        return live.notices(day)

    assert [look(number, move) for number, move in enumerate([0, -0.2, 0, -0.2])] == [[]] * 4
    live.restart()
    warned = [(PROVISIONAL, day, "raised")]
    assert [look(number, move) for number, move in enumerate([-0.2, 0, -0.2, -0.3], 4)] == [warned] * 4
    [logged] = live.stored.alerts.between(to_day(day))
    threshold = live.reading(day).scores[PROVISIONAL].threshold
    assert (logged.severity, logged.ends) == ("warning", live.now + 30 * MINUTE)
    assert "mean return of -20.0%" in logged.alert.summary
    watch = live.settings.watch("equity")
    opened = watch.kind.view_day(live.stored, watch.settings, to_day(day))
    assert opened.movers[0].detail.startswith("-30.0% on the day"), "the warning's link leads to the prices"

    live.at(live.close(day) + 2 * HOUR, long(calm[-1:]))
    assert live.notices(day) == warned
    assert PROVISIONAL not in {episode.alert for episode in live.reading(day).episodes}
    assert threshold == pytest.approx(1.25 * live.reading(day).values["turbulence_threshold"])


@pytest.mark.parametrize(("declared", "status"), [(3600, "raised"), (1, "historical")])
def test_a_feed_that_is_declared_late_still_raises_intraday_alerts(service, calm, declared, status):
    live, day = service(calm[:-1], feed_delay_seconds=declared, **SHORT), calm.index[-1]
    trades = (0.8 * calm.iloc[-2]).rename("price").reset_index()
    for time in (live.close(day) - 4 * HOUR + minutes * MINUTE for minutes in (0, 5)):
        live.at(time, trades.assign(time=pd.Timestamp(time - MINUTE, tz="UTC")), late=HOUR)
    assert live.notices(day) == [(PROVISIONAL, day, status)]
