"""Removing, renaming, replacing and undoing leave what an archive without the mistake would hold."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from connectors.decoding.revisions import stamped
from connectors.errors import InputError
from connectors.rows import Rows
from corrwatch.archive import Archive
from corrwatch.archive.changes import Effect
from corrwatch.clock import DAY
from flows.changes.inbox import Submission
from flows.changes.making import make, settle
from flows.changes.requests import removal, renaming, undoing
from flows.ingest.decoding import decode_rows
from flows.ingest.fact_writer import FactWriter
from flows.service.readiness import ReadinessCheck
from tests.support.closes import CLOSES, DAYS, Stocks, linked, long, mistyped, returns_of
from tests.support.simulated import days_of, load, results, settings_for, view_of

META = CLOSES.rename(columns={"FB": "META"})


@pytest.fixture
def state_of(tmp_path_factory):
    def state(closes, **tables):
        other = Stocks(tmp_path_factory.mktemp("other"), **tables)
        other.load(closes)
        return other.state()

    return state


def last_effect(stocks):
    with Archive(stocks.settings.data_dir) as archive:
        return archive.changes()[-1].effect


def test_a_load_says_how_many_stored_values_it_changed(stocks):
    stocks.load(mistyped(10)[:20])
    assert last_effect(stocks) == Effect(added=80)
    stocks.load(CLOSES)
    assert last_effect(stocks) == Effect(added=40, changed=1)
    stocks.load(CLOSES)
    assert last_effect(stocks) == Effect()
    stocks.load(long(mistyped(3, 4)).assign(revised="2024-06-03"))
    assert last_effect(stocks) == Effect(outranked=2)


@pytest.mark.parametrize("way", ["remove", "undo"])
def test_a_wrong_symbol_with_later_dates_goes_with_its_records_in_every_watch(way, tmp_path, state_of):
    watches = {"three": {"market": "equity", "exclude": ["FB"]}}
    stocks = Stocks(tmp_path, watches=watches)
    stocks.load(CLOSES[:20])
    stocks.load(CLOSES[["AAA"]].rename(columns={"AAA": "OOPS"}))
    stocks.remove("oops") if way == "remove" else stocks.edit(undoing, 2)
    assert last_effect(stocks) == Effect(removed=30)
    assert stocks.state() == state_of(CLOSES[:20], watches=watches)
    with Archive(stocks.settings.data_dir) as archive:
        assert archive.market("equity").facts.newest_day() == DAYS[19]
        assert list(archive.memos("equity").get("roster")) == list(CLOSES)
    stocks.send(linked(CLOSES)[80:])
    assert stocks.state() == state_of(CLOSES, watches=watches)


def unlinked(rows):
    if "previous_close" not in rows.column_names:
        return rows
    return rows.set_column(
        rows.column_names.index("previous_close"), "previous_close", pa.nulls(len(rows), "f8")
    )


@pytest.mark.parametrize("day", [10, 13], ids=["midweek", "before a weekend"])
def test_a_removed_close_leaves_both_of_its_returns(stocks, state_of, day):
    stocks.load(mistyped(day - 1))
    stocks.remove("AAA", first=DAYS[day - 1], last=DAYS[day] - 1)
    assert last_effect(stocks) == Effect(removed=1)
    assert stocks.state() == state_of(long(CLOSES).drop(4 * (day - 1)))
    stocks.load(CLOSES.iloc[day - 1 : day, :1])
    assert np.allclose(stocks.returns(), returns_of(CLOSES), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "market", ["fx", *(pytest.param(name, marks=pytest.mark.slow) for name in ("equity", "xrp"))]
)
def test_removing_whole_days_mends_the_days_after_them(market, reference, loaded, tmp_path):
    folder, days = loaded(market), days_of(market)
    with Archive(folder) as archive:
        first, last = archive.market(market).facts.days()[-30:-28]
    edited = Stocks(folder.parent, market)
    edited.remove(first=first, last=last)
    load(
        market,
        pa.concat_tables([*days[:-30], unlinked(days[-28]), *days[-27:]]),
        settings_for(tmp_path / "without"),
    )
    assert (
        results(folder, market) == results(tmp_path / "without", market) != results(reference(market), market)
    )
    edited.edit(undoing, 2)
    assert results(folder, market) == results(reference(market), market)


def test_a_removal_applies_to_earlier_revisions_that_arrive_later(stocks, state_of):
    sent_at = time.time_ns()
    stocks.send(linked(CLOSES[:20]), sent_at)
    stocks.remove("FB")
    assert stocks.send(linked(CLOSES), sent_at) == {("used", ""): 90, ("ignored", "removed"): 30}
    assert stocks.state() == state_of(CLOSES.drop(columns="FB"))
    stocks.edit(undoing, 1)
    assert stocks.state() == state_of(CLOSES)


def test_a_row_that_loses_to_a_later_revision_is_counted(stocks):
    sent_at = time.time_ns()
    stocks.load(CLOSES)
    assert stocks.send(linked(mistyped(10)), sent_at) == {("used", ""): 119, ("ignored", "overruled"): 1}


def test_rows_are_stored_while_a_change_is_made_and_it_sees_them(stocks):
    stocks.load(CLOSES)
    with Archive(stocks.settings.data_dir, writable=True) as archive, ThreadPoolExecutor(1) as ingest:
        stored, stop = archive.market("equity"), threading.Event()
        writer = FactWriter(stocks.market, stored)

        def store_a_row():
            rows = stamped(Rows(linked(CLOSES)[100:101], str), time.time_ns())
            decoded = decode_rows(stocks.market, rows, stored.changes.cuts())
            writer.add(decoded.facts, decoded.tally)
            writer.commit()

        def meanwhile(done):
            if done == 1:
                ingest.submit(store_a_row).result(timeout=10)

        with Submission(stocks.settings.data_dir, stocks.market) as own:
            change = own.named(removal(stocks.market, stored, (), DAYS[20], DAYS[-1]))
            assert make(stocks.market, stored, change, own.staged, stop, meanwhile).effect == Effect(
                removed=39
            )
        assert stored.facts.days() == [*DAYS[:20], DAYS[25]]


def test_a_removal_leaves_later_revisions(stocks, state_of):
    stocks.load(mistyped(10))
    stocks.remove("AAA")
    stocks.load(CLOSES)
    assert stocks.state() == state_of(CLOSES)


def test_a_rename_applies_to_earlier_revisions_that_arrive_later(stocks, state_of):
    sent_at = time.time_ns()
    stocks.send(linked(CLOSES[:20]), sent_at)
    stocks.edit(renaming, "fb", "meta")
    stocks.send(linked(CLOSES), sent_at)
    assert stocks.state() == state_of(META)


def test_a_rename_joins_two_names(tmp_path, state_of):
    stocks = Stocks(tmp_path)
    stocks.load(CLOSES[:20])
    stocks = Stocks(tmp_path, equity={"aliases": {"FB": "META"}})
    stocks.load(CLOSES[15:])
    assert "`corrwatch rename equity FB META`" in stocks.said()
    stocks.edit(renaming, "FB", "META")
    assert stocks.state() == state_of(META)
    assert "rename" not in stocks.said()


def test_so_does_an_alias_with_replace(tmp_path, state_of):
    Stocks(tmp_path).load(CLOSES)
    stocks = Stocks(tmp_path, equity={"aliases": {"FB": "META"}})
    stocks.load(CLOSES[["FB"]], replace=True)
    assert stocks.state() == state_of(META)
    stocks.edit(undoing, 2)
    assert stocks.state() == state_of(CLOSES)


def test_renaming_a_pair_to_its_inverse_inverts_its_prices(tmp_path):
    fx = Stocks(tmp_path, "fx")
    fx.send(pa.table({"time": [1_709_305_200], "pair": ["USD/SOL"], "close": [0.008]}))
    fx.edit(renaming, "USD/SOL", "SOLUSD")
    [facts] = fx.state()[0].values()
    assert facts.select(["pair", "price"]).to_pylist() == [{"pair": "SOL/USD", "price": 125.0}]


@pytest.mark.parametrize(
    ("loaded", "right", "price"),
    [("EUR/USD", "JPY/USD", 125), ("USD/EUR", "USD/JPY", 0.008), ("USD/EUR", "jpyusd", 125)],
)
def test_a_renamed_pair_is_turned_as_it_would_be_in_a_file(tmp_path, loaded, right, price):
    fx = Stocks(tmp_path, "fx")
    fx.send(pa.table({"time": [1_709_305_200], "pair": [loaded], "close": [0.008]}))
    fx.edit(renaming, loaded, right)
    [facts] = fx.state()[0].values()
    assert facts.select(["pair", "price"]).to_pylist() == [{"pair": "USD/JPY", "price": price}]


def test_undoing_the_load_that_armed_an_alert_starts_its_warm_up_again(tmp_path):
    def state():
        with Archive(fx.settings.data_dir, writable=True) as archive:
            view = view_of(archive, "fx")
            return ReadinessCheck(view, view.settings.watch("fx")).at(time.time_ns()).state

    fx, days = Stocks(tmp_path, "fx"), days_of("fx")
    for part in (days[:5], days[5:20], days[20:90]):
        load("fx", pa.concat_tables(part), fx.settings)
    assert state() == "blind"
    fx.edit(undoing, 2)
    assert state() == "blind"  # The later load is enough to arm it.
    fx.edit(undoing, 3)
    assert state() == "warming up"


def test_changes_are_undone_in_any_order_and_an_undo_too(stocks, state_of):
    stocks.load(CLOSES)
    stocks.load(mistyped(10))
    stocks.load(mistyped(20), "close", replace=True)
    stocks.edit(renaming, "FB", "META")
    stocks.edit(undoing, 2)
    stocks.edit(undoing, 3)
    assert stocks.state() == state_of(META)
    stocks.edit(undoing, 5)
    stocks.edit(undoing, 4)
    assert stocks.state()[1] == state_of(mistyped(10))[1]
    for number, refusal in ((3, "undone already"), (7, "Undo that one"), (99, "no change 99")):
        with pytest.raises(InputError, match=refusal):
            stocks.edit(undoing, number)


def test_after_thirty_days_what_was_taken_away_is_deleted_and_nothing_else_changes(stocks, monkeypatch):
    def stored_rows():
        with Archive(stocks.settings.data_dir, writable=True) as archive:
            settle(stocks.market, archive.market("equity"), threading.Event())
            return archive.database.value("SELECT sum(rows) FROM facts")

    start, real = time.time_ns(), time.time_ns
    stocks.load(mistyped(10), "close")
    stocks.load(CLOSES, replace=True)
    stocks.load(mistyped(20))
    stocks.edit(undoing, 3)
    stocks.edit(renaming, "FB", "META")
    stocks.edit(renaming, "CCC", "FB")
    stocks.remove("BBB")
    before = stocks.state()
    monkeypatch.setattr(time, "time_ns", lambda: real() + 29 * DAY)
    assert stored_rows() == 360
    monkeypatch.setattr(time, "time_ns", lambda: real() + 31 * DAY)
    with pytest.raises(InputError, match="over 30 days old"):
        stocks.edit(undoing, 7)
    assert stored_rows() == 90
    assert stocks.state() == before
    stocks.send(linked(CLOSES), start)
    assert stocks.state() == before


@pytest.mark.parametrize(
    ("request_", "refusal"),
    [
        (lambda stocks: stocks.remove(), "Say what to remove"),
        (lambda stocks: stocks.remove("AAAA"), "No stored fact of equity matches.*Did you mean AAA"),
        (lambda stocks: stocks.remove("BBB", "AAAA"), "No stored fact of equity matches AAAA.*mean AAA"),
        (lambda stocks: stocks.remove(first=DAYS[5], last=DAYS[4]), "--from is after --to"),
        (lambda stocks: stocks.edit(renaming, "ZZZ", "AAA"), "No stored fact"),
        (lambda stocks: stocks.edit(renaming, "FB", "fb"), "Both names stand for FB"),
        (lambda stocks: stocks.edit(renaming, "FB", "=1+1"), "cannot be the name"),
        (lambda stocks: Stocks(stocks.folder, "xrp").remove("rA"), "not stored by instrument"),
    ],
)
def test_a_slip_is_refused(stocks, request_, refusal):
    stocks.load(CLOSES[:6])
    with pytest.raises(InputError, match=refusal):
        request_(stocks)
    assert last_effect(stocks) == Effect(added=24)


@pytest.mark.parametrize("order", [1, -1])
def test_names_over_the_limit_leave_a_notice_until_they_are_loaded(order, tmp_path, state_of):
    stocks, names = Stocks(tmp_path, equity={"max_instruments": 3}), list(CLOSES)[::order]
    for name in [*names, names[0]]:
        stocks.load(CLOSES[[name]])
    notice = f"max_instruments left out {names[-1]}"
    assert notice in stocks.said()
    assert notice not in Stocks(tmp_path, equity={"exclude": names[-1:]}).said()
    stocks = Stocks(tmp_path)
    stocks.send(linked(CLOSES)[-4:])
    assert notice in stocks.said()
    stocks.load(CLOSES)
    assert notice not in stocks.said()
    assert stocks.state() == state_of(CLOSES)


def test_an_undo_leaves_the_notices_as_they_were(tmp_path):
    Stocks(tmp_path, equity={"exclude": ["FB"]}).load(CLOSES)
    stocks = Stocks(tmp_path, equity={"max_instruments": 3})
    stocks.send(linked(CLOSES)[-4:-1])
    before = stocks.said()
    stocks.load(CLOSES.rename(columns={"FB": "OOPS"}))
    after = stocks.said()
    assert "rows that were not kept" in before and "rows that were not kept" not in after
    assert "left out OOPS" in after
    stocks.edit(undoing, 2)
    assert stocks.said() == before
    stocks.edit(undoing, 3)
    assert stocks.said() == after


def test_undoing_a_removal_brings_back_the_notice_of_a_name_left_out(tmp_path):
    stocks = Stocks(tmp_path, equity={"max_instruments": 3})
    stocks.load(CLOSES[:3])
    stocks.remove("FB")
    assert "left out" not in stocks.said()
    stocks.edit(undoing, 2)
    assert "left out FB" in stocks.said()


def test_a_removal_frees_a_place_and_a_full_day(tmp_path):
    stocks = Stocks(tmp_path, equity={"max_instruments": 4, "max_facts_per_day": 4})
    stocks.send(linked(CLOSES))
    newcomer = linked(META[["META"]])
    assert stocks.send(newcomer) == {("rejected", "too_many_instruments"): 30}
    stocks.remove("FB")
    assert stocks.send(newcomer) == {("used", ""): 30}
    assert np.isfinite(stocks.returns()).all()
    assert "left out" not in stocks.said()
