"""The report, the day's view and the notebook call, on the simulated archive."""

import json
import re
from datetime import date, timedelta

import numpy as np
import pyarrow.compute as pc
import pytest

from analytics.equity.sectors import Sectors
from analytics.equity.transitions import long_run_shares
from connectors.errors import InputError
from connectors.simulator.equity import SECTORS
from corrwatch.clock import to_date, to_day
from corrwatch.markets.equity import day_view
from corrwatch.markets.equity.load import load
from corrwatch.markets.equity.report.build import build
from corrwatch.markets.equity.report.figures import weights_by_symbol
from corrwatch.markets.equity.sectors import read_sectors
from corrwatch.visual.encoding import strict_json
from corrwatch.visual.rendering import render_report, static_text
from corrwatch.visual.report import ReportRequest
from tests.support.servers import ROOT

LAST = date(2022, 12, 30)


def data(report):
    return json.loads(strict_json(report.data))


@pytest.fixture(scope="module")
def returns(rows):
    days = rows.filter(pc.field("date").is_valid()).to_pandas()
    days["return"] = np.log(days.adj_close / days.previous_close)
    return days.pivot(index="date", columns="symbol", values="return")


def test_the_report_agrees_with_the_monitor_and_finds_the_crashes(simulation, simulated, archive):
    report = build(archive, simulated.settings, ReportRequest())
    found = data(report)
    stored = [reading.values["eigenvalue_1"] for reading in simulated.readings.values() if reading.values]
    crashes = [str(event.day) for event in simulation.planted if event.alert == "equity_stress"]

    np.testing.assert_allclose(found["series"]["eigenvalue_1"], stored, rtol=1e-5)
    assert [found["states"][day] for day in crashes] == [5] * len(crashes)
    assert [(one["start"], one["delay"]) for one in found["monitor"]["stresses"]][-len(crashes) :] == [
        (day, 0) for day in crashes
    ]
    assert (found["q"], found["doubled"]["q"]) == (20, 40)
    highest = max(found["turbulence"], key=lambda session: session["turbulence"])
    assert highest["date"] in crashes
    assert (
        highest["turbulence"] == simulated.readings[date.fromisoformat(highest["date"])].values["turbulence"]
    )
    page = render_report(report)
    assert "State 5, q = 40, by sector" in page
    assert "The most turbulent sessions" in page


def test_a_range_and_other_settings_are_honoured(simulated, archive):
    settings = simulated.settings.changed({"epoch": 10, "states": 3, "include": "BANK1,BANK2,FUEL1,GRID1"})
    found = data(build(archive, settings, ReportRequest(date(2021, 6, 1), date(2021, 8, 31))))
    for one in (found, found["doubled"]):
        assert (one["dates"][0], one["dates"][-1], len(one["symbols"])) == ("2021-06-01", "2021-08-31", 4)
        assert set(one["states"].values()) == {1, 2, 3}
    assert found["monitor"] is None


def test_a_short_history_without_sectors_still_gets_a_report(simulated, archive):
    settings = simulated.settings.changed({"sectors": None})
    report = build(archive, settings, ReportRequest(end=date(2021, 3, 19)))
    found = data(report)
    assert (len(found["dates"]), len(found["days"]), found["doubled"]) == (34, 2, None)
    assert list(found["silhouettes"]) == ["2"]
    assert report.caveats[0].startswith("This report fits 2 states in place of 5")
    assert "--sectors" in render_report(report)


@pytest.mark.parametrize(
    ("start", "end", "changes", "message"),
    [
        (None, date(2021, 1, 12), {}, "need 21 sessions .* this range has 0"),
        (date(2022, 3, 1), date(2022, 3, 9), {}, "need 21 sessions .* this range has 7"),
        (None, date(1999, 1, 1), {}, "no data from its start to 1999-01-01.* from 2021-01-04 to 2022-12-30"),
        (date(2022, 3, 1), None, {"include": "BANK1,BANK2,TYPO"}, "needs 3 symbols"),
    ],
)
def test_a_range_that_is_too_thin_is_refused_for_the_right_reason(
    simulated, archive, start, end, changes, message
):
    with pytest.raises(InputError, match=message):
        build(archive, simulated.settings.changed(changes), ReportRequest(start, end))


def test_the_state_that_a_range_ends_in_does_not_get_the_whole_long_run(simulation, simulated, archive):
    crash = [event.day for event in simulation.planted if event.alert == "equity_stress"][-1]
    report = build(archive, simulated.settings, ReportRequest(crash - timedelta(70), crash + timedelta(10)))
    found = data(report)
    assert found["transition_matrix"][-1][-1] == 1
    assert found["stationary"] == [None] * 3
    table = next(iter(report.sections())).tables[0]
    assert table.rows[-1][table.columns.index("Share")] == found["days"][-1] / len(found["dates"]) < 0.2


def test_a_long_run_share_is_given_only_where_it_is_near_the_share_of_days():
    random, given = np.random.default_rng(0), 0
    for stays in random.integers(3, 60, 200):
        states = np.repeat(random.integers(1, 4, stays), random.integers(5, 30, stays))
        if not np.isnan(shares := long_run_shares(states, 3)).any():
            np.testing.assert_allclose(shares, np.bincount(states)[1:] / len(states), rtol=0.25)
            given += 1
    assert 50 < given < 200


def test_stress_that_began_before_the_range_has_no_delay(simulation, simulated, archive):
    crash = [event.day for event in simulation.planted if event.alert == "equity_stress"][-2]
    monitor = data(build(archive, simulated.settings, ReportRequest(crash + timedelta(7))))["monitor"]
    first = monitor["stresses"][0]
    assert (first["start"], first["caught"], first["delay"]) == (min(monitor["states"]), True, None)


def test_a_sector_is_one_however_it_is_spelled(tmp_path):
    path = tmp_path / "sectors.csv"
    path.write_text("symbol,sector\nA,energy\nB,Energy\nC,Energy\nA,ENERGY\nD,Healthcare\nE,Health Care\n")
    assert list(read_sectors(path).values()) == ["Energy"] * 3 + ["Health Care"] * 2


@pytest.mark.parametrize(("count", "traces"), [(11, 11), (12, 12), (13, 1)])
def test_no_two_sectors_share_a_colour(count, traces):
    names = tuple(map(str, range(count)))
    figure = weights_by_symbol("v²", np.ones(count), names, Sectors.of(names))
    colours = {trace["marker"]["color"] for trace in figure.traces}
    assert len(colours) == len(figure.traces) == traces
    assert all(static_text("theme.css").count(f"{colour[4:-1]}:") == 2 for colour in colours)


def test_a_sectors_file_may_spell_symbols_its_own_way(tmp_path):
    path = tmp_path / "sectors.csv"
    path.write_text("Ticker,Name,GICS Sector\nbrk-b,Berkshire,Financials\nNEW,Newcomer,\n")
    assert read_sectors(path) == {"BRK.B": "Financials"}
    path.write_text("symbol,sector\nV,Technology\nv,Financials\n")
    with pytest.raises(InputError, match="puts V in both 'Technology' and 'Financials'"):
        read_sectors(path)
    path.write_text("symbol,sector\n" + "".join(f"S{number},{number}\n" for number in range(201)))
    with pytest.raises(InputError, match="names 201 sectors"):
        read_sectors(path)


def test_the_notebook_call_gives_pandas_matrix(simulated, returns):
    epochs = load(simulated.folder, start="2022-12-01", epoch=30)
    np.testing.assert_allclose(epochs.matrix(LAST), returns.tail(30)[list(epochs.symbols)].corr(), atol=1e-6)


def test_a_notebook_call_for_an_empty_range_says_so(simulated):
    with pytest.raises(InputError, match="has 0 epochs"):
        load(simulated.folder, start="2030-01-01")


def test_stocks_without_a_sector_are_counted(simulated, archive, tmp_path):
    (path := tmp_path / "sectors.csv").write_text("symbol,sector\nBANK1,Financials\n")
    report = build(
        archive, simulated.settings, ReportRequest(end=date(2021, 6, 30), options={"sectors": path})
    )
    assert report.caveats == ["The sectors file lacks 39 of the stocks, such as BANK2."]


def test_the_manuals_notebook_example_runs(simulated):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/equity.md").read_text(), re.DOTALL)
    exec(code.replace("corrwatch-data", str(simulated.folder)), names := {})
    assert names["shares"].sum() == pytest.approx(1)


def test_a_crash_day_shows_its_matrix_its_leaders_and_an_earlier_crash(
    simulation, simulated, archive, returns
):
    crash = simulation.planted[-1]
    view = day_view.view_day(archive, simulated.settings, to_day(crash.day))
    known = returns.loc[: crash.day, list(view.labels)]
    np.testing.assert_allclose(view.matrix, known.tail(20).corr(), atol=1e-5)
    np.testing.assert_allclose(view.baseline, known.iloc[-40:-20].corr(), atol=1e-5)
    assert {SECTORS[mover.name] for mover in view.movers} <= set(crash.drivers)
    assert simulated.readings[to_date(view.similar[0][0])].values["mean_correlation"] > 0.6
    assert day_view.view_day(archive, simulated.settings, to_day(date(2021, 1, 5))) is None


def test_many_stocks_are_shown_by_sector(simulated, archive, returns, monkeypatch):
    monkeypatch.setattr(day_view, "MOST_ROWS", 10)
    view = day_view.view_day(archive, simulated.settings, to_day(LAST))
    banks = returns.tail(20).filter(like="BANK").corr().to_numpy()
    row = view.labels.index("Financials")
    assert view.matrix[row, row] == pytest.approx(banks[np.triu_indices(5, 1)].mean(), abs=1e-5)
