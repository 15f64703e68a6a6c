"""The service by its wall clock, which is set back to a simulated trading day."""

import sys
import time
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from connectors.simulator import equity
from corrwatch.archive import Archive
from corrwatch.clock import DAY, to_day
from tests.faults.scene import kill
from tests.support.simulated import SPANS, days_of, load, settings_for


class TradingDay:
    """Loads the history before a day, and then plays the day through Kafka."""

    def __init__(self, scene, market, day):
        self._scene, self._market, self._day = scene, market, day
        self._shift = scene.corrwatch.folder / "shift"
        scene.command = (sys.executable, Path(__file__).with_name("shifted.py"), self._shift)
        dates = [table["time"][0].as_py().date() for table in days_of(market)]
        history = pa.concat_tables(days_of(market)[: dates.index(day)])
        load(market, history, settings_for(scene.data_dir))
        scene.sent[market] = len(history)
        self._unsent = days_of(market)[dates.index(day)]

    def at(self, clock):
        return pd.Timestamp(f"{self._day} {clock}Z")

    def set_clock(self, clock):
        draft = self._shift.with_suffix(".new")
        draft.write_text(str(self.at(clock).value - time.time_ns()))
        draft.replace(self._shift)

    def pass_to(self, clock):
        """Set the clock, and send the rows that have come by then."""
        self.set_clock(clock)
        come = pc.less(self._unsent["time"], self.at(clock)).fill_null(False)
        rows, self._unsent = self._unsent.filter(come), self._unsent.filter(pc.invert(come))
        self._scene.send(self._market, rows)
        return rows

    def measured(self, service, clock):
        service.wait_until_measured(self._market, self._scene.sent[self._market], self.at(clock).timestamp())


def logged(scene, name, day):
    with Archive(scene.data_dir) as archive:
        return [one for one in archive.alerts.between(to_day(day), to_day(day)) if one.alert.name == name]


def test_a_shock_is_raised_once_retracted_by_a_correction_and_cleared(scene):
    scene, day, shock = scene("fx"), date(2021, 5, 12), "fx_volatility_shock"
    today = TradingDay(scene, "fx", day)
    calm = today.pass_to("13:29:50")[-5:]
    with scene.run() as service:
        today.measured(service, "13:25")
        assert service.value("fx_nowcast") > 0
        assert 0 < service.value("fx_turbulence_now") < service.value("alert_threshold", alert=shock)

        # One producer's clock is a day ahead.
        ahead = pc.add(calm["time"], timedelta(days=1)).cast(calm["time"].type)
        scene.send("fx", calm.set_column(0, "time", ahead))
        today.pass_to("13:34:00")
        today.measured(service, "13:34")
        assert service.value("rows_total", outcome="rejected", reason="future_time") == 5
        assert service.value("watermark_timestamp_seconds") < today.at("13:35").timestamp()
        assert service.value("alert_active", alert=shock) == 0

        today.pass_to("13:35:00")
        service.wait_for(lambda: service.value("alert_active", alert=shock), "the alert", 60)
        assert service.value("fx_turbulence_now") > service.value("alert_threshold", alert=shock)
        assert service.value("alert_driver", alert=shock, rank="1", driver="CHF")
        kill(service)
    [raised] = logged(scene, shock, day)
    assert (raised.status, raised.alert.time) == ("raised", today.at("13:35").value)

    with scene.run() as service:
        today.measured(service, "13:35")
        assert service.value("alert_active", alert=shock) == 1
        assert logged(scene, shock, day) == [raised]

        later_quotes = {"time": [today.at("13:34:59")] * 5, "pair": calm["pair"], "price": calm["close"]}
        scene.send("fx", pa.table(later_quotes))
        service.wait_for(lambda: logged(scene, shock, day)[0].status == "retracted", "the retraction", 60)
        assert service.value("alert_active", alert=shock) == 1  # It is held long enough to be seen.
        today.set_clock("13:52")
        service.wait_for(lambda: service.value("alert_active", alert=shock) == 0, "the alert to clear", 60)
    assert f"{shock}: " not in service.log
    [kept] = logged(scene, shock, day)
    assert (kept.alert, kept.raised_at, kept.status) == (raised.alert, raised.raised_at, "retracted")


def test_a_crash_is_provisional_until_the_close_and_then_raises_its_alert(scene):
    scene, day = scene("equity"), equity.simulate(*SPANS["equity"]).planted[-1].day
    today = TradingDay(scene, "equity", day)
    today.pass_to("18:31")
    with scene.run() as service:
        today.measured(service, "18:30")
        assert service.value("equity_provisional_state") == 5 > service.value("equity_state")
        assert service.value("alert_active", alert="equity_stress") == 0

        today.pass_to("20:00:01")
        scene.read_all(service)
        today.pass_to("21:00")
        service.wait_for(lambda: service.value("alert_active", alert="equity_stress"), "the alert", 60)
        assert service.value("equity_state") == 5
        assert service.value("equity_provisional_state") is None
        assert service.value("reading_timestamp_seconds") * 10**9 // DAY == to_day(day)
