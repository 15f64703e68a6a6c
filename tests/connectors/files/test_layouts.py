"""Layouts that have no real sample, written from their descriptions, and the files that must be refused."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from connectors.decoding.mapping import Mapping
from connectors.errors import InputError
from tests.connectors.files.loading import load

ATHENS = {"timezone": "Europe/Athens"}


@pytest.mark.parametrize(
    ("name", "content", "options", "time"),
    [
        ("EURUSD5.csv", "2022.07.21,13:05,1,2,1,1.25,7", ATHENS, "2022-07-21 10:05"),
        ("DAT_MT_EURUSD_M1_2022.csv", "2022.07.21,06:05,1,2,1,1.25,0", {}, "2022-07-21 10:05"),
        # In mid-March, New York has changed its clocks and Europe has not.
        ("DAT_ASCII_EURUSD.csv", "20170315 060500;1;2;1;1.25;0", {}, "2017-03-15 10:05"),
        ("DAT_ASCII_EURUSD.csv", "20230315 060500;1;2;1;1.25;0", {}, "2023-03-15 11:05"),
        ("DAT_ASCII_EURUSD.csv", "20230315 060500;1;2;1;1.25;0", {"timezone": "UTC"}, "2023-03-15 06:05"),
        (
            "EURUSD_Candlestick_1_M_BID.csv",
            "Gmt time,Open,High,Low,Close,Volume\n02.03.2022 10:05:00.000,1,2,1,1.25,3.5\n"
            "02.03.2022 10:06:00.000,1,1,1,1,0",
            {},
            "2022-03-02 10:05",
        ),
        (
            "EURUSD_Ticks.csv",
            "Local time,Ask,Bid,AskVolume,BidVolume\n02.03.2022 12:05:00.000 GMT+0200,1.5,1,1,1",
            {},
            "2022-03-02 10:05",
        ),
        ("a.csv", "timestamp,askPrice,bidPrice\n1646215500000,1.5,1", {"symbol": "usdeur"}, None),
        (
            "a.csv",
            "time,pair,price\n3/2/2022 1:05 PM,EURUSD,1.25",
            {"day_first": False, **ATHENS},
            "2022-03-02 11:05",
        ),
        (
            "a.csv",
            "time,pair,price\n2022-03-02 9:05,EURUSD,1.25",
            {"topic_timezone": "UTC"},
            "2022-03-02 09:05",
        ),
        ("a.csv", "time_utc,pair,price\n2 Mar 2022 10:05,EURUSD,1.25", {}, "2022-03-02 10:05"),
        ("a.csv", "time,EURUSD,GBP/USD\n2022-03-02T10:05:00Z,1.25,", {}, "2022-03-02 10:05"),
        (
            "a.json",
            '{"time": "2022-03-02 12:05", "price": 1.25}',
            {"symbol": "EURUSD", **ATHENS},
            "2022-03-02 10:05",
        ),
    ],
)
def test_fx(write, name, content, options, time):
    time, price = (time, 1.25) if time else ("2022-03-02 10:05", 0.8)
    loaded = load("fx", write(name, content), **options)
    assert loaded.rows == [{"time": f"{time}:00+00:00", "pair": "EUR/USD", "price": price}]
    assert not loaded.rejected


def test_metatrader_ticks_keep_the_side_that_did_not_change(write, pieces):
    sides = ["1\t2", "1.5\t", "\t3", "\t4", "2\t"]
    lines = [f"2022.02.21\t1{hour}:00:00.100\t{side}\t\t\t6" for hour, side in enumerate(sides)]
    path = write("EURUSD.csv", "\n".join(["<DATE>\t<TIME>\t<BID>\t<ASK>\t<LAST>\t<VOLUME>\t<FLAGS>", *lines]))
    assert [row["price"] for row in load("fx", path, **ATHENS).rows] == [1.5, 1.75, 2.25, 2.75, 3]


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        (
            "ko.us.txt",
            "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>\n"
            "KO.US,D,20240304,000000,,1,1,10,5,0\nKO.US,D,20240305,000000,,1,1,11,5,0",
            "adj_close",
        ),
        (
            "KO.csv",
            "Date,Open,High,Low,Close,Volume,Dividends,Stock Splits\n"
            "2024-03-04 00:00:00-05:00,,1,1,10,5,0.0,0.0\n2024-03-05 00:00:00-05:00,,1,1,11,5,0.0,0.0",
            "adj_close",
        ),
        (
            "a.csv",
            "Ticker,KO,KO,PEP,PEP\nPrice,Close,Adj Close,Close,Adj Close\nDate,,,,\n"
            "2024-03-04,20,10,,\n2024-03-05,22,11,,",
            "adj_close",
        ),
        ("a.csv", ",KO,LOW,DAY,GE,MO\n2024-03-04,10,,,,\n2024-03-05,11,,,,", "adj_close"),
        (
            "ko_us_d.csv",
            "Date,Open,High,Low,Close,Volume\n2024-03-04,,1,1,10,5\n2024-03-05,,1,1,11,5",
            "adj_close",
        ),
        ("KO.csv", "Date,Open,High,Low,Close,Volume\n2024-03-04,,1,1,10,5\n2024-03-05,,1,1,11,5", "close"),
        ("KO.csv", "Date,Close/Last\n03/05/2024,$11\n03/04/2024,$10", "adj_close"),
        ("a.csv", "date,ticker,price\n2024-03-04,KO,10\n2024-03-05,KO,11", "close"),
        ("ko.csv", "timestamp,close\n1709510400,10\n1709596800,11", "close"),
        ("KO.jsonl", '{"date": "2024-03-05", "close": 11}\n{"date": "2024-03-04", "close": 10}', "close"),
    ],
)
def test_equity_days(write, name, content, kind):
    loaded = load("equity", write(name, content))
    assert loaded.rows == [
        {"date": "2024-03-04", "symbol": "KO", kind: 10},
        {"date": "2024-03-05", "symbol": "KO", kind: 11, "previous_close": 10},
    ]
    assert loaded.tally.counts == {("used", ""): 2}


def test_wide_parquet_from_pandas_equals_the_long_table(tmp_path):
    days = pd.bdate_range("2024-03-04", periods=4, name="Date", tz="Asia/Tokyo")
    wide = pd.DataFrame({"KO": [1.0, 2, None, 4], "DT": [5, 6, 7, 8], "BRK-B": [None, 2.5, 3, 4]}, days)
    wide.to_parquet(tmp_path / "wide.parquet")
    long = wide.reset_index().melt("Date", var_name="symbol", value_name="adj_close").dropna()
    long.to_csv(tmp_path / "long.csv", index=False)
    assert len(load("equity", tmp_path / "long.csv").rows) == 10
    assert load("equity", tmp_path / "wide.parquet").rows == load("equity", tmp_path / "long.csv").rows


def test_corrected_trades_are_left_out(write):
    lines = "DT,SYMBOL,COND,PRICE,CORR\n2018-01-02T15:00:00Z,X,,10,0\n2018-01-02T16:00:00Z,X,,99,12"
    loaded = load("equity", write("a.csv", lines))
    assert {row["price"] for row in loaded.rows} == {10}
    assert loaded.tally.counts["ignored", "corrected_trade"] == 1


def test_bigquery_export(write):
    header = "CloseTime,LedgerIndex,TransactionType,TransactionResult,Account,Destination,AmountXRP"
    rows = [
        "Payment,tesSUCCESS,a,b,90071992547409931,,",
        "Payment,tesSUCCESS,a,c,50000,40000,",
        "Payment,tecUNFUNDED,a,d,50000,,",
        "OfferCreate,tesSUCCESS,a,,,,",
        "Payment,tesSUCCESS,a,e,,,",
        "Payment,tesSUCCESS,a,f,50000,,USD",
    ]
    lines = [
        f"{header},DeliveredAmount,SendMaxDEX_currency",
        *(f"2020-01-01 10:00:00 UTC,7,{row}" for row in rows),
    ]
    loaded = load("xrp", write("a.csv", "\n".join(lines)))
    assert {row["destination"]: row["drops"] for row in loaded.rows} == {"b": 90071992547409931, "c": 40000}
    assert {(row["time"], row["ledger"]) for row in loaded.rows} == {("2020-01-01 10:00:00+00:00", 7)}
    assert loaded.tally.total("ignored") == 4


def test_mapping_reads_other_names_and_leaves_known_files_readable(write, tmp_path):
    mapping = Mapping({"time": "at", "pair": "ccy", "price": "quote.px"}, where={"kind": "spot"})
    native = load(
        "fx", write("native.csv", "time,pair,price\n2024-01-02T10:00:00Z,EURUSD,1.1"), mapping=mapping
    )
    assert [row["price"] for row in native.rows] == [1.1]
    lines = "AT,ccy,quote.px,price,kind\n1704189600,EURUSD,1.1,7,spot\n1704189601,EURUSD,1.2,7,forward"
    nested = {"at": [1704189600], "ccy": ["EURUSD"], "quote": [{"px": 1.1, "size": 3}], "kind": ["spot"]}
    pq.write_table(pa.table(nested), tmp_path / "a.parquet")
    own_json = write("a.json", '{"time": 1704189600, "pair": "EURUSD", "price": 1.1}')
    for path in (write("a.csv", lines), tmp_path / "a.parquet", own_json):
        assert load("fx", path, mapping=mapping).rows == native.rows


HOURLY = "\n".join(f"2022.07.21,{hour}:00,1,1,1,1,1" for hour in range(10, 22))
WEEKLY = "\n".join(f"{day:%F},1,1,1,1,1" for day in pd.date_range("2024-01-08", periods=12, freq="7D"))
NONSENSE = "\n".join(f"week {week},KO,1" for week in range(12))


@pytest.mark.parametrize(
    ("market", "name", "content", "options", "message"),
    [
        ("fx", "a.csv", "datetime,pair,price\n2024-01-02 10:00,EURUSD,1", {}, "no time zone.*--timezone"),
        ("fx", "EURUSD.csv", "time,bid,ask\n2024-01-02 10:00,1,1", {}, "no time zone"),
        ("equity", "a.csv", "date,time,symbol,price\n2024-01-02,10:00:00,KO,1", {}, "no time zone"),
        ("fx", "a.csv", "time,pair,price", {"timezone": "Athens"}, "Unknown time zone 'Athens'"),
        ("fx", "EURUSD.csv", "Date,Close\n2024-01-02,1.1", {}, "needs the time of day"),
        ("fx", "EURUSD60.csv", HOURLY, ATHENS, "five minutes or less"),
        ("fx", "quotes.csv", "time,price\n1704189600,1", {}, "gives the pair; give it with --symbol"),
        ("fx", "a.csv", "time,pair,bid\n1704189600,EURUSD,1", {}, "no column for ask or price or close"),
        ("fx", "a.csv", "time,pair,price,Price\n1704189600,EURUSD,1,2", {}, "two columns named price"),
        ("fx", "a.csv", "time\tpair\tprice\n1704189600\tUSDJPY\t156,501", {}, "decimals or thousands"),
        ("equity", "KO.csv", "date,close\n01/02/2024,1\n01/03/2024,1", {}, "01/02/2024; give --day-first"),
        ("equity", "KO.csv", "date,close\n13/02/2024,1\n02/14/2024,1", {}, "13/02/2024 and 02/14/2024"),
        ("equity", "KO.csv", "date,close\n24/02/13,1", {}, "--day-first or --month-first"),
        ("equity", "KO.csv", "date,close\n13/02/2024,1", {"day_first": False}, "no date with --month-first"),
        (
            "equity",
            "KO.csv",
            "time,close\n2024-01-02 10:00,1\n2024-01-02 10:05,2",
            {},
            "several closes a day",
        ),
        ("equity", "KO.csv", f"Date,Open,High,Low,Close,Adj Close\n{WEEKLY}", {}, "download daily rows"),
        ("equity", "a.csv", f"date,symbol,close\n{NONSENSE}", {}, "line 2: cannot read 'week 0' as a date"),
        ("equity", "data.csv", "date,close\n2024-01-02,1", {}, "--symbol"),
        ("equity", "a.csv", "date,symbol,px\n2024-01-02,KO,1", {}, "no column for price.*date, symbol, px"),
        ("equity", "KO.csv", "Date,Open,High,Low,Volume\n2024-01-02,1,1,1,1", {}, "no column for price"),
        ("equity", "KO.csv", "Date,Kurs\n2024-01-02,1", {}, "no column for price"),
        ("equity", "KO.csv", "DATE,O,H,L,C,V\n2024-01-02,1,1,1,1,1", {}, "no column for price"),
        ("fx", "EURUSD.csv", "time,spread\n1704189600,1", {}, "no column for bid and ask"),
        ("equity", "long.csv", "date,firm,close\n2024-01-02,KO,1\n2024-01-02,MO,2", {}, "a symbol column"),
        ("equity", "a.csv", "ts,sym,close\n1704189600,KO,1\n1704189900,KO,1", {}, "several closes a day"),
        ("xrp", "a.csv", "time,source,destination,amount\n1704189600,a,b,12", {}, "no column for drops"),
    ],
)
def test_refusals(write, market, name, content, options, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(market, write(name, content), **options)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "content", "mapping"),
    [
        ("a.csv", "time,pair,price\n2024-01-02 10:00,EURUSD,1", None),
        ("a.csv", "Zeit,Paar,price\n2024-01-02 10:00,EURUSD,1", Mapping({"time": "Zeit", "pair": "Paar"})),
        ("a.jsonl", '{"time": "2024-01-02T10:00:00", "pair": "EURUSD", "price": 1}', None),
    ],
)
def test_a_topics_columns_take_the_topics_time_zone(write, caplog, name, content, mapping):
    def time(**options):
        return load("fx", write(name, content), mapping=mapping, **options).rows[0]["time"]

    assert time(topic_timezone="Asia/Tokyo") == "2024-01-02 01:00:00+00:00"
    assert time(topic_timezone="Asia/Tokyo", **ATHENS) == "2024-01-02 08:00:00+00:00"
    assert not caplog.messages
    assert time() == "2024-01-02 10:00:00+00:00"
    [warning] = caplog.messages
    assert "read as UTC" in warning and "--timezone" in warning


@pytest.mark.parametrize("header", ["date,open,close,a,b,c", "Date,Open,Adj Close,High,Low,Close"])
def test_a_faulty_open_is_reported_and_spares_its_close(write, pieces, caplog, header):
    lines = [f"2024-03-0{day},{cell},10,1,1,10" for day, cell in enumerate(["", "9", "1O", "0"], 4)]
    loaded = load("equity", write("KO.csv", "\n".join([header, *lines])))
    assert [row.get("open") for row in loaded.rows] == [None, 9, None, None]
    [warning] = caplog.messages
    assert "KO.csv line 4: the open is no price, in 2 row" in warning


def test_a_partitioned_data_set_has_its_instruments_in_its_folders(tmp_path):
    quotes = pd.DataFrame({"time": 1704189600, "pair": ["EUR/USD", "USD/JPY"], "price": [1.1, 150]})
    quotes.to_parquet(tmp_path, partition_cols=["pair"])
    assert {row["pair"]: row["price"] for row in load("fx", tmp_path).rows} == {
        "EUR/USD": 1.1,
        "USD/JPY": 150,
    }


def test_symbol_does_not_join_two_instruments(write):
    paths = [write(name, "date,close\n2024-01-02,1") for name in ("KO.csv", "PEP.csv")]
    with pytest.raises(InputError, match="would join"):
        load("equity", *paths, symbol="KO")


def test_a_late_date_settles_the_order_of_the_earlier_ones(write, pieces):
    lines = [f"{day}/02/2024,10" for day in (1, 2, 5, 6, 7, 8, 9, 12, 13)]
    rows = load("equity", write("KO.csv", "\n".join(["date,close", *lines]))).rows
    assert [row["date"][:7] for row in rows] == ["2024-02"] * 9
