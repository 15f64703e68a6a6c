"""Ingest over two processes."""

import signal

import psutil
import pytest

from tests.faults.scene import Scene, kill, last_words, parts_of
from tests.support.product import COMMAND
from tests.support.servers import free_port


class Pair:
    def __init__(self, first, peer, hosts=("127.0.0.1", "127.0.0.1")):
        self.first, self.peer = first, peer
        self.addresses = [f"{host}:{free_port()}" for host in hosts]

    def run(self, process, *options):
        scene = self.peer if process else self.first
        return scene.run("--cluster", ",".join(self.addresses), "--process", process, *options)


@pytest.fixture
def pair(kafka, topic, tmp_path):
    def make(*markets, **peer_settings):
        topics = {market: topic() for market in markets}
        return Pair(
            Scene(tmp_path / "first", kafka, topics),
            Scene(tmp_path / "peer", kafka, dict(topics), **peer_settings),
        )

    return make


def test_either_process_is_killed_and_the_other_says_so(pair, reference):
    pair = pair("fx")
    parts = parts_of("fx", 2)
    for victim, part in zip((0, 1), parts, strict=True):
        with pair.run(0) as first, pair.run(1) as peer:
            pair.first.send("fx", part)
            pair.first.settle(first) if victim else first.wait_for(lambda: first.value("rows_total"), "rows")
            kill((first, peer)[victim])
            assert "The cluster has ended" in last_words((peer, first)[victim])
    pair.first.assert_undisturbed(reference)


@pytest.mark.slow
def test_two_hosts_without_a_shared_disk_from_one_to_two_and_back(network, own_kafka, reference, tmp_path):
    hosts, bridge = network
    broker, topics = own_kafka(bind=bridge), {name: name for name in ("xrp", "fx", "equity")}
    scene = Scene(tmp_path / "first", broker, topics, listen=f"{next(iter(hosts.values()))}:9464")
    pair = Pair(scene, Scene(tmp_path / "peer", broker, topics), hosts.values())
    hiding = 'mount -t tmpfs tmpfs "$0" && exec "$@"'
    for one, other, name in zip((scene, pair.peer), (pair.peer, scene), hosts, strict=True):
        one.command = ("ip", "netns", "exec", name, "sh", "-c", hiding, other.corrwatch.folder, *COMMAND)
    rounds = zip(*(parts_of(market, 5) for market in topics), strict=True)

    def send_more():
        for market, part in zip(topics, next(rounds), strict=True):
            scene.send(market, part)

    send_more()
    with scene.run() as alone:
        scene.read_all(alone)
    for victim in (0, 1):
        with pair.run(0, "--workers", 2) as first, pair.run(1, "--workers", 2) as peer:
            first.wait_for(lambda: first.value("broker_up") == 3, "the cluster")
            send_more()
            kill((first, peer)[victim])
            assert "The cluster has ended" in last_words((peer, first)[victim])
    with pair.run(0) as first, pair.run(1) as peer:
        send_more()
        scene.settle(first)
        assert (first.value("lag_messages"), first.value("rows_total")) == (0, scene.sent.total())
        assert peer.stop() == 0
        assert "The cluster has ended" in last_words(first)
    send_more()
    with scene.run() as alone:
        scene.settle(alone)
    scene.assert_undisturbed(reference)
    assert not pair.peer.data_dir.exists()


@pytest.mark.parametrize(
    ("settings", "options", "difference"),
    [
        ({"fx__include": "EUR/USD"}, [], "fx settings"),
        pytest.param({}, ["xrp"], "markets", marks=pytest.mark.slow),
        pytest.param({}, ["--workers", 2], "--workers", marks=pytest.mark.slow),
    ],
)
def test_processes_that_differ_both_say_how(pair, settings, options, difference):
    pair = pair("fx", **settings)
    with pair.run(0) as first, pair.run(1, *options) as peer:
        assert f"Process 1 differs from this one in its {difference}" in last_words(first)
        assert f"Process 0 differs from this one in its {difference}" in last_words(peer)


def test_an_exception_in_a_peer_is_logged(pair):
    pair = pair("fx")
    sabotage = "import corrwatch.cli, connectors.decoding.fx as fx; fx.decode = lambda *_, **__: 1 / 0"
    pair.peer.command = (COMMAND[0], "-c", f"{sabotage}; corrwatch.cli.main()")
    pair.first.send("fx", parts_of("fx", 4)[0])
    with pair.run(0) as first, pair.run(1) as peer:
        assert "The cluster has ended" in last_words(first)
        assert peer.process.wait(30) == 1
    assert "ZeroDivisionError" in peer.log


@pytest.mark.slow
@pytest.mark.parametrize("process", [0, 1])
def test_a_process_that_waits_for_the_others_can_be_stopped(pair, process):
    with pair("fx").run(process) as service:
        service.wait_for(lambda: "waits for the others" in service.log, "the wait")
        assert service.stop(signal.SIGINT) == 0


@pytest.mark.slow
def test_a_frozen_peer_ends_the_cluster(pair):
    pair = pair("fx")
    with pair.run(0) as first, pair.run(1) as peer:
        first.wait_for(lambda: first.value("broker_up"), "the cluster")
        psutil.Process(peer.process.pid).suspend()
        try:
            assert "The cluster has stalled" in last_words(first)
        finally:
            kill(peer)
