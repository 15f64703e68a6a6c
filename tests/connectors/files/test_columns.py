"""The header decides what a column means, under any vendor's name for it."""

import pytest

from connectors.errors import InputError
from tests.connectors.files.examples import expected, table
from tests.connectors.files.loading import load

OHLC = "Date,Open,High,Low,Close"


@pytest.mark.parametrize("name", ["KO.csv", "KO.US.csv", "ko_us_d.csv", "stooq_KO.csv"])
@pytest.mark.parametrize("stamp", ["Date", "Datetime", "timestamp", "trade_date", ""])
@pytest.mark.parametrize("adjusted", ["Adj Close", "Adjusted_close", "closeadj"])
def test_an_adjusted_close_counts_in_any_layout_and_scales_the_open(write, name, stamp, adjusted):
    content = table(
        f"{stamp},Open,High,Low,Close,{adjusted},Volume", "{day},36,50,30,{raw},{close},1234567.5"
    )
    assert load("equity", write(name, content)).rows == expected("adj_close", open=9)


@pytest.mark.parametrize(
    ("header", "row", "kind"),
    [
        (f"{OHLC},Volume,Symbol", "{day},,1,1,{close},1234567.5,KO", "close"),
        ("date,close,Name", "{day},{close},KO", "close"),
        ("Code,Ex,Date,Close,Adjusted_close", "KO,US,{day},{raw},{close}", "adj_close"),
        ("PERMNO,date,TICKER,PRC,VOL,RET", "11308,{day},KO,-{close},5,0.1", "close"),
        ("tic,datadate,prccd", "KO,{day},{close}", "close"),
        ("SYMBOL,LAST,CLOSE,TIMESTAMP", "KO,99,{close},{day}", "close"),
        ("TradDt,TckrSymb,SctySrs,ClsPric,LastPric", "{day},KO,EQ,{close},99", "close"),
        ("date,ticker,close,adj_close,prev_close", "{day},KO,{raw},{close},39", "adj_close"),
        ("timestamp,ticker,price", "{day} 00:00:00,KO,{close}", "close"),
        ("Index,KO.Close,KO.Volume,KO.Adjusted", "{day},{raw},5,{close}", "adj_close"),
        ("Date,Close_KO,Volume_KO", "{day},{close},5", "close"),
        (",Adj Close,Close\n,KO,KO\nDate,,", "{day},{close},{raw}", "adj_close"),
        ("Close,Price\nKO,Ticker\n,Date", "{close},{day}", "adj_close"),
        ("date,symbol,close", "{day},ＫＯ,{close}", "close"),
        ("Timestamp,KO,DAY,TS", "{day},{close},,", "adj_close"),
    ],
)
def test_other_names(write, header, row, kind):
    assert load("equity", write("MO.csv", table(header, row))).rows == expected(kind)


@pytest.mark.parametrize(
    ("column", "cell"), [("Instrument", "Equity"), ("Code", "0"), ("Adjusted", "1"), ("Adjusted", "false")]
)
def test_a_remark_under_a_known_name_is_passed_over(write, column, cell):
    content = table(f"date,close,{column}", "{day},{close}," + cell)
    assert load("equity", write("KO.csv", content)).rows == expected("close")


@pytest.mark.parametrize("name", ["pko_d.csv", "ko.us.txt"])
def test_any_of_stooqs_own_names_says_adjusted(write, name):
    content = table(OHLC, "{day},,,,{close}")
    assert load("equity", write(name, content), symbol="KO").rows == expected("adj_close")


@pytest.mark.parametrize("names", ["last,close", "mid,close", "rate,c"])
def test_a_quotes_price_outranks_a_close_beside_it(write, names):
    content = f"time,pair,{names}\n2024-06-13T12:30:00Z,EURUSD,1.25,7"
    assert load("fx", write("a.csv", content)).table["price"].to_pylist() == [1.25]


@pytest.mark.parametrize("names", ["h,c", "mid_h,mid_c"])
def test_long_bars_are_refused_under_short_names(write, names):
    hours = "".join(f"\n2024-06-13T{hour}:00:00Z,2,1" for hour in range(10, 22))
    with pytest.raises(InputError, match="bars are too long"):
        load("fx", write("EURUSD.csv", f"time,{names}{hours}"))


def test_hourly_closes_are_long_bars_but_sparse_ticks_are_not(write):
    def count(name, stamps):
        return len(load("fx", write("EURUSD.csv", f"time,{name}" + "".join(stamps))).rows)

    hours = [f"\n2024-06-13T{hour}:00:00Z,1.25" for hour in range(10, 22)]
    for stamps in (hours, [*hours, "\n2024-06-13T21:17:03Z,1.25"]):
        with pytest.raises(InputError, match=r"bars are too long.*name the column price"):
            count("close", stamps)
    assert (count("price", hours), count("close", hours[:4])) == (12, 4)
    assert count("close", [f"\n2024-06-13T{hour}:{hour**2 % 50 + 10}:07Z,1" for hour in range(10, 22)]) == 12


def test_only_shares_are_taken_from_a_bhavcopy(write):
    content = "SYMBOL,SERIES,CLOSE,TIMESTAMP\nTCS,N1,1000,04-MAR-2024\nTCS,EQ,10,04-MAR-2024"
    loaded = load("equity", write("a.csv", content), exchange="XBOM")
    assert loaded.rows == expected("close", "TCS")[:1]
    assert loaded.tally.counts["ignored", "not_a_share"] == 1


@pytest.mark.parametrize("series", ["A", "Common", "US", ""])
def test_a_series_column_alone_makes_no_bhavcopy(write, series):
    content = table("Date,Symbol,Series,Close", "{day},KO," + series + ",{close}")
    assert load("equity", write("a.csv", content)).rows == expected("close")


def test_a_bhavcopy_that_starts_with_bonds(write):
    bonds = "".join(f"GS{number},GS,99,5,04-MAR-2024\n" for number in range(200))
    content = f"SYMBOL,SERIES,CLOSE,TOTTRDQTY,TIMESTAMP\n{bonds}TCS,EQ,10,5,04-MAR-2024"
    assert load("equity", write("a.csv", content), exchange="XBOM").rows == expected("close", "TCS")[:1]


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        *[(f"{codes},0", True) for codes in ("", 4, 6, 9, 14, "9.0", '"14,41"')],
        *[(f"{codes},0", False) for codes in (2, 5, 7, 20, 37, "7.0", '"7,41"')],
        (",8", False),
    ],
)
def test_polygons_conditions_are_numbers_even_alone(write, cells, counts):
    content = f"ticker,conditions,correction,price,sip_timestamp\nKO,{cells},10,1709568000000000000"
    assert bool(load("equity", write("a.csv", content)).rows) == counts


@pytest.mark.parametrize("names", ["PRC,VOL,RET", "PRC,VOL,CFACPR", "prc,ret,shrout"])
def test_one_stocks_crsp_columns_are_no_tickers(write, names):
    content = table(f"date,{names}", "{day},{close},500,1")
    assert load("equity", write("KO.csv", content)).rows == expected("close")


def test_dune_transfers(write):
    header = "block_time,block_number,tx_hash,from,to,currency,amount_raw,amount,transaction_type"
    rows = [
        "A,a,b,XRP,2.5e+07,25,Payment,false",
        "B,a,c,USD,50000,50000,Payment,false",
        "C,a,d,XRP,50000,0.05,EscrowFinish,false",
        "D,a,e,XRP,50000,0.05,Payment,true",
    ]
    lines = [f"{header},partial_payment_flag", *(f"2025-01-01 10:00:00.000 UTC,7,{row}" for row in rows)]
    [row] = load("xrp", write("a.csv", "\n".join(lines))).rows
    assert (row["time"], row["ledger"], row["source"]) == ("2025-01-01 10:00:00+00:00", 7, "a")
    assert (row["destination"], row["drops"]) == ("b", 25_000_000)


def test_allium_transactions_with_the_amount_named(write):
    header = "LEDGER_CLOSE_TIME,ACCOUNT,DESTINATION,TRANSACTION_RESULT,DROPS"
    lines = [
        header,
        "2025-01-01 10:00:00.000,a,b,tesSUCCESS,50000",
        "2025-01-01 10:00:00.000,a,c,tecNO_DST,50000",
    ]
    [row] = load("xrp", write("a.csv", "\n".join(lines))).rows
    assert (row["time"], row["destination"]) == ("2025-01-01 10:00:00+00:00", "b")


def test_two_closes_for_one_day_are_reported(write, pieces, caplog):
    load("equity", write("a.csv", table("date,ticker,close", "{day},BRK,{close}\n{day},brk,{raw}")))
    assert "a.csv line 2: another row has another close for this symbol and day, as for 2 row" in caplog.text
