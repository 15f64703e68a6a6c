"""Which stock or pair a row is of: by a column, by the file's name, or by a wide table's header."""

import pytest

from connectors.errors import InputError
from tests.connectors.files.examples import KLINE, expected, table
from tests.connectors.files.loading import load

TICKERS = ["RELIANCE.NS", "M&M.NS", "BAJAJ-AUTO.BO", "7203.T", "0700.HK", "600519.SS", "VOD.L", "NOVO-B.CO"]
TICKERS += ["7203.TSE", "600519.SHG", "2330.TWO", "MUV2.XETRA", "VOD.LSE", "ALL", "SIZE", "EQ"]


@pytest.mark.parametrize("company", ["Coca-Cola Co", "Coca-Cola", "Apple", "2781", "THE COCA-COLA COMPANY"])
def test_a_companys_name_is_no_symbol(write, company):
    content = table("date,close,name", "{day},{close}," + company)
    assert load("equity", write("KO.csv", content)).rows == expected("close")


def test_a_code_may_start_with_its_exchange(write):
    content = table("date,code,close", "{day},sh.600000,{close}")
    assert load("equity", write("k.csv", content)).rows == expected("close", "SH.600000")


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


def test_a_preferred_share_is_not_the_company_of_the_same_letters(write):
    rows = load("equity", write("a.csv", "date,ticker,close\n2024-03-04,TpC,25\n2024-03-04,TPC,14")).rows
    assert {row["symbol"]: row["close"] for row in rows} == {"T.PRC": 25, "TPC": 14}


def test_symbols_that_differ_by_a_full_stop_are_reported(write, caplog):
    load("equity", write("a.csv", "date,ticker,close\n2024-03-04,BP,25\n2024-03-05,BP.,26"))
    assert "BP and BP. count as two" in caplog.text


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


def test_a_ticker_that_is_a_name_for_the_close_is_not_guessed(write):
    path = write("DOW.csv", table("Date,KO,PRC,MO", "{day},1,{close},2"))
    with pytest.raises(InputError, match=r"PRC may be a price or a ticker; give --symbol.*PRC\.US"):
        load("equity", path)
    assert load("equity", path, symbol="KO").rows == expected("close")
    path = write("DOW.csv", table("Date,KO,PRC.US,MO", "{day},,{close},"))
    assert load("equity", path).rows == expected("adj_close", "PRC")


@pytest.mark.parametrize("ticker", ["RET", "VOL", "ADJ", "SYM", "C", "LOW"])
@pytest.mark.parametrize("header", ["Date,KO,{}", "Date,KO.Adjusted,{}.Adjusted"])
def test_a_ticker_that_is_a_fields_short_name(write, header, ticker):
    rows = load("equity", write("a.csv", table(header.format(ticker), "{day},1,{close}"))).rows
    assert [row for row in rows if row["symbol"] != "KO"] == expected("adj_close", ticker)


@pytest.mark.parametrize(("name", "cell"), [("VOL", "1250300"), ("RET", "-0.02")])
def test_volumes_and_returns_are_no_tickers(write, name, cell):
    with pytest.raises(InputError, match=f"{name} holds no prices"):
        load("equity", write("a.csv", table(f"DATE,KO,{name}", "{day},{close}," + cell)))
