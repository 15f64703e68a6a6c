"""`corrwatch backtest`, against what the monitor itself stores under the same settings."""

import json
import re
import threading
import tomllib
from functools import partial

import pytest
from typer.testing import CliRunner

from connectors.errors import InputError
from corrwatch.archive import Archive
from corrwatch.archive.database import FILE_NAME
from corrwatch.archive.facts import LAST_DAY
from corrwatch.cli import app, common
from corrwatch.clock import DAY, SECOND, iso, to_date
from flows import backfill
from flows.markets import KINDS
from flows.service.pool import ProcessPool
from tests.faults.test_old_archives import unpacked
from tests.support.marks import quick_only
from tests.support.simulated import QUICK_ENVIRONMENT, days_of, load, results, settings_for

LOOSER = {
    "fx": {"shock_quantile": 0.8, "anomaly_quantile": 0.8},
    "equity": {"turbulence_quantile": 0.9},
    "xrp": {"alert_quantile": 0.5, "alert_least_weeks": 3},
}
RESCORED = {"fx": {"half_life_bars": 6}, "equity": {"states": 3}, "xrp": {"regular_nodes": 30}}


@pytest.fixture
def backtest(tmp_path, monkeypatch):
    """`backtest(folder, *arguments)` is the output of the command, run in this process in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(common, "stop_on_signals", threading.Event)
    for name, value in (QUICK_ENVIRONMENT | {"pool_processes": 1}).items():
        monkeypatch.setenv(f"CORRWATCH_{name.upper()}", str(value))

    def run(folder, *arguments):
        monkeypatch.setenv("CORRWATCH_DATA_DIR", str(folder))
        done = CliRunner().invoke(app, ["backtest", *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


@pytest.fixture
def passes(monkeypatch):
    """Gains an item for each run of a measuring flow."""
    runs, measure = [], backfill.measure
    monkeypatch.setattr(backfill, "measure", lambda *arguments: runs.append(measure(*arguments)))
    return runs


def assignments(changes):
    return [f"--set={key}={value}" for key, value in changes.items()]


def told(rows):
    return sorted(
        (one["time"], row["alert"], one["summary"]) for row in rows for one in row["notice_details"]
    )


def stored(folder, watch, **tables):
    """The notices that the monitor stores, once it has measured the archive under these tables."""
    settings = settings_for(folder, **tables)
    market = settings.watch(watch).market
    load(market.name, days_of(market.kind.name)[0][:0], settings)
    with Archive(folder) as archive:
        alerts = [logged.alert for logged in archive.watch(watch).alerts.between()]
    return sorted((iso(alert.time), alert.name, alert.summary) for alert in alerts)


@pytest.mark.parametrize("market", quick_only(KINDS, "fx", "xrp"))
def test_other_thresholds_need_no_measuring_and_give_the_monitor_s_notices(market, backtest, loaded, passes):
    folder = loaded(market)
    passes.clear()
    usual, looser = (
        told(backtest(folder, market, "--json", *assignments(one))) for one in ({}, LOOSER[market])
    )
    assert not passes
    assert usual == stored(folder, market)
    assert looser == stored(folder, market, **{market: LOOSER[market]}) != usual

    passes.clear()
    assert told(backtest(folder, market, "--json")) == usual
    assert not passes


@pytest.mark.parametrize("market", quick_only(KINDS, "equity"))
def test_other_scores_are_measured_once_and_change_nothing(market, backtest, loaded, passes):
    folder, changes = loaded(market), RESCORED[market]
    passes.clear()
    (key, value), *_ = LOOSER[market].items()
    before = (folder / FILE_NAME).read_bytes()
    rows = backtest(folder, market, "--json", f"--set={key}=0.7,{value}", *assignments(changes))
    assert (len(passes), (folder / FILE_NAME).read_bytes()) == (1, before)

    changes = changes | {key: value}
    assert told(row for row in rows if row["settings"] == changes) == stored(
        folder, market, **{market: changes}
    )


def test_stored_embeddings_are_used_again(backtest, reference, monkeypatch):
    folder, jobs = reference("xrp"), []
    monkeypatch.setattr(ProcessPool, "map", lambda pool, work, given: jobs.append(work) or map(work, given))
    assert backtest(folder, "xrp", "--json", "--set=quiet_ledgers=400")[0]["notices"]
    assert not jobs


def test_a_watch_that_was_never_measured(backtest, loaded, tmp_path):
    folder, pairs = loaded("fx"), days_of("fx")[1]["pair"].unique().to_pylist()[:4]
    (tmp_path / "corrwatch.toml").write_text(f'[watches.four]\nmarket = "fx"\ninclude = {json.dumps(pairs)}')
    found = told(backtest(folder, "four", "--json"))
    with Archive(folder) as archive:
        assert "four" not in archive.stored_watches()
    assert found == stored(folder, "four", watches={"four": {"market": "fx", "include": pairs}}) != []


def test_an_archive_of_format_1(backtest, tmp_path):
    folder = unpacked("format-1", tmp_path / "old")
    changes = {
        "min_baseline_days": 5,
        "observable_count": 2,
        "min_threshold_days": 2,
        "min_turbulence_days": 5,
    }
    before = (folder / FILE_NAME).read_bytes()
    found = told(backtest(folder, "fx", "--json", *assignments(changes)))
    assert (folder / FILE_NAME).read_bytes() == before
    assert found == stored(folder, "fx", fx=changes) != []


def test_facts_that_wait_to_be_measured_count(backtest, loaded, passes):
    folder = loaded("fx")
    passes.clear()
    with Archive(folder, writable=True) as archive:
        market = archive.market("fx")
        shock = archive.watch("fx").alerts.between()[0]
        market.facts.delete(shock.day, shock.day)
        market.mark_changed(shock.day + 1, 0)
        rows = backtest(folder, "fx", "--json")
    assert passes
    assert iso(shock.alert.time) not in [time for row in rows for time in row["notices"]]


def test_events_and_the_shape_of_the_json(backtest, reference, tmp_path):
    opening = next(
        one for one in results(reference("equity"), "equity")[1] if one.name == "equity_turbulence"
    )
    exchange = settings_for(tmp_path).watch("equity").schedule()
    two_before, three_before = (str(to_date(exchange.earlier(opening.time // DAY, n))) for n in (2, 3))
    (tmp_path / "events.csv").write_text(
        f"date,event\n{two_before},In time\n{three_before},Early\n1999-01-04,Old"
    )

    row, *_ = rows = backtest(reference("equity"), "equity", "--json", "--events=events.csv")
    assert [one["alert"] for one in rows] == ["equity_turbulence", "equity_stress", "equity_transition"]
    assert (row["settings"], row["notices"][0]) == ({}, iso(opening.time))
    assert (row["caught"], row["missed"], row["not_armed"]) == (1, [three_before], ["1999-01-04"])
    assert row["median_delay_seconds"] * SECOND == opening.time - exchange.close(
        exchange.earlier(opening.time // DAY, 2)
    )
    assert row["notices_per_year"] == pytest.approx(len(row["notices"]) / row["armed_years"])
    assert abs(len(row["volatility_rule"]["notices"]) - len(row["notices"])) <= 1

    text = backtest(reference("equity"), "equity", "--events=events.csv")
    assert opening.summary in text
    assert re.search(rf"{three_before} +Early +missed", text)


def test_dates_limit_what_is_counted_but_not_the_warm_up(backtest, reference):
    arguments = assignments(LOOSER["equity"])
    whole = backtest(reference("equity"), "equity", "--json", *arguments)
    part = backtest(
        reference("equity"), "equity", "--json", "--from=2021-07-01", "--to=2021-08-31", *arguments
    )
    assert told(part) == [notice for notice in told(whole) if "2021-07" < notice[0] < "2021-09"] != []
    assert part[0]["armed_years"] == pytest.approx(62 / 365.25, abs=0.001)


@pytest.mark.parametrize("market", KINDS)
def test_the_volatility_rule_s_scores_do_not_look_ahead(market, reference):
    with Archive(reference(market)) as archive:
        records = archive.watch(market).records.before(LAST_DAY, -1)
    score = partial(KINDS[market].backtesting.volatility, settings_for(".").watch(market).settings)
    whole, early = score(records), score(records[: 2 * len(records) // 3])
    assert early.values.any()
    for all_of_it, start in zip(whole, early, strict=True):
        assert all_of_it[: len(start)].tolist() == start.tolist()


@pytest.mark.parametrize(
    ("watch", "table", "settings"),
    [("fx", "fx", ""), ("copy", "watches.copy", '[watches.copy]\nmarket = "fx"\n')],
    ids=["market", "watch"],
)
def test_a_budget_s_toml_keeps_to_it(watch, table, settings, backtest, reference, tmp_path):
    file = tmp_path / "corrwatch.toml"
    file.write_text(settings)
    found = {}
    for budget in (30, 60):
        toml = backtest(reference("fx"), watch, f"--budget={budget}/year").partition("# For the settings")[2]
        found[budget] = toml.partition(f"\n[{table}]\n")[2]
    assert tomllib.loads(found[60])["shock_quantile"] < tomllib.loads(found[30])["shock_quantile"]
    file.write_text((settings or "[fx]\n") + found[60])
    assert 30 < sum(row["notices_per_year"] for row in backtest(reference("fx"), watch, "--json")) <= 60


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fx --set=shock_quantil=0.9", "Did you mean shock_quantile"),
        ("fx --set=shock_quantile=0.9,2", "shock_quantile: Input should be less than or equal to 1"),
        ("fx --set=calendar=24/7", "acts while rows are read"),
        ("fx --budget=lots", "write it like 12/year"),
        ("fx --budget=0.1/year", "No quantile keeps fx within 0.1 notices a year"),
        ("fx --budget=9/year --set=shock_quantile=0.9,0.8", "give each --set one value"),
        ("fx --budget=9/year --to=2021-01-20", "never armed"),
        ("fx --events=none.csv", "none.csv"),
        ("fx --from=2030-01-01", "no finished day"),
        ("fx -o nowhere/page.html", "there is no folder nowhere"),
        ("equity", "no finished day of equity"),
        (f"fx --set=baseline_days={','.join(map(str, range(100, 1200)))}", "1,100 combinations"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes_are_named(arguments, message, backtest, reference):
    with pytest.raises(InputError, match=message):
        backtest(reference("fx"), *arguments.split())


def test_the_page_draws_a_timeline_and_keeps_names_as_text(backtest, reference, browser, tmp_path):
    hostile = '<a href="x">%{y}</a> \x1b[2J'
    (tmp_path / "events.csv").write_text(f"date\tevent\n2021-06-01\t{hostile}\n")
    text = backtest(reference("fx"), "fx", "--events=events.csv", "-o", "page.html")
    assert r"</a> \x1b[2J" in text

    tab = browser.new_page()
    tab.goto((tmp_path / "page.html").as_uri())
    tab.wait_for_selector("html[data-drawn]", state="attached")
    assert tab.locator("[aria-label=Timeline] .ytick").first.text_content() == "fx_volatility_shock"
    tab.locator("[aria-label=Timeline] .scatterlayer .point").first.hover(force=True)
    assert hostile[:20] in tab.locator(".hovertext").text_content()
    assert tab.locator(".plot a, td a").count() == 0
