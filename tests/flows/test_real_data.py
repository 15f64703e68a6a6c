"""Real markets, from a file through real Kafka and the service into a real Prometheus."""

import csv
import time
from datetime import date

import pandas as pd
import pytest

from tests.support.product import Corrwatch
from tests.support.servers import wait_until

GAUGES = {"fx": "mahalanobis", "equity": "state", "xrp": "rho_1_1"}


def real_sets(shared):
    stocks = pd.read_parquet(shared / "data/equity/sp500_adj_close_2011q4_2023.parquet")
    stocks = stocks[pd.to_datetime(stocks["date"]) >= "2012-01-03"]
    closes = stocks.groupby("symbol", observed=True)["date"].transform("size")
    return {
        "fx": pd.read_parquet(shared / "data/fx/fx_5min_2017_28pairs.parquet"),
        "equity": stocks[closes == closes.max()],
        "xrp": pd.read_parquet(shared / "data/xrp/erc20_adex.parquet"),
    }


def cut(sets):
    def between(frame, column, first, last):
        return frame[pd.to_datetime(frame[column], utc=True).between(first, last, inclusive="left")]

    return {
        "fx": between(sets["fx"], "time", "2017-01-01", "2017-04-08"),
        "equity": between(sets["equity"], "date", "2019-01-01", "2020-04-04"),
        "xrp": between(sets["xrp"], "time", "2018-03-26", "2018-04-30"),
    }


@pytest.mark.parametrize(
    "whole", [False, pytest.param(True, marks=[pytest.mark.slow, pytest.mark.timeout(2400)])]
)
def test_prometheus_answers_for_three_real_markets(whole, shared, kafka, topic, prometheus, tmp_path):
    sets = real_sets(shared) if whole else cut(real_sets(shared))
    topics = {f"{market}__native_topic": topic() for market in sets}
    members = {} if whole else {"xrp__members": 3}
    reference = {"xrp__step_days": 7, "xrp__rounds": 10, "fx__lone_jump": 0}  # as the tables were made
    corrwatch = Corrwatch(tmp_path, kafka__brokers=kafka.address, **reference, **members, **topics)
    for market, frame in sets.items():
        frame.to_parquet(tmp_path / f"{market}.parquet", index=False)
        corrwatch("publish", market, f"{market}.parquet")

    with corrwatch.start("run") as service:
        server = prometheus(service.address)
        for market, frame in sets.items():
            service.wait_until_measured(market, len(frame), time.time() - 60, timeout=2000)
        exports = {market: corrwatch.export(market) for market in sets}
        for market, column in GAUGES.items():
            latest = float(exports[market][-1][column])
            wait_until(lambda: server.value(f"corrwatch_{market}_{column}") == latest, 30, market)  # noqa: B023

    for market, file, tolerance in (("fx", "fx_2017_28pairs", 1e-4), ("equity", "equity_446_2020h1", 1e-5)):
        ours = {row["date"]: row for row in exports[market]}
        with (shared / f"expected/{file}.csv").open() as table:
            expected = [row for row in csv.DictReader(table) if row["date"] <= max(ours)]
        assert len(expected) > 60
        for row in expected:
            found = ours[row.pop("date")]
            for column, value in row.items():
                assert (found[column] and float(found[column])) == (
                    value and pytest.approx(float(value), tolerance)
                )
    [week] = [row for row in exports["xrp"] if row["date"] == "2018-04-29"]
    assert (week["nodes"], week["links"], week["regular_nodes"]) == ("746", "737", "28")


@pytest.mark.slow
def test_quotes_and_trades_land_in_the_right_bars_and_closes(shared, kafka, topic, tmp_path):
    quotes = shared / "data/fx/samples/dukascopy_ticks_CADJPY_20120501.csv"
    trades = pd.read_parquet(shared / "data/equity/trades_4symbols_20131007_08.parquet")
    trades = trades[trades["time"].dt.hour.isin([19, 20])]
    trades.to_parquet(tmp_path / "trades.parquet", index=False)
    topics = {"fx__native_topic": topic(), "equity__native_topic": topic()}
    streamed, filed = (
        Corrwatch(tmp_path / "a", kafka__brokers=kafka.address, **topics),
        Corrwatch(tmp_path / "b"),
    )
    streamed("publish", "fx", quotes)
    published = streamed("publish", "equity", tmp_path / "trades.parquet").stdout
    filed("backfill", "equity", tmp_path / "trades.parquet")
    ticks = pd.read_csv(quotes)
    with streamed.start("run", "fx", "equity") as service:
        service.wait_until_measured("fx", len(ticks), time.time())
        service.wait_until_measured("equity", int(published.split()[-5].replace(",", "")), time.time())

    ticks.index = pd.to_datetime(ticks["Time"], dayfirst=True)
    mids = ((ticks["Bid"] + ticks["Ask"]) / 2).resample("5min").last().dropna()
    assert [float(row["price"]) for row in streamed.export("fx", "--facts")] == pytest.approx(list(mids))
    closes = streamed.export("equity", "--facts")
    assert closes == filed.export("equity", "--facts")
    assert {(row["symbol"], date.fromisoformat(row["time"][:10]).day) for row in closes} == {
        (symbol, day) for symbol in ("AIG", "BAC", "IBM", "SPY") for day in (7, 8)
    }


def test_export_gives_the_ledger_s_payments(shared, tmp_path):
    samples, corrwatch = shared / "data/xrp/samples", Corrwatch(tmp_path, xrp__min_drops=0)
    corrwatch("backfill", "xrp", samples / "mainnet", samples / "other")
    with (samples / "expected.csv").open() as table:
        expected = [
            (row["time"], row["hash"], row["source"], row["destination"], row["delivered_drops"])
            for row in csv.DictReader(table)
        ]
    assert len(expected) == 296
    assert sorted(tuple(row.values())[:5] for row in corrwatch.export("xrp", "--facts")) == sorted(expected)
