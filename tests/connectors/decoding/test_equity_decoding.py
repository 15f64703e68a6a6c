import pandas as pd
import pyarrow.parquet as pq
import pytest

from connectors.decoding import equity
from connectors.decoding.equity import PriceKind
from tests.support.decoding import decode, decode_table, listed, ns, outcomes

DAY = {"date": "2024-03-01", "symbol": "AAPL"}


def trade(clock, price, conditions=None, day="2024-03-01"):
    return {"time": f"{day}T{clock}-05:00", "symbol": "AAPL", "price": price, "conditions": conditions}


def test_open_last_and_auction():
    decoded = decode(
        equity,
        trade("09:29:59", 1),
        trade("09:30:00", 2),
        trade("15:59:58", 3),
        trade("15:59:59", 4, "I"),
        trade("16:00:01", 5),
        trade("16:00:02", 6, "6"),
        trade("16:05:01", 7, "6"),
        trade("12:00:00", 8, day="2024-03-02"),
    )
    assert listed(decoded.facts, "kind", "price") == [
        (PriceKind.OPEN, 2),
        (PriceKind.LAST, 3),
        (PriceKind.AUCTION, 6),
    ]
    assert outcomes(decoded) == {"used": 3, "ignored outside_hours": 4, "ignored sale_condition": 1}


def test_an_early_close():
    trades = [trade("12:59:00", 1, day="2023-11-24"), trade("13:30:00", 2, day="2023-11-24")]
    decoded = decode(equity, *trades, {"date": "2023-11-24", "symbol": "AAPL", "close": 3})
    assert listed(decoded.facts, "kind", "price")[1:] == [(PriceKind.LAST, 1), (PriceKind.RAW, 3)]
    assert decoded.times[-1] == ns("2023-11-24T13:00-05:00")


@pytest.mark.parametrize(
    "codes", [None, "", "@", "F", "@ O", ["@", "5"], [], [14, 41], "14,41", ["1", "8"], "20"]
)
def test_conditions_that_set_a_price(codes):
    assert outcomes(decode(equity, trade("12:00:00", 1, codes))) == {"used": 1}


@pytest.mark.parametrize(
    "codes",
    ["F I", "FTI", "4 B", "4", ["@", "4"], [14, 37], [2], [20], 37, "2,41", "10", ["1", "12"], "20100000"],
)
def test_conditions_that_do_not(codes):
    assert outcomes(decode(equity, trade("12:00:00", 1, codes))) == {"ignored sale_condition": 1}


@pytest.mark.parametrize("codes", ["6", "@6 X", ["@", "6"], [8, 41], "8", "80", "20000080"])
def test_closing_prints(codes):
    assert listed(decode(equity, trade("16:00:09", 1, codes)).facts, "kind") == [(PriceKind.AUCTION,)]


def test_every_kind_in_one_batch():
    decoded = decode(
        equity,
        {**DAY, "close": 10, "open": 9, "split": 1},
        {**DAY, "close": 10, "adj_close": "5", "previous_close": 4},
        {**DAY, "split": 2},
        trade("12:00:00", 11),
    )
    assert listed(decoded.facts, "kind", "price", "open", "previous_close") == [
        (PriceKind.OPEN, 11, None, None),
        (PriceKind.LAST, 11, None, None),
        (PriceKind.RAW, 10, 9, None),
        (PriceKind.ADJUSTED, 5, None, 4),
        (PriceKind.SPLIT, 2, None, None),
    ]
    assert listed(decoded.facts, "time")[3:] == [(ns("2024-03-01T21:00Z"),), (ns("2024-03-01T00:00Z"),)]


def test_a_close_and_its_previous_close_win_together():
    downloads = [(100, None), (50, 40), (45, 44)]
    rows = [{**DAY, "adj_close": close, "previous_close": previous} for close, previous in downloads]
    assert listed(equity.standing(decode(equity, *rows).facts), "price", "previous_close") == [(50, 40)]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({**DAY, "date": "2024-07-04", "close": 1}, "not_a_session"),
        ({**DAY, "date": "2026-12-01", "close": 1}, "future_time"),
        ({**DAY, "date": "9999-12-01", "close": 1}, "future_time"),
        ({**DAY, "date": "1962-01-02", "close": 1}, "too_old"),
        ({**DAY, "date": "1/3/2024", "close": 1}, "bad_time"),
        (DAY, "bad_price"),
        ({**DAY, "adj_close": -1, "close": 1}, "bad_price"),
        ({**DAY, "close": 1, "previous_close": "n/a"}, "bad_price"),
        ({**DAY, "split": 0}, "bad_split"),
        ({**DAY, "symbol": "A" * 65, "close": 1}, "bad_symbol"),
        ({**DAY, "symbol": "=HYPERLINK()", "close": 1}, "bad_symbol"),
        (trade("12:00:00", float("nan")), "bad_price"),
    ],
)
def test_a_fault_costs_its_own_row(row, reason):
    decoded = decode(equity, row, {**DAY, "symbol": "<script>", "close": 1})
    assert outcomes(decoded) == {"used": 1, f"rejected {reason}": 1}
    assert listed(decoded.facts, "symbol") == [("<script>",)]


def test_aliases_and_include_go_by_any_spelling():
    rows = [{**DAY, "symbol": symbol, "close": 1} for symbol in ("fb", "BRK-B", "AAPL")]
    decoded = decode(equity, *rows, aliases={"FB": "meta", "META": "X"}, include=["META", "brk/b"])
    assert listed(decoded.facts, "symbol") == [("BRK.B",), ("META",)]


def test_real_trades_against_a_plain_search(shared):
    table = pq.read_table(shared / "data/equity/trades_4symbols_20131007_08.parquet")
    facts = decode_table(equity, table.rename_columns({"cond": "conditions"})).facts

    trades = table.to_pandas().sort_values(["time", "price"])
    local = trades.time.dt.tz_convert("America/New_York")
    trades["date"], clock = local.dt.normalize(), local - local.dt.normalize()
    # The codes of this file that hold nothing but: regular, sweep, opening, closing, cross, exempt, option.
    closing = trades.cond.isin(["80", "20000080", "20200080"])
    usual = ["1", "20", "40", "40000", "20000001", "20000020", "20000040", "20200040"]
    hours = clock.between(pd.Timedelta("09:30:00"), pd.Timedelta("16:00:00"))
    auction = closing & clock.between(pd.Timedelta("16:00:00"), pd.Timedelta("16:05:00"))
    regular = trades[(closing | trades.cond.isin(usual)) & hours & ~auction].groupby(["date", "symbol"])
    prints = trades[auction].groupby(["date", "symbol"])
    expected = {
        (symbol, kind, row.time.value, row.price)
        for kind, rows in zip(PriceKind, [regular.first(), regular.last(), prints.last()], strict=False)
        for (_, symbol), row in rows.iterrows()
    }
    assert len(expected) == 24
    assert set(listed(facts, "symbol", "kind", "time", "price")) == expected
