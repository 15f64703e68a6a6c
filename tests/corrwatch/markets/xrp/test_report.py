import json
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from analytics.xrp.spectrum import spectrum
from connectors.errors import InputError
from connectors.simulator.xrp import EXCHANGES, TRADERS
from corrwatch.clock import to_date
from corrwatch.markets.xrp.load import load, read_history
from corrwatch.markets.xrp.report.build import build
from corrwatch.visual.encoding import strict_json
from corrwatch.visual.rendering import render_report
from corrwatch.visual.report import ReportRequest


def test_the_notebook_call_gives_the_monitors_vectors_without_embedding(bench):
    bench.add(bench.simulated(45))
    readings = bench.measure()
    bench.jobs.clear()
    panels = read_history(bench.archive, bench.settings, run=bench.map).panels
    assert not bench.jobs
    assert [panel.date for panel in panels] == [to_date(one.day) for one in readings]
    rho = np.mean([spectrum(member)[0, 0] for member in panels[-1].vectors])
    assert rho == pytest.approx(readings[-1].reading.values["rho_1_1"])


def test_the_papers_panel_follows_quiet_wallets_too_and_leaves_the_cache_alone(bench, other_bench):
    rows = bench.simulated(42)
    visitor = (
        rows[: 35 * 120].take(np.arange(0, 35 * 120, 120)).set_column(1, "source", pa.array(["rGone"] * 35))
    )
    bench.configure(kept_wallets=30)
    for one in (bench, other_bench):
        one.add(pa.concat_tables([rows, visitor]))
        one.measure()
    anew, cached = (read_history(one.archive, one.settings, panel="paper") for one in (bench, other_bench))
    assert anew.hindsight
    for ours, theirs in zip(anew.panels, cached.panels, strict=True):
        assert sorted(ours.wallets) == sorted(TRADERS + EXCHANGES)
        np.testing.assert_array_equal(ours.vectors, theirs.vectors)
    bench.measure()
    assert not bench.jobs

    listed = load(
        other_bench.folder,
        panel=["rGone", "rNever", *EXCHANGES[:2]],
        members=2,
        rounds=1,
    )
    assert [len(panel.wallets) for panel in listed.panels] == [3, 2]


def test_a_price_that_follows_rho_is_found_at_its_lead_in_both_datings(bench, tmp_path):
    bench.add(bench.simulated(84))
    lines = [
        f"{to_date(one.day + 1 + day)},{1000 - one.reading.values['rho_1_1']}"
        for one in bench.measure()
        for day in range(7)
    ]
    (tmp_path / "prices.csv").write_text("\n".join(["Date,Close", *lines]))
    report = build(bench.archive, bench.settings, ReportRequest(options={"prices": tmp_path / "prices.csv"}))
    data = json.loads(strict_json(report.data))
    exact = [(one["hindsight"], one["weeks_ahead"]) for one in data["leads"] if one["rho_1_1"]["r"] < -0.9999]
    assert exact == [(True, 3), (False, 1)]
    assert (len(data["weeks"]), len(data["readings"])) == (12, 8)
    assert (data["readings"][0]["date"], data["readings"][0]["paper_date"]) == ("2024-02-04", "2024-01-21")
    assert "without look-ahead" in render_report(report)
    for table in (table for section in report.sections() for table in section.tables):
        assert len(set(table.columns)) == len(table.columns)


def test_a_panel_of_a_few_wallets_is_not_taken_for_the_lowest(bench):
    rows = bench.simulated(49)
    few = [pc.is_in(rows[end], pa.array(EXCHANGES[:5])).to_numpy() for end in ("source", "destination")]
    bench.add(rows.filter((few[0] & few[1]) | (np.arange(len(rows)) >= 7 * 120)))
    data = build(bench.archive, bench.settings, ReportRequest()).data
    small, *large = data["readings"]
    lowest = min(large, key=lambda one: one["ratio"])
    assert (len(small["wallets"]), small["ratio"] < lowest["ratio"]) == (5, True)
    assert data["spectrum"]["date"] == lowest["date"]


def test_side_files_that_miss_the_panels_are_said_to(bench, tmp_path):
    bench.add(bench.simulated(35))
    bench.measure()
    (wallets := tmp_path / "wallets.txt").write_text("\n".join([*EXCHANGES[:3], "rTypo"]))
    (prices := tmp_path / "prices.csv").write_text("date,close\n2017-01-01,1\n")
    small, unused, unpriced = build(
        bench.archive, bench.settings, ReportRequest(options={"wallets": wallets, "prices": prices})
    ).caveats
    assert small.startswith("1 of the 1 panels have under 12 wallets, and the smallest has 3.")
    assert unused == "No panel holds 1 of the listed wallets, such as rTypo."
    assert unpriced.startswith("No lead is measured")


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        ({"end": date(2024, 1, 1) + timedelta(33)}, "", "this range has 4 such weeks"),
        ({"panel": "papers"}, "", "not 'papers'"),
        ({"wallets": None}, "rOne\n", "needs 2 wallets, and has 1 listed"),
        ({"wallets": None}, "rOne\nrTwo\n", "No two of the panel's wallets"),
        ({"prices": None}, "date,close\n2024-01-01,1\n2024-01-01,2\n", "2024-01-01 must have one close"),
    ],
)
def test_a_report_that_cannot_be_made_says_why(bench, tmp_path, options, text, message):
    bench.add(bench.simulated(35))
    bench.measure()
    (file := tmp_path / "given.csv").write_text(text)
    given = {name: value or file for name, value in options.items()}
    request = ReportRequest(end=given.pop("end", None), options=given)
    with pytest.raises(InputError, match=message):
        build(bench.archive, bench.settings, request)
