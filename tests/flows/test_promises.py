"""Every market is held to the same promises."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from corrwatch.archive import Archive
from corrwatch.diagnosis import describe_market
from flows.markets import KINDS, facts_of
from tests.support.marks import quick_only
from tests.support.simulated import days_of, load, results, rows_of, settings_for

every_market = pytest.mark.parametrize("market", KINDS)


@every_market
def test_order_and_duplicates_change_nothing(market, reference, tmp_path):
    rows = rows_of(market)
    random = np.random.default_rng(1)
    order = random.permutation(
        np.concatenate([np.arange(len(rows)), random.choice(len(rows), len(rows) // 3)])
    )
    load(market, rows.take(order), settings_for(tmp_path))
    assert results(tmp_path, market) == results(reference(market), market)


@every_market
@pytest.mark.parametrize("step", quick_only([1, -1], -1), ids=["older first", "newer first"])
def test_two_halves_in_either_order(market, step, reference, tmp_path):
    rows = rows_of(market)
    middle = len(rows) * 3 // 5 + 7  # In the middle of a day.
    for half in [rows[:middle], rows[middle:]][::step]:
        load(market, half, settings_for(tmp_path))
    assert results(tmp_path, market) == results(reference(market), market)


@every_market
def test_later_data_changes_no_earlier_reading(market, reference, tmp_path):
    load(market, pa.concat_tables(days_of(market)[:-20]), settings_for(tmp_path))
    readings, alerts = results(tmp_path, market)
    all_readings, all_alerts = results(reference(market), market)
    assert 5 < len(readings) < len(all_readings)
    assert readings == all_readings[: len(readings)]
    assert alerts == all_alerts[: len(alerts)]


@every_market
def test_a_late_day_corrects_what_depends_on_it(market, reference, tmp_path):
    days = days_of(market)
    late = len(days) - 30
    load(market, pa.concat_tables(days[:late] + days[late + 2 :]), settings_for(tmp_path))
    assert results(tmp_path, market) != results(reference(market), market)
    _, measured = load(market, pa.concat_tables(days[late : late + 2]), settings_for(tmp_path))
    assert results(tmp_path, market) == results(reference(market), market)
    assert measured == 30


@every_market
def test_a_repeated_row_measures_its_own_day_alone(market, loaded):
    _, measured = load(market, days_of(market)[20][:1], settings_for(loaded(market)))
    assert measured == 1


@pytest.mark.parametrize(
    ("market", "change"),
    [("fx", {"baseline_days": 70}), ("equity", {"epoch": 25}), ("xrp", {"regular_nodes": 30})],
)
def test_a_changed_setting_recomputes(market, change, reference, loaded, tmp_path):
    folder, fresh = loaded(market), tmp_path / "fresh"
    load(market, rows_of(market)[:0], settings_for(folder, **{market: change}))
    load(market, rows_of(market), settings_for(fresh, **{market: change}))
    assert results(folder, market) == results(fresh, market) != results(reference(market), market)


@every_market
def test_exported_facts_give_the_same_readings(market, reference, tmp_path):
    chosen = facts_of(KINDS[market])
    with Archive(reference(market)) as archive:
        facts = archive.market(market).facts
        rows = pa.concat_tables(chosen.as_rows(facts.read(day, chosen.reduce)) for day in facts.days())
    load(market, rows, settings_for(tmp_path))
    assert results(tmp_path, market) == results(reference(market), market)


def test_history_raises_nothing(reference):
    for market in ("fx", "equity"):
        with Archive(reference(market)) as archive:
            assert {logged.status for logged in archive.alerts.between()} == {"historical"}
            assert archive.alerts.up() == []


def test_replace_overrules_only_its_instruments_and_dates(reference, tmp_path):
    days = days_of("fx")
    pair = days[100]["pair"][0]
    right = days[100].filter(pc.equal(days[100]["pair"], pair))
    load("fx", pa.concat_tables(days), settings_for(tmp_path))
    # Quotes are not restated, and the higher price wins a tie. So the wrong ones need --replace.
    right = right.rename_columns({"close": "price"})
    wrong = right.set_column(right.column_names.index("price"), "price", pc.multiply(right["price"], 1.01))
    load("fx", wrong, settings_for(tmp_path))
    load("fx", right, settings_for(tmp_path))
    assert results(tmp_path, "fx") != results(reference("fx"), "fx")
    load("fx", right, settings_for(tmp_path), replace=True)
    assert results(tmp_path, "fx") == results(reference("fx"), "fx")


def test_a_looser_filter_says_what_to_reload(tmp_path):
    def notices(settings):
        with Archive(tmp_path) as archive:
            return [
                line
                for line in describe_market(archive, settings, settings.market("xrp"))
                if "again with" in line
            ]

    days = days_of("xrp")[:10]
    load("xrp", pa.concat_tables(days), settings_for(tmp_path))
    looser = settings_for(tmp_path, xrp={"min_drops": 0})
    assert "Load 2021-01-04 to 2021-01-13 again" in notices(looser)[0]
    load("xrp", pa.concat_tables(days[:4]), looser)
    assert "Load 2021-01-08 to 2021-01-13 again" in notices(looser)[0]
    load("xrp", pa.concat_tables(days[4:]), looser)
    assert notices(looser) == []


@every_market
def test_pruning_loses_no_reading(market, reference, tmp_path):
    days, settings = days_of(market), settings_for(tmp_path, **{market: {"keep_facts_days": 10}})
    load(market, pa.concat_tables(days[:-20]), settings)
    load(market, pa.concat_tables(days[-20:]), settings)
    tally, _ = load(market, days[3], settings)
    assert set(+tally.counts) - {("ignored", "dust")} == {("rejected", "day_pruned")}
    assert results(tmp_path, market) == results(reference(market), market)
    with Archive(tmp_path) as archive:
        assert len(archive.market(market).facts.days()) <= 46


def test_a_flood_of_names_pushes_no_instrument_out(reference, tmp_path):
    days, settings = days_of("fx"), settings_for(tmp_path, fx={"max_instruments": 8})
    load("fx", pa.concat_tables(days[:50]), settings)
    names = [f"Q{first}{second}/USD" for first in "ABCDEFGHIJ" for second in "ABCDEFGHIJ"]
    flood = days[50][: len(names)]
    flood = flood.set_column(flood.column_names.index("pair"), "pair", pa.array(names, flood["pair"].type))
    tally, _ = load("fx", pa.concat_tables([flood, *days[50:]]), settings)
    assert tally.counts["rejected", "too_many_instruments"] == 97
    assert tally.total() == len(flood) + sum(map(len, days[50:]))
    assert results(tmp_path, "fx") == results(reference("fx"), "fx")


def test_a_day_has_a_limit_that_duplicates_do_not_reach(tmp_path):
    day, settings = days_of("xrp")[0], settings_for(tmp_path, xrp={"max_facts_per_day": 40, "min_drops": 0})
    for _ in range(5):
        assert load("xrp", day[:25], settings)[0].total("used") == 25
    load("xrp", day[25:50], settings)
    assert +load("xrp", day[50:60], settings)[0].counts == {("rejected", "day_full"): 10}


def test_a_changed_calendar_says_what_to_reload(loaded):
    settings = settings_for(loaded("equity"), equity={"exchange": "XLON"})
    with Archive(settings.data_dir) as archive:
        lines = "\n".join(describe_market(archive, settings, settings.market("equity")))
    assert "equity.exchange has changed since these rows were read. Load 2020-01-02 to 2021-09-30" in lines
