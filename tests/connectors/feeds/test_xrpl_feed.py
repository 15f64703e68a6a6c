import gzip
import json
import logging
import time
from urllib.parse import urlsplit

import pytest

from connectors.decoding import xrp
from connectors.feeds import xrpl_client
from connectors.feeds.feed import TemporaryFailure
from corrwatch.settings.feeds import XrplSettings
from tests.connectors.feeds.vendor import at
from tests.connectors.feeds.xrpl_server import XrplServer

FRIDAY = at("2024-06-07T15:02:30")


def decoded(messages):
    return xrp.decode(xrp.reader().read(messages, str), now=2 * 10**18, min_drops=0).facts


def published(vendor, feed):
    newest = vendor.newest()
    return [json.dumps(row).encode() for row in feed.fetch("XRP", range(newest, newest + 1)).rows]


def test_real_ledgers_give_the_same_facts_when_cut_down(rig, shared):
    rig = rig(XrplServer(FRIDAY))
    vendor, feed, folder = rig.vendor, rig.feed(timeout_seconds=30), shared / "data/xrp/samples/mainnet"
    texts = [path.read_bytes() for path in folder.glob("ledger_v1_*.json")]
    texts += gzip.decompress((folder / "ledgers_v1_2019_100.jsonl.gz").read_bytes()).splitlines()
    originals, messages, streamed = [], [], []
    for document in map(json.loads, texts):
        document = document.get("result", document)
        ledger = document.get("ledger", document)
        vendor.newest = lambda ledger=ledger: int(ledger["ledger_index"])
        vendor.close_time = lambda _, ledger=ledger: ledger["close_time"]
        vendor.transactions = lambda _, ledger=ledger: ledger["transactions"]
        originals.append(json.dumps(document).encode())
        messages += published(vendor, feed)
        streamed += vendor.streamed(vendor.newest())
    assert len(decoded(messages)) > 350
    assert decoded(messages).equals(decoded(originals))
    assert sum(map(len, messages)) < sum(map(len, originals)) / 20

    streamed.sort(key=lambda message: message["ledger_index"])
    vendor.newest = lambda: 1
    vendor.streamed = lambda _: streamed
    stream = rig.feed(timeout_seconds=30).listen()
    next(stream)
    vendor.newest = lambda: 2
    live = [json.dumps(row).encode() for _ in originals for row in next(stream).rows]
    assert decoded(live).equals(decoded(originals))


def test_a_huge_ledger_is_split_to_fit_kafka(rig):
    rig = rig(XrplServer(FRIDAY))
    rig.vendor.payments = lambda _: {f"1{number:063X}": 10**6 for number in range(5_000)}
    messages = published(rig.vendor, rig.feed())
    assert sum(map(len, messages)) > 10**6 > 2 * max(map(len, messages))
    assert len(decoded(messages)) == 5_001


def test_live_ledgers_come_in_sequence_while_history_is_stuck(rig):
    rig = rig(XrplServer(FRIDAY))
    rig.vendor.faults += ["busy"] * 10_000
    first = rig.vendor.newest() + 1
    with rig.running():
        rig.wait_for(lambda: rig.vendor.streams and rig.vendor.requests)
        rig.vendor.now += 10 * rig.vendor.interval
        rig.wait_for(lambda: first + 9 in rig.facts()["ledger"].to_pylist())
    indices = [json.loads(message)["ledger"]["ledger_index"] for message in rig.messages]
    assert indices[-10:] == list(range(first, first + 10))
    assert min(indices) >= first - 1


def test_history_starts_at_midnight_and_comes_newest_first(rig):
    rig = rig(XrplServer(FRIDAY))
    rig.fill()
    first = -(-int(at("2024-06-06T00:00")) // rig.vendor.interval)
    assert rig.vendor.requests == list(range(rig.vendor.newest(), first - 1, -1))


def test_a_server_with_little_history_is_named_as_the_cause(rig, caplog):
    rig = rig(XrplServer(FRIDAY))
    rig.vendor.oldest = rig.vendor.newest() - 5
    assert rig.fill() == 6
    assert f"no server gives a ledger before {rig.vendor.oldest}" in caplog.text
    assert min(rig.vendor.requests) == rig.vendor.oldest


def test_a_ledger_that_was_not_found_is_not_taken_for_empty(rig):
    rig = rig(XrplServer(FRIDAY))
    rig.vendor.holes = [rig.vendor.newest() - 3]
    rig.fill()
    rig.vendor.holes = []
    assert rig.fill() == 1
    rig.wait_for_everything()


@pytest.mark.parametrize("fault", ["busy", "limit"])
def test_an_overloaded_server_is_asked_more_slowly(rig, fault):
    rig = rig(XrplServer(FRIDAY))
    rig.vendor.faults.append(fault)
    feed, began = rig.feed(requests_per_second=4), time.monotonic()
    with pytest.raises(TemporaryFailure, match=r"tooBusy|threshold exceeded"):
        published(rig.vendor, feed)
    published(rig.vendor, feed)
    assert time.monotonic() - began >= 2 / 4


def test_the_next_server_takes_over(rig, servers):
    rig = rig(XrplServer(FRIDAY))
    broken = servers(XrplServer(FRIDAY))
    broken.converse = lambda socket: socket.send(
        '{"type": "response", "status": "error", "error": "noNetwork"}'
    )
    with rig.running(servers=[broken.socket_url, rig.vendor.socket_url]):
        rig.wait_for_everything()
        rig.wait_for(lambda: rig.vendor.streams)


@pytest.fixture
def public(monkeypatch):
    """The stand-in counts as a public server, with ten ledgers as its reach and a quota that is sped up."""
    monkeypatch.setattr(xrpl_client, "PUBLIC_HOSTS", ["127.0.0.1"])
    monkeypatch.setattr(xrpl_client, "PUBLIC_LEDGERS", 10)
    monkeypatch.setattr(xrpl_client, "PUBLIC_REQUESTS_PER_SECOND", 20)


def ledgers(rig):
    return set(rig.facts()["ledger"].to_pylist())


def test_the_default_servers_count_as_public():
    assert {urlsplit(url).hostname for url in XrplSettings().servers} <= set(xrpl_client.PUBLIC_HOSTS)


def test_a_public_server_is_asked_for_no_history_and_no_live_ledger(rig, public, caplog):
    caplog.set_level(logging.INFO)
    rig = rig(XrplServer(FRIDAY))
    first = rig.vendor.newest() + 1
    with rig.running(history_days=None, timeout_seconds=30):
        rig.wait_for(lambda: rig.vendor.streams and "bulk export" in caplog.text)
        rig.vendor.now += 50 * rig.vendor.interval
        rig.wait_for(lambda: ledgers(rig) == set(range(first, first + 50)))
    assert sorted(rig.vendor.commands) == ["ledger", "server_info", "subscribe"]


def test_a_public_server_fills_a_recent_gap_at_its_own_pace_and_no_old_one(rig, public, caplog):
    rig = rig(XrplServer(FRIDAY))
    rig.fill()
    rig.vendor.requests.clear()
    rig.vendor.now += 1000 * rig.vendor.interval
    began, newest = time.monotonic(), rig.vendor.newest()
    caplog.clear()
    assert rig.fill(history_days=None) == 10
    assert time.monotonic() - began >= 10 / 20
    assert rig.vendor.requests == list(range(newest, newest - 10, -1))
    [warning] = caplog.messages
    assert "bulk export" in warning


@pytest.mark.parametrize(
    ("spoil", "fetched"),
    [(lambda sent: sent[::-1], False), (lambda sent: sent * 2, False), (lambda sent: sent[:-1], True)],
    ids=["reversed", "repeated", "short"],
)
def test_only_a_ledger_that_the_stream_left_short_is_fetched(rig, spoil, fetched):
    rig = rig(XrplServer(FRIDAY))
    vendor, whole = rig.vendor, rig.vendor.streamed
    spoilt = next(index for index in range(vendor.newest() + 1, vendor.newest() + 4) if index % 3 == 2)
    vendor.streamed = lambda index: spoil(whole(index)) if index == spoilt else whole(index)
    with rig.running(timeout_seconds=30):
        rig.wait_for_everything()
        rig.wait_for(lambda: vendor.streams)
        vendor.requests.clear()
        vendor.now += 5 * vendor.interval
        rig.wait_for_everything()
    assert vendor.requests == [spoilt] * fetched


def test_a_server_that_asks_for_a_pause_gets_it_and_delays_nothing(rig, servers):
    rig = rig(XrplServer(FRIDAY))
    spent = servers(XrplServer(FRIDAY))
    spent.ban = 1_939_604
    rig.vendor.faults += ["drop", "busy"]
    rig.vendor.stream_faults += ["drop", "limit"]
    with rig.running(servers=[spent.socket_url, rig.vendor.socket_url]):
        rig.wait_for_everything()
        rig.wait_for(lambda: rig.vendor.streams >= 3)
    assert 1 <= len(spent.commands) <= 2  # The stream and history may each ask before either knows.


def test_the_wait_is_that_of_the_server_which_is_free_first(rig, servers):
    rig, other = rig(XrplServer(FRIDAY)), servers(XrplServer(FRIDAY))
    rig.vendor.ban, other.ban = 60_000, 900_000
    with pytest.raises(TemporaryFailure, match="quota") as raised:
        rig.feed(servers=[rig.vendor.socket_url, other.socket_url]).wanted()
    assert 50 < raised.value.wait <= 60


def test_what_one_server_lacks_comes_from_the_next(rig, servers):
    rig, young = rig(XrplServer(FRIDAY)), servers(XrplServer(FRIDAY))
    young.oldest, young.holes = young.newest() - 5, [young.newest() - 2]
    rig.fill(servers=[young.socket_url, rig.vendor.socket_url], timeout_seconds=30)
    rig.wait_for_everything()
    assert min(young.requests) == young.oldest
    assert [index for index in rig.vendor.requests if index >= young.oldest] == young.holes
