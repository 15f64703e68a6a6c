import csv
from datetime import date
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corrwatch.clock import DAY, to_date, to_day
from corrwatch.markets.xrp.catalogue import RHO_DROP
from corrwatch.markets.xrp.day_view import view_day
from corrwatch.markets.xrp.days import read_facts
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.records import Need

DAILY_ROWS = 120


def test_the_adex_network_gives_the_expected_values(bench, shared):
    bench.settings = XrpSettings(step_days=7, members=8, rounds=10)
    bench.add(pq.read_table(shared / "data/xrp/erc20_adex.parquet"))
    with (shared / "expected/xrp_erc20_adex.csv").open() as file:
        expected = list(csv.DictReader(file))
    found = bench.measure([to_day(date.fromisoformat(row["date"])) for row in expected])
    for row, one in zip(expected, found, strict=True):
        for count in ("nodes", "links", "regular_nodes"):
            assert one.reading.values[count] == int(row[count])
        for rho in ("rho_1_1", "rho_2_1"):
            assert one.reading.values[rho] == pytest.approx(float(row[rho]), abs=float(row[f"{rho}_sd"]))


def test_a_reading_needs_payments_on_each_of_its_days(bench):
    rows = bench.simulated(49)
    bench.add(pa.concat_tables([rows[: 8 * DAILY_ROWS], rows[9 * DAILY_ROWS :]]))
    assert [to_date(one.day) for one in bench.measure()] == [date(2024, 2, 18)]
    sunday_before = bench.archive.records.get(to_day(date(2024, 2, 11))).reading
    assert sunday_before.needs[0] == Need("reading", 33, 35, "adjacent days with payments")


def test_a_daily_step_agrees_with_the_weekly_one_on_sundays(bench, other_bench):
    other_bench.configure(step_days=1)
    for one in (bench, other_bench):
        one.add(one.simulated(37))
    (weekly,), daily = bench.measure(), other_bench.measure()
    assert [one.day - weekly.day for one in daily] == [0, 1, 2]
    assert daily[0].reading.values == weekly.reading.values


def test_a_crash_and_a_restart_embed_nothing_twice(bench, other_bench):
    for one in (bench, other_bench):
        one.add(one.simulated(42))
    bench.jobs_until_crash = 4  # one week, and one member of the next
    with pytest.raises(KeyboardInterrupt):
        bench.measure()
    assert bench.jobs["Member"] == 3
    bench.jobs_until_crash = -1
    assert bench.measure() == other_bench.measure()
    assert bench.jobs["Member"] == 6 * 2 - 3
    assert bench.measure() == other_bench.measure()
    assert not bench.jobs


def test_a_late_row_embeds_only_its_own_week_again(bench, other_bench):
    rows = bench.simulated(49)
    bench.add(rows[1:])
    before = bench.measure()
    bench.add(rows[:1])
    other_bench.add(rows)
    after = bench.measure()
    assert after == other_bench.measure()
    assert bench.jobs == {"Member": 2, "Network": 1, "ndarray": 1}
    assert [one.reading.values == two.reading.values for one, two in zip(before, after, strict=True)] == [
        False,
        True,
        True,
    ]


def test_the_newest_reading_can_be_done_first(bench, other_bench):
    for one in (bench, other_bench):
        one.add(one.simulated(42))
    (newest,) = bench.measure(bench.archive.facts.days()[-1:])
    assert newest.reading.values == other_bench.measure()[-1].reading.values


def test_days_without_a_record_are_read_once_and_again_when_their_facts_change(
    bench, other_bench, monkeypatch
):
    rows = bench.simulated(35)
    bench.add(rows[1:])
    newest = bench.archive.facts.days()[-1:]
    before = bench.measure(newest)

    read = Mock(wraps=read_facts)
    monkeypatch.setattr("corrwatch.markets.xrp.days.read_facts", read)
    assert (bench.measure(newest), read.call_count) == (before, 0)
    bench.add(rows[:1])
    after = bench.measure(newest)
    assert read.call_count == 1
    other_bench.add(rows)
    assert before != after == other_bench.measure(newest)


def test_a_raised_dust_limit_applies_to_stored_payments(bench, other_bench):
    bench.add(bench.simulated(35))
    before = bench.measure()
    for one in (bench, other_bench):
        one.configure(min_drops=80_000_000)
    other_bench.add(other_bench.simulated(35))
    assert before != bench.measure() == other_bench.measure()


def test_pruned_facts_keep_their_readings_until_a_new_method_needs_them(bench):
    bench.add(bench.simulated(42))
    before = bench.measure()
    bench.archive.facts.delete(0, to_day(bench.monday) + 9)
    assert bench.measure() == before
    bench.configure(rounds=4)
    assert bench.measure() == []
    assert "Load them again" in bench.archive.records.get(before[-1].day).reading.notes[0]


def test_a_hole_in_the_ledgers_is_flagged_and_keeps_the_panel_out_of_the_alert(bench):
    bench.add(bench.simulated(42))
    ledgers = np.delete(np.arange(42 * 4), [3, 4])  # across the first midnight
    times = to_day(bench.monday) * DAY + ledgers * (DAY // 4)
    bench.add(pa.table({"time": times, "ledger": 1000 + ledgers}))
    holed, whole = (one.reading for one in bench.measure())
    assert (holed.values["missing_ledgers"], list(holed.scores)) == (2, [])
    assert "lack 2 ledgers" in holed.notes[0]
    assert (whole.values["missing_ledgers"], list(whole.scores), whole.notes) == (0, [RHO_DROP], ())


def test_a_small_panel_and_a_capped_week_say_so(bench):
    bench.configure(regular_nodes=11, max_instruments=60)
    bench.add(bench.simulated(35))
    (found,) = bench.measure()
    assert (found.reading.values["nodes"], found.reading.scores) == (92, {})
    assert [note[:22] for note in found.reading.notes] == ["32 of the week's least", "A panel of 11 wallets "]


def test_wallets_that_never_return_give_no_reading(bench):
    days = np.arange(35)
    wallets = {"source": [f"a{day}" for day in days], "destination": [f"b{day}" for day in days]}
    bench.add(pa.table({"time": (to_day(bench.monday) + days) * DAY, **wallets, "drops": days + 10**6}))
    assert bench.measure() == []
    assert bench.archive.records.newest(1)[0].reading.needs[0].unit == "wallets active in every week"


def test_the_day_view_shows_communities_as_blocks(bench):
    bench.configure(dimensions=16, rounds=10, walk_length=40)
    bench.add(bench.simulated(70))
    first, *_, last = bench.measure()
    view = view_day(bench.archive, bench.settings, last.day)
    group = np.array([-1 if "Exchange" in wallet else int(wallet[-2:]) // 40 for wallet in view.labels])
    together = group[:, None] == group
    assert view.matrix[together].mean() > 0.5 > view.matrix[~together].mean()
    assert np.nanmean(view.baseline[together]) > 0.5
    assert view.baseline_title == "Mean of 5 earlier weeks"
    assert [day for day, _ in view.similar] == [first.day]
    assert list(view.coverage.values()) == [1] * 35

    rows = bench.simulated(70)[-DAILY_ROWS:].to_pylist()
    mover = view.movers[0]
    moved = sum(row["drops"] for row in rows if mover.name in (row["source"], row["destination"]))
    assert mover.path[-1] == pytest.approx(moved / 1e6)
    assert view_day(bench.archive, bench.settings, last.day - 1) is None
