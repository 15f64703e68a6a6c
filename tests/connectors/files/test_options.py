"""A load names the option that it needs, refuses one without effect, and says how it read each file."""

import logging

import pytest

from connectors.errors import InputError
from tests.connectors.files.examples import CELL, KLINE, MT5, NINJA, table
from tests.connectors.files.loading import load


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
