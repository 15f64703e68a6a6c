"""The header decides: other vendors' names, other exchanges' tickers, zones, and the options' effect."""

import logging
from datetime import UTC, date, datetime

import openpyxl
import pandas as pd
import pytest

from connectors.errors import InputError
from connectors.files.tables import read_table
from tests.connectors.files.loading import load

OHLC = "Date,Open,High,Low,Close"
DAYS = ("2024-03-04", "2024-03-05")


def table(header, row, days=DAYS):
    """Two days, whose `{close}` is 10 and then 11, and whose `{raw}` is four times that."""
    rows = (
        row.format(day=day, close=close, raw=4 * close) for day, close in zip(days, (10, 11), strict=True)
    )
    return "\n".join([header, *rows])


def expected(kind, symbol="KO", **both):
    first, second = ({"date": day, "symbol": symbol, **both} for day in DAYS)
    return [{**first, kind: 10}, {**second, kind: 11, "previous_close": 10}]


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


@pytest.mark.parametrize("company", ["Coca-Cola Co", "Coca-Cola", "Apple", "2781", "THE COCA-COLA COMPANY"])
def test_a_companys_name_is_no_symbol(write, company):
    content = table("date,close,name", "{day},{close}," + company)
    assert load("equity", write("KO.csv", content)).rows == expected("close")


@pytest.mark.parametrize(
    ("column", "cell"), [("Instrument", "Equity"), ("Code", "0"), ("Adjusted", "1"), ("Adjusted", "false")]
)
def test_a_remark_under_a_known_name_is_passed_over(write, column, cell):
    content = table(f"date,close,{column}", "{day},{close}," + cell)
    assert load("equity", write("KO.csv", content)).rows == expected("close")


def test_a_code_may_start_with_its_exchange(write):
    content = table("date,code,close", "{day},sh.600000,{close}")
    assert load("equity", write("k.csv", content)).rows == expected("close", "SH.600000")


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


def test_only_shares_are_taken_from_a_bhavcopy(write):
    content = "SYMBOL,SERIES,CLOSE,TIMESTAMP\nTCS,N1,1000,04-MAR-2024\nTCS,EQ,10,04-MAR-2024"
    loaded = load("equity", write("a.csv", content), exchange="XBOM")
    assert loaded.rows == expected("close", "TCS")[:1]
    assert loaded.tally.counts["ignored", "not_a_share"] == 1


TICKERS = ["RELIANCE.NS", "M&M.NS", "BAJAJ-AUTO.BO", "7203.T", "0700.HK", "600519.SS", "VOD.L", "NOVO-B.CO"]
TICKERS += ["7203.TSE", "600519.SHG", "2330.TWO", "MUV2.XETRA", "VOD.LSE", "ALL", "SIZE", "EQ"]


@pytest.mark.parametrize("form", ["{}.csv", "{} (1).csv", "daily_{}_2024.csv", "{}.csv.csv"])
def test_a_folder_of_other_exchanges_tickers_stays_apart(write, tmp_path, form):
    for ticker in [*TICKERS, "HDFCBANK"]:
        write(form.format(ticker), table("date,close", "{day},{close}"))
    assert {row["symbol"] for row in load("equity", tmp_path).rows} == {*TICKERS, "HDFCBANK"}


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        *[("infy.ns", "INFY.NS"), ("INFY_NS", "INFY.NS"), ("KO_HISTORICAL_D1", "KO"), ("Reliance.NS", None)],
        *[("TSE_7203, 1D", "TSE.7203"), ("SH.600519", "SH.600519"), ("600519_SH", "600519.SH")],
        *[("7203 JP Equity", "7203.JP"), ("7203_T", "7203.T"), ("2024_T", "T"), ("SH_2024", "SH")],
        *[("2024-03-12.KO", "KO"), ("Quote-Equity-TCS-EQ-01-01-2024", "TCS")],
        *[("daily_IBM", "IBM"), ("0700_HK", "0700.HK"), ("data", None)],
        *[("prices.KO", "KO"), ("Daily_close.F.2024", "F"), ("prices.VOD.L", "VOD.L")],
        *[("prices.NS", None), ("DATA.L", None), ("Reliance_daily.L", None)],
    ],
)
def test_a_suffix_is_never_the_symbol(write, name, symbol):
    path = write(f"{name}.csv", table("date,close", "{day},{close}"))
    if symbol:
        assert load("equity", path).rows == expected("close", symbol)
    else:
        with pytest.raises(InputError, match="--symbol"):
            load("equity", path)


def test_a_wide_table_of_any_tickers(write):
    names = [*TICKERS, ".SPX", "^FTSE", "AAPL.O", "GC=F", "LOW", "KO US Equity", "SPX Index", "VOLVb.ST"]
    content = table(",".join(["Date", *names]), "{day}" + ",{close}" * len(names))
    assert {row["symbol"] for row in load("equity", write("a.csv", content)).rows} == set(
        map(str.upper, names)
    )


@pytest.mark.parametrize(
    ("header", "row", "fault"),
    [
        ("PERMNO,date,XRET,BIDLO", "11308,{day},1,2", "PERMNO is none"),
        ("Date,KO,MO,Total", "{day},1,2,3", "Total is none"),
        ("Date,KO,MO,PEP,Mean", "{day},1,2,3,2", "Mean is none"),
        ("Date,KO,MO,NOTE", "{day},1,2,split", "NOTE holds no prices"),
        ("Date,KO,MO", "{day},0.01,-0.02", "MO holds no prices"),
        ("DATE,GVKEY,CSHO", "2024-03-04,{close},2", "its rows repeat 2024-03-04"),
        ("TIME,BID_PRICE,ASK_PRICE", "{day}T15:00:00Z,1,2", "no column for price"),
    ],
)
def test_a_table_of_other_numbers_is_not_wide(write, header, row, fault):
    with pytest.raises(InputError, match=fault):
        load("equity", write("KO.csv", table(header, row)))


def test_a_preferred_share_is_not_the_company_of_the_same_letters(write):
    rows = load("equity", write("a.csv", "date,ticker,close\n2024-03-04,TpC,25\n2024-03-04,TPC,14")).rows
    assert {row["symbol"]: row["close"] for row in rows} == {"T.PRC": 25, "TPC": 14}


def test_two_closes_for_one_day_are_reported(write, pieces, caplog):
    load("equity", write("a.csv", table("date,ticker,close", "{day},BRK,{close}\n{day},brk,{raw}")))
    assert "a.csv line 2: another row has another close for this symbol and day, as for 2 row" in caplog.text


def test_symbols_that_differ_by_a_full_stop_are_reported(write, caplog):
    load("equity", write("a.csv", "date,ticker,close\n2024-03-04,BP,25\n2024-03-05,BP.,26"))
    assert "BP and BP. count as two" in caplog.text


@pytest.mark.parametrize(
    ("exchange", "zone", "clock"),
    [
        ("XETR", "Europe/Berlin", "00:00"),
        ("XTKS", "Asia/Tokyo", "00:00"),
        ("XASX", "Australia/Sydney", "10:00"),
        ("XNYS", "America/New_York", "00:00"),
        ("XNYS", "America/New_York", "16:00"),
        ("XNYS", "UTC", "00:00"),
        ("XTKS", "UTC", "23:59:59"),
    ],
)
def test_a_day_that_is_stamped_in_utc_keeps_its_date(write, tmp_path, exchange, zone, clock):
    stamps = pd.DatetimeIndex([f"{day} {clock}" for day in DAYS], tz=zone).tz_convert("UTC")
    pd.DataFrame({"date": stamps, "close": [10, 11]}).to_parquet(tmp_path / "KO.parquet")
    spellings = {"a": stamps.astype(str), "b": stamps.as_unit("ms").asi8}
    if zone != "UTC":
        spellings["c"] = stamps.tz_convert("Asia/Dubai").astype(str)
    paths = [
        write(f"{key}/KO.csv", table("date,close", "{day},{close}", days)) for key, days in spellings.items()
    ]
    for path in [*paths, tmp_path / "KO.parquet"]:
        assert load("equity", path, exchange=exchange).rows == expected("close")


def test_another_countrys_midnight_needs_its_zone(write):
    path = write("KO.csv", table("date,close", "{day},{close}", ["2024-03-03 23:00Z", "2024-03-04 23:00Z"]))
    with pytest.raises(InputError, match=r"weeks start on Sunday.*--timezone"):
        load("equity", path)
    assert load("equity", path, timezone="Europe/Berlin").rows == expected("close")


NINJA = "20240613 123100;1;2;1;1.25;210"
KLINE = "1718281800000,1,2,1,1.25,9.5,1718282099999,11,7,4,5,0"
MT5 = "time,open,high,low,close,tick_volume,spread,real_volume\n1718292600,1,2,1,1.25,9,2,0"
CELL = "date,close\n{},1.25".format


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("EURUSD.Last.txt", NINJA, {}),
        ("EURUSD.csv", "20240613 153000;1;2;1;1.25;210", {"timezone": "America/New_York+7"}),
        ("EURUSD.csv", MT5, {"timezone": "UTC+3"}),
        ("EURUSD.csv", "time,bid,ask,time_msc,flags\n1,1,1.5,1718292600000,6", {"timezone": "Europe/Athens"}),
        ("EURUSD.csv", CELL("2024-06-13 07:30"), {"timezone": "Etc/GMT+5"}),
        ("EURUSD.csv", CELL("2024-06-13 09:00"), {"timezone": "-3:30"}),
        ("EURUSD.csv", CELL("2024-06-13 08:30"), {"timezone": "HistData"}),
        ("EURUSD.csv", CELL("20240613 08:30:00 US/Eastern"), {}),
        ("EURUSD.csv", CELL("20240613  14:30:00 Europe/Amsterdam"), {}),
        ("EURUSD.csv", CELL("06/13/2024 8:30 AM EDT"), {}),
        ("EURUSD.csv", CELL("2024-06-13 08:30 ET"), {}),
        ("EURUSD.csv", CELL("2024-06-13 15:30 GMT+3"), {}),
        ("EURUSD.csv", CELL("2024-06-13T14:30:00+02:00[Europe/Paris]"), {}),
        ("EURUSD.csv", CELL("2024-06-13 18:00 IST"), {"timezone": "Asia/Kolkata"}),
        ("EURUSD.csv", CELL("2024-06-13 08:30 EST"), {"timezone": "America/New_York"}),
        ("EURUSD.csv", "Timestamp (UTC),close\n2024-06-13 12:30,1.25", {"topic_timezone": "Asia/Tokyo"}),
        (
            "EURUSD.csv",
            "DateTime,BidHigh,BidClose,AskClose\n06/13/2024 12:30:00.000,2,1,1.5",
            {"timezone": "UTC"},
        ),
        ("a.csv", 'Date,"EUR/USD(Close, Ask)","EUR/USD(Close, Bid)*"\n2024-06-13T12:30Z,1.5,1', {}),
        ("a.csv", "Date,Time,EURUSD\n2024-06-13,12:30,1.25", {"timezone": "UTC"}),
        ("a.csv", "Datetime,EUR=X\n2024-06-13 12:30:00+00:00,0.8", {}),
        ("a.csv", "<TICKER>,<DTYYYYMMDD>,<TIME>,<CLOSE>\nEURUSD,20240613,133000,1.25", {"timezone": "UTC+1"}),
    ],
)
def test_quotes_land_at_their_time(write, name, content, options):
    rows = load("fx", write(name, content), **options).rows
    assert rows == [{"time": "2024-06-13 12:30:00+00:00", "pair": "EUR/USD", "price": 1.25}]


def test_broker_time_follows_new_yorks_changes(write):
    days = pd.date_range("2024-01-01 08:30", "2024-12-31", freq="D", tz="America/New_York")
    lines = [f"{day:%Y.%m.%d},15:30,1.25" for day in days]
    loaded = load(
        "fx", write("EURUSD.csv", "\n".join(["date,time,price", *lines])), timezone="America/New_York+7"
    )
    assert loaded.table["time"].to_pylist() == list(days)


@pytest.mark.parametrize(
    ("name", "content", "pair"),
    [
        ("BTCUSDT-5m-2024-06.csv", KLINE, "BTC/USDT"),
        (
            "1000SHIBUSDT-5m-2025-01.csv",
            KLINE.replace("00,1,2", "00000,1,2").replace("999,", "999999,"),
            "1000SHIB/USDT",
        ),
        (
            "ETHBTC-5m.csv",
            f"open_time,open,high,low,close,volume,close_time,a,b,c,d,ignore\n{KLINE}",
            "ETH/BTC",
        ),
        ("DOTUSD-trades-2024-06.csv", "5,1.25,9,11,1718281800000,True,True", "DOT/USD"),
        ("WBTCUSDC-aggTrades.csv", "5,1.25,9,7,8,1718281800000,True,True", "WBTC/USDC"),
        ("kraken_doge_usdt-5m.csv", "unix,date,close\n1718281800,2024-06-13 12:30:00,1.25", "DOGE/USDT"),
        ("a.csv", "time,SOL-USD\n1718281800,1.25", "SOL/USD"),
        ("a.csv", "time,DOGE/SHIB\n1718281800,1.25", "DOGE/SHIB"),
    ],
)
def test_coins(write, name, content, pair):
    rows = load("fx", write(name, content)).rows
    assert rows == [{"time": "2024-06-13 12:30:00+00:00", "pair": pair, "price": 1.25}]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (NINJA, {}, "no time zone.*--timezone.*New_York\\+7"),
        (MT5, {}, "broker's clock.*--timezone"),
        (CELL("2024-06-13 08:30 EST"), {}, "EST does not settle.*--timezone"),
        (CELL("2024-06-13 08:30 CST"), {}, "CST does not settle.*--timezone"),
        ("Tag,Zeit,Schluss,Hoch,Tief,Erst,Menge\n2024.06.13,12:30,1,1,1,1,1", {}, "no column for"),
        (
            "\n".join(KLINE.replace("1718281800", str(1718281800 + 3600 * n)) for n in range(12)),
            {},
            "too long",
        ),
        (CELL("1718281800"), {"timezone": "Europe/Athens"}, "--timezone had no effect"),
        (CELL("2024-06-13T12:30Z"), {"timezone": "Europe/Athens"}, "--timezone had no effect"),
        ("time_utc,close\n2024-06-13 12:30,1", {"timezone": "Europe/Athens"}, "--timezone had no effect"),
        (CELL("2024-06-13T12:30Z"), {"day_first": False}, "--month-first had no effect"),
        ("time,pair,price\n1718281800,USDJPY,1", {"symbol": "EURUSD"}, "--symbol had no effect"),
    ],
)
def test_refusals_name_the_option(write, content, options, message):
    with pytest.raises(InputError, match=message):
        load("fx", write("EURUSD.csv", content), **options)


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        *[("USDTUSD_5", "USDT/USD"), ("XAUTUSDT", "XAUT/USDT"), ("BTCUSDTPERP", "BTC/USDT")],
        *[("dogeusdcswap", "DOGE/USDC"), ("BTCUSDPERP", "BTC/USD"), ("EURUSDticks", "EUR/USD")],
    ],
)
def test_a_coins_name_is_split_as_in_a_cell(write, name, pair):
    path = write(f"{name}.csv", "time,close\n2024-06-13T12:30:00Z,1.25")
    assert load("fx", path).table["pair"].to_pylist() == [pair]


@pytest.mark.parametrize(
    "name", ["coinbaseUSD_1-min_data", "SOL_PERP_USD", "prices_usd", "XBTUSDTM", "ETHUSDE"]
)
def test_an_exchange_or_a_contract_is_no_coin(write, name):
    with pytest.raises(InputError, match="--symbol"):
        load("fx", write(f"{name}.csv", "time,close\n2024-06-13T12:30:00Z,1.25"))


def test_an_option_need_only_serve_one_file_of_a_load(write):
    paths = write("EURUSD.csv", CELL("2024-06-13 15:30")), write("GBPUSD.csv", CELL("2024-06-13T12:30Z"))
    assert {row["time"] for row in load("fx", *paths, timezone="UTC+3").rows} == {"2024-06-13 12:30:00+00:00"}


def test_a_load_says_how_it_read_each_kind_of_file(write, tmp_path, caplog):
    caplog.set_level(logging.INFO, "connectors")
    for symbol in "ABCDEFG":
        write(f"{symbol}.csv", table("Date,Close/Last", "{day},${close}", ["03/04/2024", "03/05/2024"]))
    write("trades.csv", "ts,sym,price\n2024-03-06 10:00,KO,1")
    load("equity", tmp_path, timezone="America/New_York")
    assert [message.replace(f"{tmp_path}/", "") for message in caplog.messages] == [
        "Read A.csv and 6 more: Nasdaq.com; dates as stated; month first; adjusted closes; "
        "A, B, C, D, E and 2 more; 2024-03-04 to 2024-03-05",
        "Read trades.csv: named columns; times in America/New_York; KO; 2024-03-06 to 2024-03-06",
    ]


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


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SHEET = [["Prices"], [], [None, "Date", "Close"], [None, date(2024, 3, 4), 10], [None, 20240305, 11.0]]


def test_a_workbook_is_read_sheet_by_sheet(tmp_path, caplog):
    assert load("equity", workbook(tmp_path / "KO.xlsx", MO=SHEET)).rows == expected("close")
    path = workbook(
        tmp_path / "KO.xlsx", Notes=[["From the vendor"]], Daily=SHEET, MO=[*SHEET, [None, "?", 1]]
    )
    loaded = load("equity", path)
    assert loaded.rows[::2] == expected("close") and loaded.rows[1::2] == expected("close", "MO")
    assert loaded.rejected == [("KO.xlsx sheet MO line 6", "bad_time")]
    assert "Skipping" in caplog.text and "sheet Notes" in caplog.text
    with pytest.raises(InputError, match="sheet Notes: has no column"):
        load("equity", workbook(tmp_path / "KO.xlsx", Notes=[["a"]], More=[["b"]]))


def test_sheets_named_for_companies_are_not_joined(tmp_path):
    with pytest.raises(InputError, match="sheet Apple: neither a column nor"):
        load("equity", workbook(tmp_path / "DOW.xlsx", Apple=SHEET, Boeing=SHEET))


@pytest.mark.parametrize("levels", [[0, 1], [1, 0]])
def test_a_download_that_pandas_saved_with_merged_cells(tmp_path, levels):
    columns = pd.MultiIndex.from_product([["Close", "Volume"], ["KO", "MO"]], names=["Price", "Ticker"])
    frame = pd.DataFrame([[10] * 4, [11] * 4], pd.DatetimeIndex(DAYS, name="Date"), columns)
    frame.reorder_levels(levels, axis=1).sort_index(axis=1).to_excel(tmp_path / "a.xlsx")
    rows = load("equity", tmp_path / "a.xlsx").rows
    assert (rows[::2], rows[1::2]) == (expected("adj_close"), expected("adj_close", "MO"))


def test_a_workbooks_times_and_side_files(tmp_path):
    times = [datetime(2024, 6, 13, 0, minute, tzinfo=UTC) for minute in (0, 5)]
    rows = [["Time (UTC)", "Price"], *([time.replace(tzinfo=None), 1.25] for time in times)]
    path = workbook(tmp_path / "EURUSD.xlsx", Notes=[["x"]], Data=rows)
    assert load("fx", path).table["time"].to_pylist() == times
    assert read_table(path, {"time": []}, times=["time"])["time"].to_pylist() == times


def test_a_side_file_with_date_and_time_apart(write):
    path = write("a.csv", "Date,Time GMT\n13.06.2024,12:30\n14.06.2024,")
    assert read_table(path, {"time": [], "date": []}, times=["time"], dates=["date"]).to_pylist() == [
        {"time": datetime(2024, 6, 13, 12, 30, tzinfo=UTC), "date": date(2024, 6, 13)},
        {"time": None, "date": date(2024, 6, 14)},
    ]


def test_a_ticker_that_is_a_name_for_the_close_is_not_guessed(write):
    path = write("DOW.csv", table("Date,KO,PRC,MO", "{day},1,{close},2"))
    with pytest.raises(InputError, match=r"PRC may be a price or a ticker; give --symbol.*PRC\.US"):
        load("equity", path)
    assert load("equity", path, symbol="KO").rows == expected("close")
    path = write("DOW.csv", table("Date,KO,PRC.US,MO", "{day},,{close},"))
    assert load("equity", path).rows == expected("adj_close", "PRC")


@pytest.mark.parametrize("names", ["PRC,VOL,RET", "PRC,VOL,CFACPR", "prc,ret,shrout"])
def test_one_stocks_crsp_columns_are_no_tickers(write, names):
    content = table(f"date,{names}", "{day},{close},500,1")
    assert load("equity", write("KO.csv", content)).rows == expected("close")


@pytest.mark.parametrize("ticker", ["RET", "VOL", "ADJ", "SYM", "C", "LOW"])
@pytest.mark.parametrize("header", ["Date,KO,{}", "Date,KO.Adjusted,{}.Adjusted"])
def test_a_ticker_that_is_a_fields_short_name(write, header, ticker):
    rows = load("equity", write("a.csv", table(header.format(ticker), "{day},1,{close}"))).rows
    assert [row for row in rows if row["symbol"] != "KO"] == expected("adj_close", ticker)


@pytest.mark.parametrize(("name", "cell"), [("VOL", "1250300"), ("RET", "-0.02")])
def test_volumes_and_returns_are_no_tickers(write, name, cell):
    with pytest.raises(InputError, match=f"{name} holds no prices"):
        load("equity", write("a.csv", table(f"DATE,KO,{name}", "{day},{close}," + cell)))


def test_hourly_closes_are_long_bars_but_sparse_ticks_are_not(write):
    def count(name, stamps):
        return len(load("fx", write("EURUSD.csv", f"time,{name}" + "".join(stamps))).rows)

    hours = [f"\n2024-06-13T{hour}:00:00Z,1.25" for hour in range(10, 22)]
    for stamps in (hours, [*hours, "\n2024-06-13T21:17:03Z,1.25"]):
        with pytest.raises(InputError, match=r"bars are too long.*name the column price"):
            count("close", stamps)
    assert (count("price", hours), count("close", hours[:4])) == (12, 4)
    assert count("close", [f"\n2024-06-13T{hour}:{hour**2 % 50 + 10}:07Z,1" for hour in range(10, 22)]) == 12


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


@pytest.mark.parametrize("day", ["31/1/2024", '"Wed, Jan 31, 2024"', "20240131", "45322"])
def test_spellings_of_a_date(write, day):
    assert load("equity", write("KO.csv", f"date,close\n{day},1")).rows[0]["date"] == "2024-01-31"


def test_only_a_spreadsheets_escape_is_dropped(write):
    path = write("a.csv", "name\n'=1\n''a\n't Hooft")
    assert read_table(path, {"name": []})["name"].to_pylist() == ["=1", "'a", "'t Hooft"]
