"""What every feed promises, each against a server that speaks its vendor's protocol."""

from importlib import import_module

import pyarrow as pa
import pytest

from corrwatch.archive import Archive
from tests.connectors.feeds.crypto_vendors import BinanceServer
from tests.connectors.feeds.equity_vendors import AlpacaServer, YahooServer
from tests.connectors.feeds.fx_vendors import DukascopyServer, OandaServer
from tests.connectors.feeds.vendor import at
from tests.connectors.feeds.xrpl_server import XrplServer
from tests.support.servers import wait_until

FRIDAY = at("2024-06-07T15:02:30")
HOUR, DAY = 3_600, 86_400
STREAMING = [XrplServer, OandaServer, YahooServer, AlpacaServer]
ALL = [*STREAMING, DukascopyServer, BinanceServer]


def ordeal(rig):
    vendor = rig.vendor
    vendor.faults += ["drop", "stall", "limit", "garbage", "empty"]
    with rig.running():
        rig.wait_for_everything()
        assert not vendor.faults
        vendor.faults += ["empty", "drop"]
        vendor.now += 7 * HOUR
        rig.wait_for_everything()

    # The stop outlasts the history of the FX and XRP feeds, and spans two splits and a dividend.
    vendor.now += 5 * DAY
    assert rig.lacking()
    with rig.running():
        rig.wait_for_everything()


@pytest.mark.parametrize(
    "kinds",
    [(XrplServer, DukascopyServer, YahooServer), (OandaServer, AlpacaServer)],
    ids=["keyless", "keyed"],
)
def test_the_archive_has_no_gap_after_faults_and_a_restart(rig, command, tmp_path, kinds):
    rigs = {kind.market: rig(kind(FRIDAY)) for kind in kinds}
    topics = {f"{market}__native_topic": each.topic for market, each in rigs.items()}
    data = tmp_path / "data"
    service = command("run", *rigs, data_dir=data, pool_processes=1, **topics)
    for each in rigs.values():
        ordeal(each)

    def lacking():
        assert service.process.poll() is None
        with Archive(data) as archive:
            return {market: each.lacking(archived(archive, market)) for market, each in rigs.items()}

    service.wait_for(service.samples, "the service")
    wait_until(lambda: not any(lacking().values()), interval=0.5)
    assert service.stop() == 0
    assert "rejected" not in service.log


def archived(archive, market):
    decoder = import_module(f"connectors.decoding.{market}")
    days = [
        archive.market(market).facts.read(day, decoder.reduce) for day in archive.market(market).facts.days()
    ]
    return pa.concat_tables([decoder.SCHEMA.empty_table(), *days])


@pytest.mark.parametrize("kind", STREAMING)
def test_a_stream_comes_back_after_a_drop_a_stall_and_a_rate_limit(rig, kind):
    vendor = kind(FRIDAY)
    vendor.stream_faults += ["drop", "stall", "limit"]
    rig = rig(vendor)
    with rig.running():
        rig.wait_for(lambda: vendor.streams >= 4)
        vendor.now += HOUR
        newest = vendor.now - (vendor.interval if kind is XrplServer else 0)
        rig.wait_for(lambda: max(rig.facts()["time"].to_pylist(), default=0) >= int(newest) * 10**9)
        rig.wait_for_everything()


@pytest.mark.parametrize("kind", ALL)
def test_a_restart_fetches_only_what_is_missing(rig, kind):
    rig = rig(kind(FRIDAY))
    whole = rig.fill()
    assert whole
    assert rig.fill() == 0
    assert rig.fill(reload=True) == whole

    rig.vendor.history_days += 3
    assert rig.lacking()
    older = rig.fill()
    rig.wait_for_everything()
    assert older + whole == rig.fill(reload=True)
