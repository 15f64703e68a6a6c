"""The later revision wins, and what that means for returns and bars."""

import time
from itertools import permutations

import numpy as np
import pyarrow as pa
import pytest
from msgspec import json
from numpy.testing import assert_allclose

from connectors.decoding import equity, fx
from connectors.feeds.fx import candle_row
from connectors.kafka.reports import Delivery
from corrwatch.archive import Archive
from corrwatch.markets.equity.load import read_returns
from flows.equity import FACTS
from flows.ingest.kafka import rows_of
from tests.support.closes import CLOSES, DAYS, Stocks, linked, long, mistyped, returns_of
from tests.support.decoding import decode, listed, outcomes
from tests.support.simulated import load

TRUE = returns_of(CLOSES)


def assert_true_returns(stocks):
    """In the records, in what a report reads, and after the exported facts were loaded elsewhere."""
    assert_allclose(stocks.returns(), TRUE, atol=1e-12)
    settings, copy = stocks.market.settings, Stocks(stocks.folder / "copy")
    with Archive(stocks.settings.data_dir) as archive:
        history, _ = read_returns(archive.watch("equity"), settings, None, None, lead=0)
        facts = [FACTS.read(archive.market("equity").facts, day, settings) for day in DAYS]
    assert_allclose(history.values, TRUE, atol=1e-12)
    load("equity", equity.as_rows(pa.concat_tables(facts)), copy.settings)
    assert (copy.returns() == stocks.returns()).all()


@pytest.mark.parametrize("column", ["adj_close", "close"])
@pytest.mark.parametrize("day", [0, 10, 29])
def test_one_corrected_close_mends_both_of_its_returns(stocks, day, column):
    stocks.load(mistyped(day), column)
    assert np.abs(stocks.returns() - TRUE).max() > 0.4
    stocks.load(CLOSES.iloc[day : day + 1, :1], column)
    assert_true_returns(stocks)


@pytest.mark.parametrize("span", [slice(10, 12), slice(10, None), slice(9, 11), slice(None, 11), slice(None)])
def test_so_does_a_download_that_holds_it_however_often_it_is_loaded(stocks, span):
    stocks.load(mistyped(10))
    for _ in range(4):
        stocks.load(CLOSES[span])
    assert_true_returns(stocks)


def test_so_does_a_row_with_its_previous_close_and_a_second_try(stocks):
    stocks.load(mistyped(10))
    for closes in (mistyped(10, factor=1.2), CLOSES):
        stocks.send(linked(closes)[40:41])
    assert_true_returns(stocks)


def test_so_does_a_later_revised_time_in_the_same_file(stocks):
    rows = long(mistyped(10)).assign(revised="2024-06-03 09:00")
    rows.loc[len(rows)] = [*long(CLOSES).loc[40], "2024-06-03 10:00"]
    stocks.load(rows[::-1])
    assert_true_returns(stocks)


def test_two_corrected_closes_in_a_row(stocks):
    stocks.load(mistyped(10, 11))
    stocks.load(CLOSES[10:12])
    assert_true_returns(stocks)


def test_a_correction_stands_when_the_next_day_arrives(stocks):
    stocks.load(mistyped(10)[:11])
    stocks.load(CLOSES[10:11])
    stocks.send(linked(CLOSES)[44:])
    assert_true_returns(stocks)


@pytest.mark.parametrize("scale", [0.997, 0.25])
@pytest.mark.parametrize("first", [10, 18, 19])
@pytest.mark.parametrize("order", [1, -1])
def test_a_rescaled_download_changes_no_return(stocks, scale, first, order):
    for closes in (CLOSES[:20], scale * CLOSES[first:])[::order]:
        stocks.load(closes)
    assert_true_returns(stocks)


@pytest.mark.parametrize("scale", [1, 0.997])
@pytest.mark.parametrize("span", [slice(5, 11), slice(5, 20)])
def test_a_replacement_mends_and_spares_returns_as_any_load_does(stocks, scale, span):
    stocks.load(mistyped(10, factor=1.05) if scale == 1 else CLOSES)
    stocks.load(scale * CLOSES[span], replace=True)
    assert_true_returns(stocks)


def test_a_replacement_overrules_a_later_revision(stocks):
    stocks.load(mistyped(10))
    stocks.load(long(CLOSES).assign(revised="2024-06-03"), replace=True)
    assert_true_returns(stocks)


def test_nor_does_a_daily_download_of_the_last_week(stocks):
    for first in range(26):
        stocks.load(0.99 ** (first // 3) * CLOSES[first : first + 5])
    assert_true_returns(stocks)


def test_nor_do_its_rows_one_at_a_time_in_any_order(stocks):
    stocks.load(CLOSES)
    rows = linked(0.5 * CLOSES.iloc[10:14, :1])
    for row in (0, 3, 2, 1):
        stocks.send(rows[row : row + 1])
    assert_true_returns(stocks)


def test_a_raw_close_never_overrules_an_adjusted_one(stocks):
    stocks.load(CLOSES)
    stocks.load(mistyped(10, 20), "close")
    stocks.load(mistyped(15)[15:16], "close")
    assert_true_returns(stocks)


DAY = {"date": "2024-03-01", "symbol": "A"}


@pytest.mark.parametrize("column", ["close", "adj_close", "split"])
def test_the_later_revision_wins_though_it_is_lower(column):
    rows = [{**DAY, column: 8, "revised": "2024-03-02"}, {**DAY, column: 2, "revised": "2024-03-03"}]
    for given in permutations([*rows, {**DAY, column: 9}]):
        assert listed(decode(equity, *given).facts, "price") == [(2,)]


def test_a_tick_is_not_restated():
    ticks = [
        {"time": "2024-03-01T15:00:09Z", "price": 2, "revised": "2024-03-02"},
        {"time": "2024-03-01T15:00:08Z", "price": 3, "revised": "2024-03-03"},
    ]
    assert listed(decode(fx, *({**tick, "pair": "EURUSD"} for tick in ticks)).facts, "price") == [(2,)]
    assert listed(decode(equity, *({**tick, "symbol": "A"} for tick in ticks)).facts, "price") == [(3,), (2,)]


@pytest.mark.parametrize("revised", ["soon", 7, "2030-01-01"])
def test_a_revised_time_must_be_one_and_not_lie_ahead(revised):
    assert outcomes(decode(equity, {**DAY, "close": 1, "revised": revised})) == {"rejected bad_revised": 1}


def in_force(*rows):
    """The one price of the bar, which must be the same in every order and batching."""
    found = set()
    for given in permutations({"pair": "EUR/USD", **row} for row in rows):
        facts = decode(fx, given[0]).facts
        for row in given[1:]:
            facts = fx.reduce(pa.concat_tables([facts, decode(fx, row).facts]))
        found.update(
            listed(fx.in_force(facts), "price"), listed(fx.in_force(decode(fx, *given).facts), "price")
        )
    [(price,)] = found
    return price


def test_a_bar_row_outranks_the_quotes_that_its_bar_had_until_then():
    start = 1_709_305_200
    quote = {"time": start + 100, "price": 1.5, "revised": start + 100}
    bar = {"time": start, "close": 1.2, "revised": start + 150}
    assert in_force(quote, bar) == 1.2
    assert in_force(quote, bar, {**bar, "close": 1.1, "revised": start + 160}) == 1.1
    assert in_force(quote, bar, {"time": start + 200, "price": 1.3, "revised": start + 200}) == 1.3
    assert in_force(quote, bar, {"time": start + 50, "price": 1.3, "revised": start + 200}) == 1.2
    assert in_force(quote, {**bar, "revised": quote["revised"]}) == 1.5


def test_a_feeds_candle_is_a_bar_that_a_later_one_restates():
    first, second = (candle_row("EUR/USD", 1_709_305_500, price) for price in (1.5, 1.2))
    assert in_force({**first, "revised": "2024-03-02"}, {**second, "revised": "2024-03-03"}) == 1.2


def test_facts_from_before_revisions_lose_to_any():
    old = decode(fx, {"time": 1_709_305_299, "pair": "EURUSD", "price": 1.5}).facts.select(range(4))
    for row in ({"time": 1_709_305_200, "close": 1.2}, {"time": 1_709_305_299, "price": 1.2}):
        new = decode(fx, {**row, "pair": "EURUSD", "revised": "1990-01-01"}).facts
        assert listed(fx.in_force(fx.reduce(pa.concat_tables([fx.reduce(old), new]))), "price") == [(1.2,)]


def test_a_wrong_close_is_mended_in_one_file_with_the_next_day(stocks):
    stocks.load(mistyped(10)[:11])
    stocks.load(CLOSES[10:])
    assert_true_returns(stocks)


@pytest.mark.parametrize("spans", [[slice(10, 15)], [slice(10, 11), slice(10, 15)]])
def test_days_that_were_quoted_in_another_unit_are_mended_by_a_file_of_just_those(stocks, spans):
    in_cents = CLOSES.copy()
    in_cents.iloc[10:15, 0] *= 100
    stocks.load(in_cents)
    for span in spans:
        stocks.load(CLOSES[span])
    assert_true_returns(stocks)


@pytest.mark.parametrize("factor", [1.002, 1.5])
@pytest.mark.parametrize("scale", [1, 0.997, 0.25])
@pytest.mark.parametrize("way", ["file", "feed", "stamped with its event time"])
def test_the_days_after_a_restated_close_change_nothing_before_them(stocks, factor, scale, way):
    started = time.time_ns()
    stocks.load(mistyped(10, factor=factor)[:11])
    stocks.load(CLOSES[10:11])
    facts, records = stocks.state()
    for day in (11, 12):
        if way == "file":
            stocks.load(scale * CLOSES[day : day + 1])
        else:
            stocks.send(linked(scale * CLOSES)[4 * day : 4 * day + 4], None if way == "feed" else started)
        later_facts, later_records = stocks.state()
        assert later_records[:11] == records
        assert {one: later_facts[one] for one in facts} == facts


def test_a_raw_close_that_loses_to_an_adjusted_one_is_counted(stocks):
    stocks.load(mistyped(10))
    stocks.load(CLOSES[10:11], "close")
    with Archive(stocks.settings.data_dir) as archive:
        assert archive.changes()[-1].effect.outranked == 1
    rows = pa.Table.from_pandas(long(CLOSES[10:11], "close"))
    assert stocks.send(rows) == {("used", ""): 3, ("ignored", "overruled"): 1}


def test_a_producer_whose_clock_is_ahead_can_correct_itself():
    now = time.time_ns()
    stamps = [(now + hours * 3600 * 10**9) // 10**6 for hours in (1, 2)]
    values = [json.encode({**DAY, "close": close}) for close in (1017.51, 101.75)]
    delivery = Delivery("ticks", [0, 1])
    delivery.add([0, 0], stamps, values)
    facts = equity.decode(rows_of(delivery, equity.reader(None)), now=now).facts
    [(price, revision)] = listed(facts, "price", "revision")
    assert price == 101.75
    assert revision < time.time_ns() + 31 * 10**9
