"""One service with many real markets and watches, through real Kafka into a real Prometheus."""

import sys
import time
from unittest.mock import patch

import pandas as pd
import pytest

from connectors.kafka.producer import Publisher
from tests.support.product import Corrwatch
from tests.support.servers import wait_until
from tests.support.simulated import QUICK_ENVIRONMENT, results, rows_of

BANKS = "JPM,BAC,C,WFC,GS,MS"
MARKETS = {
    "equity": ("equity/sp500_adj_close_2011q4_2023", "2022-07-01", "2023-12-31", {}),
    "london": ("equity/ftse100_adj_close_2000_2023", "2021-10-01", "2023-05-31", {"exchange": "XLON"}),
    "etfs": ("equity/cross_asset_etf_adj_close_2006_2026", "2019-01-01", "2020-06-30", {}),
    "fx": ("fx/fx_5min_2022_2024_9pairs", "2024-05-01", "2024-08-10", {}),
    "crypto": ("crypto/crypto_5min_2022_2023_14pairs", "2022-09-01", "2022-11-12", {"calendar": "24/7"}),
    "xrp": ("xrp/xrpl_payments_2013_2016", "2014-02-03", "2014-03-17", {"step_days": 7, "members": 3}),
}
"""Each market's file, the dates that the shorter form takes, and its settings."""
KIND = {"london": "equity", "etfs": "equity", "banks": "equity", "crypto": "fx"}
GAUGE = {"fx": "mahalanobis", "equity": "mean_correlation", "xrp": "rho_1_1"}


def market_settings(name, **more):
    own = MARKETS[name][3] | more
    if name in KIND:
        return {f"markets__{name}__{key}": value for key, value in (own | {"kind": KIND[name]}).items()}
    return {f"{name}__{key}": value for key, value in own.items()}


@pytest.mark.slow
@pytest.mark.parametrize("whole", [False, pytest.param(True, marks=pytest.mark.timeout(3600))])
def test_each_watch_gives_what_it_would_alone(whole, shared, kafka, topic, prometheus, tmp_path):
    settings, sent = {"watches__banks__market": "equity", "watches__banks__include": BANKS}, {}
    for name in MARKETS:
        settings |= market_settings(name, native_topic=topic())
    together = Corrwatch(tmp_path / "together", kafka__brokers=kafka.address, **settings)
    for name, (file, first, last, _) in MARKETS.items():
        rows = pd.read_parquet(shared / f"data/{file}.parquet")
        when = pd.to_datetime(rows["date" if "date" in rows else "time"], utc=True)
        rows = rows if whole else rows[when.between(first, last, inclusive="left")]
        rows.to_parquet(tmp_path / f"{name}.parquet", index=False)
        sent[name] = int(
            together("publish", name, tmp_path / f"{name}.parquet").stdout.split()[-5].replace(",", "")
        )

    with together.start("run") as service:
        server = prometheus(service.address)
        for name, rows in sent.items():
            service.wait_until_measured(name, rows, time.time() - 60, timeout=3000)
        exports = {watch: together.export(watch) for watch in (*MARKETS, "banks")}
        for watch, rows in exports.items():
            kind = KIND.get(watch, watch)
            query, latest = f'corrwatch_{kind}_{GAUGE[kind]}{{watch="{watch}"}}', float(rows[-1][GAUGE[kind]])
            wait_until(lambda: server.value(query) == latest, 30, watch)  # noqa: B023
        assert "banks" in service.get("/day/banks/latest")

    for watch, rows in exports.items():
        market, basket = ("equity", {"include": BANKS}) if watch == "banks" else (watch, {})
        alone = Corrwatch(tmp_path / watch, **market_settings(market, **basket))
        alone("backfill", market, tmp_path / f"{market}.parquet")
        assert alone.export(market) == rows

    coins = pd.DataFrame(exports["crypto"])
    assert coins["mean_correlation"].astype(float).median() > 0.5
    assert pd.to_datetime(coins["date"]).diff().dt.days.max() == 1


BROKEN_XRP = """
import os, time
from corrwatch.cli import main
from corrwatch.markets.xrp import weeks

def broken(self, day, follow=None):
    list(self._run({jobs}))

weeks.WeekStore.embed = broken
main()
"""


@pytest.mark.parametrize("dies", [False, True], ids=["is full", "dies"])
def test_a_market_whose_pool_is_full_or_dies_stops_no_other(dies, broker, topic, reference, tmp_path):
    topics = {market: topic() for market in ("xrp", "equity")}
    named = {f"{market}__native_topic": name for market, name in topics.items()}
    corrwatch = Corrwatch(
        tmp_path, kafka__brokers=broker.address, pool_processes=1, **named, **QUICK_ENVIRONMENT
    )

    def send(market):
        with Publisher({"bootstrap.servers": broker.address}, topics[market]) as publisher:
            publisher.send_table(rows_of(market), rows_per_message=50)

    send("xrp")
    program = BROKEN_XRP.format(jobs="os._exit, [1]" if dies else "time.sleep, [3600] * 4")
    with (
        patch("tests.support.product.COMMAND", (sys.executable, "-c", program)),
        corrwatch.start("run", *topics) as service,
    ):
        service.wait_for(lambda: service.value("waiting_periods", market="xrp"), "the embedding")
        if dies:
            service.wait_for(lambda: service.value("alert_active", alert="watch_blind", watch="xrp"), "blind")
            assert service.value("measure_failing", watch="xrp") == 1
            assert "died 4 times" in service.log
        send("equity")
        service.wait_until_measured("equity", len(rows_of("equity")), time.time() - 60)
        assert service.value("xrp_rho_1_1") is None
    assert results(corrwatch.data_dir, "equity") == results(reference("equity"), "equity")
