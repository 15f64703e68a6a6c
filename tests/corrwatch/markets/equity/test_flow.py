"""The simulated market through the real flows, as it is and with a feed's accidents."""

from dataclasses import replace
from datetime import date
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest

from analytics.equity.refit import refit
from connectors.decoding.equity import PriceKind
from connectors.errors import InputError
from connectors.simulator.equity import SECTORS
from corrwatch.clock import HOUR, to_day
from corrwatch.markets import book
from corrwatch.markets.equity.metrics import PRESENTATION
from corrwatch.markets.equity.models import Models
from corrwatch.markets.equity.monitor import EquityMonitor
from corrwatch.markets.equity.schedule import quarter_start, schedule
from corrwatch.markets.equity.turbulence import TurbulenceScores
from corrwatch.records import DayFacts, Period
from flows.equity import FACTS
from tests.support.simulated import settings_for

CALM = date(2022, 6, 1)


@pytest.fixture
def closes(rows):
    return rows.filter(pc.field("date").is_valid()).select(["date", "symbol", "adj_close"]).to_pandas()


def column(run, key):
    return {day: reading.values[key] for day, reading in run.readings.items() if key in reading.values}


def notes(run):
    return {day: reading.notes for day, reading in run.readings.items() if reading.notes}


def measure_again(simulated, archive, day, pool_map, *, closed=True, kinds=tuple(PriceKind)):
    monitor, day = EquityMonitor(simulated.settings, archive, pool_map), to_day(day)
    facts = FACTS.read(archive.facts, day, simulated.settings).filter(pc.field("kind").isin(kinds))
    end = schedule(simulated.settings).day_end(day)
    earlier = archive.records.before(day, monitor.memory)
    value = DayFacts(Period(day, end if closed else end - HOUR, closed), facts)
    for step in monitor.returns, monitor.turbulence, monitor.state, monitor.risk, monitor.episodes:
        value = step(value, earlier)
    return value


def no_refit(work, jobs):
    raise AssertionError("the model should have come from the cache")


def test_each_planted_event_raises_its_alert_with_its_sectors(simulation, simulated):
    assert {event.alert for event in simulation.planted} == {"equity_stress", "equity_transition"}
    for event in simulation.planted:
        alert = simulated.alerts[event.day, event.alert]
        assert {driver.name for driver in alert.drivers[: len(event.drivers)]} == set(event.drivers)
        assert all(sector in alert.summary for sector in event.drivers)
    stresses = {day for day, name in simulated.alerts if name == "equity_stress"}
    assert stresses == {event.day for event in simulation.planted if event.alert == "equity_stress"}


def test_without_sectors_or_previous_closes_the_states_stand_and_symbols_drive(
    simulation, simulated, backfill, closes
):
    plain = backfill(closes)
    assert plain.alerts.keys() == simulated.alerts.keys()
    for event in simulation.planted:
        assert SECTORS[plain.alerts[event.day, event.alert].drivers[0].name] in event.drivers
    assert "sector_weight" not in plain.readings[CALM].series


def test_older_history_loaded_later_gives_the_same_readings(simulated, backfill, rows, sectors_file):
    half = len(rows) // 2
    assert backfill(rows[half:], rows[:half], sectors=sectors_file).readings == simulated.readings


def test_later_history_changes_no_reading(simulated, backfill, rows, sectors_file):
    short = backfill(rows.filter(pc.field("date") <= CALM), sectors=sectors_file).readings
    assert short == {day: reading for day, reading in simulated.readings.items() if day <= CALM}


def test_warm_up_says_when_each_goal_will_be_met(simulated):
    days = list(simulated.readings)
    goals = {need.goal: days[2 + need.need - need.have] for need in simulated.readings[days[2]].needs}
    assert goals["reading"] == min(column(simulated, "mean_correlation")) == days[19]
    assert goals["equity_stress"] == min(column(simulated, "state")) == date(2022, 4, 1)
    assert goals["equity_turbulence"] == min(column(simulated, "turbulence_threshold")) == days[370]
    assert all(need.met for need in simulated.readings[days[370]].needs)


def test_gauges_agree_with_each_other(simulated):
    states, last = list(column(simulated, "state").values()), simulated.readings[date(2022, 12, 30)]
    assert last.values["model_date"] == "2022-10-01"
    assert (states[-12] < 5, states[-11:], last.values["days_in_state"]) == (True, [5] * 11, 11)
    assert sum(last.series["sector_weight"].values()) == pytest.approx(1)
    assert sum(last.series["next_state_probability"].values()) == pytest.approx(1)
    served = {*last.values, *last.series} - {"basket_return", "basket_volatility"}
    of_books = {"stressed_volatility", *(gauge.key for gauge in book.GAUGES)}
    gauges = {gauge.key for gauge in PRESENTATION.gauges if not gauge.key.startswith("provisional")}
    assert served == gauges - of_books


def test_a_bad_close_splits_a_delisting_and_a_lost_day_page_nobody(simulated, backfill, closes):
    def of(symbol, since, until=date.max):
        return (closes.symbol == symbol) & closes.date.between(since, until)

    in_training, lost = date(2021, 8, 3), date(2022, 9, 7)
    closes.loc[of("BANK1", in_training, in_training) | of("CHIP2", CALM, CALM), "adj_close"] *= 100
    raw = closes.symbol.isin(["FUEL1", "GRID1"])
    closes["close"], closes["adj_close"] = closes.adj_close.where(raw), closes.adj_close.mask(raw)
    closes.loc[of("FUEL1", CALM) | of("GRID1", CALM), "close"] /= 4
    closes.loc[of("GRID1", CALM, CALM), "split"] = 4.0
    run = backfill(closes[~of("MILL3", date(2022, 7, 11)) & (closes.date != lost)])

    assert {key for key in run.alerts if key[1] == "equity_stress"} == {
        key for key in simulated.alerts if key[1] == "equity_stress"
    }
    assert {day: [note.split(":")[0] for note in found] for day, found in notes(run).items()} == {
        in_training: ["BANK1"],
        date(2021, 8, 4): ["BANK1"],
        CALM: ["FUEL1", "CHIP2"],
        date(2022, 6, 2): ["CHIP2"],
        date(2022, 9, 8): ["No turbulence"],
    }
    assert "4-for-1" in run.readings[CALM].notes[0]
    assert run.readings[CALM].flagged == {"suspected_split": 1, "dropped_move": 1}
    assert [column(run, "symbols")[date(2022, 7, day)] for day in (12, 13)] == [40, 39]
    assert set(column(simulated, "state")) - set(column(run, "state")) == {lost}
    spoilt, sound = (one.readings[CALM].series["state_mean_correlation"] for one in (run, simulated))
    assert spoilt == pytest.approx(sound, abs=0.01)


def test_a_reading_after_a_lost_day_has_zeros_for_its_returns(backfill, closes):
    wide = closes.pivot(index="date", columns="symbol", values="adj_close").iloc[:30]
    wide.iloc[25] = np.nan
    run = backfill(wide.stack().dropna().rename("adj_close").reset_index())
    dense = np.log(wide).diff().fillna(0).iloc[-20:].corr().to_numpy()
    assert run.readings[wide.index[-1]].values["eigenvalue_1"] == pytest.approx(np.linalg.eigvalsh(dense)[-1])


def test_two_symbols_give_no_reading_and_say_why(backfill, closes):
    run = backfill(closes[closes.date < date(2021, 3, 1)], include="bank1,BANK2")
    last = run.readings[date(2021, 2, 26)]
    assert (last.values, last.needs[0].unit, last.needs[0].have) == ({}, "symbols", 2)
    assert {need.unit for need in last.needs} == {"symbols"}


def test_lost_days_that_stop_the_readings_are_named(backfill, closes):
    lost = closes.date.isin([date(2021, 2, 9), date(2021, 2, 10)])
    last = backfill(closes[~lost & (closes.date < date(2021, 3, 1))]).readings[date(2021, 2, 26)]
    assert last.values == {}
    assert "3 of the epoch's sessions have no returns, the first on 2021-02-09" in last.notes[0]


def test_epochs_that_differ_only_by_rounding_give_no_state(backfill, closes):
    one = closes[(closes.symbol == "BANK1") & (closes.date < date(2021, 5, 1))]
    run = backfill(pd.concat(one.assign(symbol=name) for name in "ABCD"), min_epochs=20)
    assert column(run, "eigenvalue_1")[date(2021, 4, 30)] == pytest.approx(4)
    assert (column(run, "state"), run.alerts) == ({}, {})


def test_a_universe_that_is_replaced_has_no_state_and_says_so(backfill, closes):
    closes.loc[closes.date >= date(2022, 5, 2), "symbol"] += "X"
    reading = backfill(closes[closes.date < date(2022, 7, 1)]).readings[date(2022, 6, 30)]
    assert (reading.values["symbols"], "state" in reading.values) == (40, False)
    assert reading.notes[0].startswith("No state")


def test_the_provisional_state_takes_the_last_trades_as_closes_and_raises_nothing(
    simulation, simulated, archive
):
    crash = simulation.planted[-1].day
    record = measure_again(
        simulated, archive, crash, no_refit, closed=False, kinds=(PriceKind.OPEN, PriceKind.LAST)
    )
    closing = simulated.readings[crash].values
    keys = "state", "novelty", "mean_correlation", "turbulence"
    expected = {f"provisional_{key}": closing[key] for key in keys}
    assert record.reading.live == pytest.approx(expected, rel=1e-5)
    assert (record.reading.values, record.reading.alerts) == ({}, ())


@pytest.mark.parametrize("day", [date(2022, 7, 1), date(2022, 9, 30)])
def test_a_restart_refits_nothing_and_a_lost_cache_refits_the_same(simulated, archive, day, monkeypatch):
    assert measure_again(simulated, archive, day, no_refit).reading == simulated.readings[day]
    monkeypatch.setattr(archive.cache, "get", lambda *_: None)
    assert measure_again(simulated, archive, day, map).reading == simulated.readings[day]


def models_of_a_backlog(simulated, archive, monkeypatch, alter=lambda record: record):
    """As if no model was fitted and every day waited: each quarter's digest, and the jobs of each `map`."""
    records, calls = [*map(alter, archive.records.before(to_day(date.max), -1))], []
    monkeypatch.setattr(archive.cache, "get", lambda *_: None)
    days = [record.day for record in records]
    monkeypatch.setattr(archive.worklist, "waiting", lambda first: [(day, 0) for day in days if day >= first])

    def eager_map(work, jobs):
        calls.append(jobs := list(jobs))
        return map(work, jobs)

    models = Models(simulated.settings, archive, eager_map)
    firsts = [days.index(min(group)) for _, group in groupby(days, quarter_start)]
    found = [models.in_force(days[first], records[:first]) for first in firsts]
    stored = [records[first].arrays["model"].item() for first in firsts]
    return found, stored, calls


def test_a_backlog_s_refits_run_ahead_from_the_facts_and_each_runs_once(simulated, archive, monkeypatch):
    found, stored, calls = models_of_a_backlog(simulated, archive, monkeypatch)
    assert [one.digest for one in found] == stored
    assert [*map(len, calls)] == [4]


def test_a_refit_that_ran_ahead_on_other_returns_does_not_count(simulated, archive, monkeypatch):
    def corrected(record):
        returns = -record.arrays["returns"] if record.day == to_day(CALM) else record.arrays["returns"]
        return replace(record, arrays=record.arrays | {"returns": returns})

    found, stored, calls = models_of_a_backlog(simulated, archive, monkeypatch, corrected)
    assert [one.digest == digest for one, digest in zip(found, stored, strict=True)][-3:] == [
        True,
        False,
        False,
    ]
    assert [*map(len, calls)] == [4, 2]
    np.testing.assert_array_equal(found[-2].model.states.centres, refit(calls[1][0])[1].centres)


def test_a_session_that_comes_after_the_next_one_has_its_own_baseline(simulated, archive):
    earlier = archive.records.before(to_day(CALM) + 2, 400)
    late, last = earlier[-2:]
    scores = TurbulenceScores(simulated.settings)
    scores.of(last, earlier[:-2])
    assert scores.of(late, earlier[:-2]).score == late.reading.values["turbulence"]
    assert scores.of(last, earlier[:-1]).score == last.reading.values["turbulence"]


def test_an_unknown_exchange_is_refused_with_the_settings(tmp_path):
    with pytest.raises(InputError, match=r"markets\.moon\.exchange: 'MOON' is not a code"):
        settings_for(tmp_path, markets={"moon": {"kind": "equity", "exchange": "MOON"}})


@pytest.mark.parametrize(
    ("time", "is_open"),
    [("2023-11-23 16:00", False), ("2023-11-24 17:59", True), ("2023-11-24 18:00", False)],
    ids=["Thanksgiving", "half day", "early close"],
)
def test_the_schedule_knows_holidays(simulated, time, is_open):
    assert schedule(simulated.settings).is_open(pd.Timestamp(time).value) is is_open
