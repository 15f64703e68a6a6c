"""Dates and times land where they belong, in any spelling and zone."""

import pandas as pd
import pytest

from connectors.errors import InputError
from tests.connectors.files.examples import CELL, DAYS, MT5, NINJA, expected, table
from tests.connectors.files.loading import load


@pytest.mark.parametrize("day", ["31/1/2024", '"Wed, Jan 31, 2024"', "20240131", "45322"])
def test_spellings_of_a_date(write, day):
    assert load("equity", write("KO.csv", f"date,close\n{day},1")).rows[0]["date"] == "2024-01-31"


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
