"""A file's name, the order of its columns and an unknown column change no fact that it states."""

import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.connectors.files.loading import load

ATHENS = {"timezone": "Europe/Athens"}
# Each names its instrument and, for stocks, says whether its closes are adjusted.
FILES = [
    ("equity", {}, "Date,Symbol,Open,Close,Adjusted_close,Volume\n2024-03-04,KO,36,40,10,1234567.5"),
    ("equity", {}, "date,open,close,adj close,Name\n2024-03-04,9,10,5,KO\n2024-03-05,9,11,6,KO"),
    ("equity", {}, "Date,Ticker,Close/Last\n03/04/2024,KO,$10\n03/05/2024,KO,$11"),
    ("equity", {}, "Date,Ticker,Open,High,Low,Close,Dividends,Stock Splits\n2024-03-04,KO,9,12,8,10,0,2"),
    ("equity", {}, "SYMBOL,SERIES,CLOSE,LAST,PREVCLOSE,TIMESTAMP\nTCS,EQ,10,11,9,04-MAR-2024"),
    ("equity", {}, "PERMNO,date,TICKER,PRC,VOL\n1,20240304,KO,-10,5\n2,20240304,MO,20,5"),
    ("equity", {}, "DT,SYMBOL,COND,PRICE,CORR\n2024-03-04T15:00:00Z,KO,,10,0\n2024-03-04T16:00:00Z,KO,,9,1"),
    ("equity", {}, "Date,KO.Close,KO.Adjusted,MO.Close,MO.Adjusted\n2024-03-04,10,9,20,19"),
    ("fx", ATHENS, "<TICKER>,<DATE>,<TIME>,<HIGH>,<CLOSE>,<TICKVOL>\nEURUSD,2024.03.04,10:00,2,1.5,7"),
    ("fx", ATHENS, "time,symbol,close,tick_volume\n1709546400,EURUSD,1.5,7"),
    ("fx", {}, "unix,date,symbol,open,high,low,close\n1709546400,2024-03-04 10:00:00,BTC/USD,1,2,1,1.5"),
    ("fx", {}, "Time,Pair,Ask,Bid,AskVolume,BidVolume\n04.03.2024 10:00:00.000,EURUSD,1.5,1,1,1"),
    (
        "xrp",
        {},
        "CloseTime,Account,Destination,AmountXRP,DeliveredAmount\n2024-03-04 10:00:00,a,b,90000,50000",
    ),
]
WIDE = [
    ("equity", {}, "Date,KO,LOW,7203.T,DAY\n2024-03-04,10,20,30,40\n2024-03-05,11,21,,41"),
    ("fx", {}, "Datetime,EURUSD=X,JPY=X\n2024-03-04 10:00:00+00:00,1.5,150"),
]
NAMES = st.one_of(
    st.sampled_from(
        ["MO.US", "mo_us_d", "stooq", "GBPUSD.Last", "DAT_MT_GBPUSD_M1", "DAT_ASCII_USDJPY", "X.NS"]
    ),
    st.text("abKOUSD019._- ", min_size=1, max_size=12),
)
UNKNOWN = st.tuples(
    st.sampled_from(["note", "ID", "Exchange", "MSFT", "Adj Factor", "last updated", "Open Interest", "x"]),
    st.sampled_from(["", "7", "1234567.25", "-1", "IBM", "2020-01-01", "a, b; c", "10:00"]),
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(FILES + WIDE), NAMES, st.sampled_from([".csv", ".txt"]), UNKNOWN, st.data())
def test_facts_stay(tmp_path_factory, file, name, suffix, unknown, data):
    market, options, content = file
    folder = tmp_path_factory.mktemp("invariance")
    (folder / "file.csv").write_text(content)
    columns = list(zip(*csv.reader(io.StringIO(content)), strict=True))
    if file in FILES:  # In a wide table, one more column is one more instrument, or a refusal.
        columns.append((unknown[0], *[unknown[1]] * (len(columns[0]) - 1)))
    with (changed := folder / f"{name}{suffix}").open("w", newline="") as stream:
        csv.writer(stream).writerows(zip(*data.draw(st.permutations(columns)), strict=True))
    facts = load(market, folder / "file.csv", **options).rows
    assert facts
    assert load(market, changed, **options).rows == facts
