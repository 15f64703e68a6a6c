"""`corrwatch feed` as a process."""

import json
import signal
import time

import pytest

from tests.connectors.feeds.crypto_vendors import BinanceServer
from tests.connectors.feeds.fx_vendors import OandaServer
from tests.connectors.feeds.xrpl_server import XrplServer
from tests.support.product import Corrwatch
from tests.support.servers import MockBroker, free_port, wait_until


def test_a_killed_feed_resumes_from_its_checkpoint(rig, command):
    rig = rig(XrplServer())
    vendor = rig.vendor
    vendor.history_days = 4

    def start(pace):
        return command(
            *("feed", "xrpl"),
            xrp__native_topic=rig.topic,
            feeds__xrpl__servers=vendor.socket_url,
            feeds__xrpl__history_days=vendor.history_days,
            feeds__xrpl__requests_per_second=pace,
        )

    feed = start(pace=20)
    wait_until(lambda: len(vendor.requests) > 60)
    feed.stop(signal.SIGKILL)
    assert rig.lacking()
    before, vendor.requests = vendor.requests, []

    feed = start(pace=500)
    rig.wait_for_everything()
    # Only the ledgers since the last checkpoint, a second before the kill, come twice.
    assert len(set(before) & set(vendor.requests)) < len(before) - 10
    assert feed.stop() == 0
    assert feed.log.endswith("INFO Stopped\n")


def test_a_wrong_key_ends_with_one_line_and_is_never_printed(rig, command):
    rig = rig(OandaServer())
    table = rig.vendor.settings() | {"token": "mistyped-key"}
    variables = {f"feeds__oanda__{name}": value for name, value in table.items()}
    feed = command("feed", "oanda", fx__native_topic=rig.topic, **variables)
    assert feed.process.wait(60) == 1
    assert feed.log.splitlines()[-1].startswith("corrwatch: OANDA refuses the token; check feeds.oanda.token")
    assert "mistyped-key" not in feed.log and "Traceback" not in feed.log


def test_ctrl_c_ends_the_wait_for_kafka(command):
    nowhere = f"127.0.0.1:{free_port()}"
    feed = command(
        *("feed", "dukascopy"),
        kafka__brokers=nowhere,
        feeds__dukascopy__url=f"http://{nowhere}",
        fx__feed_delay_seconds=1,
    )
    wait_until(lambda: f"Waiting for Kafka at {nowhere}" in feed.log)
    assert feed.stop(signal.SIGINT) == 0
    assert "Run the service with CORRWATCH_FX__FEED_DELAY_SECONDS=300" in feed.log


@pytest.mark.slow
def test_sigterm_ends_a_feed_whose_broker_is_gone(servers, command):
    vendor = servers(XrplServer())
    with MockBroker() as broker:
        feed = command("feed", "xrpl", kafka__brokers=broker.address, feeds__xrpl__servers=vendor.socket_url)
        wait_until(lambda: vendor.requests)
    wait_until(lambda: "Waiting for Kafka to take" in feed.log)
    assert feed.stop() == 0
    assert "the next start fetches them again" in feed.log


def test_a_topic_that_is_read_through_a_mapping_is_refused(rig, command):
    rig = rig(XrplServer())
    feed = command(
        "feed",
        "xrpl",
        feeds__xrpl__servers=rig.vendor.socket_url,
        xrp__native_topic=rig.topic,
        xrp__rows="data",
    )
    assert feed.process.wait(30) == 1
    assert "is read through your mapping" in feed.log


def test_fed_crypto_gives_the_readings_of_its_bars_as_a_file(servers, broker, topic, tmp_path):
    vendor = servers(BinanceServer())
    vendor.pairs, vendor.history_days = ("BTC/USDT", "ETH/USDT", "DOGE/USDT", "1INCH/USDT", "SOL/USD"), 9
    market = {"kind": "fx", "calendar": "24/7", "native_topic": topic(), "feed_delay_seconds": 60}
    settings = {
        "kafka__brokers": broker.address,
        "feeds__crypto": json.dumps(vendor.settings() | {"history_days": 9, "requests_per_second": 100}),
        **{f"markets__crypto__{name}": value for name, value in market.items()},
    }
    feeder, live, loaded = (Corrwatch(tmp_path / name, **settings) for name in ("feeder", "live", "loaded"))
    midnight = time.time() // 86_400 * 86_400
    bars = {key: close for key, close in vendor.expected(vendor.clock()).items() if key[1] < midnight}
    with feeder.start("feed", "crypto") as feed, live.start("run", "crypto") as service:
        service.wait_until_measured("crypto", len(vendor.expected(vendor.clock())), midnight)
    assert "WARNING" not in feed.log

    lines = [f"{bar},{pair},{close}" for (pair, bar), close in bars.items()]
    (loaded.folder / "bars.csv").write_text("\n".join(["time,pair,close", *lines]))
    loaded("backfill", "crypto", "bars.csv")
    readings = loaded.export("crypto")
    assert len(readings) == 9
    assert live.export("crypto")[:9] == readings
