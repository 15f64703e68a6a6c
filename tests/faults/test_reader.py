"""A reader meets compaction, transactions, batches that expand too far, and a fetcher that hangs."""

import threading
import time
from collections import Counter
from contextlib import closing, suppress

import psutil
import pytest
from confluent_kafka import Producer

from connectors.kafka.caution import OffsetSearch
from connectors.kafka.fetcher import BATCH_BYTES, MEMORY_BYTES
from connectors.kafka.offsets import OffsetQuery
from connectors.kafka.positions import Partition, Position
from connectors.kafka.reader import Share, TopicReader
from tests.conftest import NO_KAFKA
from tests.faults.scene import Scene
from tests.faults.test_broker import TRANSACTIONS
from tests.support.components import require
from tests.support.marks import quick_only
from tests.support.product import fetchers_of
from tests.support.servers import RealBroker, wait_until

MIB = 2**20
CODECS = ["zstd", "lz4", "gzip", "snappy"]
COMPACTED = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.001"}


class Reading:
    """All that a reader has given. With `known`, it had seen the topic's partitions while they were empty."""

    def __init__(self, broker, topic, known=True):
        config = {"bootstrap.servers": broker.address}
        self._query, self._asked_at = OffsetQuery(config, [topic]), 0
        extents = wait_until(lambda: self._query.ask().extents)
        saved = {partition: Position(extent.topic_id, 0) for partition, extent in extents.items() if known}
        self._reader, self.places = TopicReader(config, [topic], self._latest, saved, Share()), []
        self.keys, self.losses, self.troubles, self.close = [], [], [], self._reader.close

    def _latest(self):
        if time.monotonic() - self._asked_at > 1:
            self._answer, self._asked_at = self._query.ask(), time.monotonic()
        return self._answer

    def to_the_end(self):
        self._asked_at = 0
        wait_until(self._is_drained, 180, "the topic's end", interval=0)
        return self

    def _is_drained(self):
        if news := self._reader.poll(0.1):
            self.places += [one.place(index) for one in news[0] for index in range(len(one))]
            self.keys += [key for delivery in news[0] for key in delivery.keys]
            self.losses += news[1].losses
            self.troubles += [news[1].trouble] if news[1].trouble else []
        return news and news[1].unread == {}

    @property
    def lost(self):
        return sum(loss.messages for loss in self.losses)


def read(broker, topic, **options):
    with closing(Reading(broker, topic, **options)) as reading:
        return reading.to_the_end()


def producer(broker, **properties):
    named = {name.replace("_", "."): value for name, value in properties.items()}
    return Producer({"bootstrap.servers": broker.address, "log_level": 0, **named})


def send_batch(sender, topic, keys, value=b"{}", partition=0):
    sender.list_topics(topic, timeout=30)  # Or the first message would travel alone.
    errors = []
    for key in keys:
        sender.produce(topic, value, key, partition, on_delivery=lambda error, _: errors.append(error))
    sender.flush(120)
    assert errors == [None] * len(keys)


@pytest.fixture(scope="module")
def lenient(tmp_path_factory):
    """A broker that allows transactions and huge batches, and compacts without delay."""
    require(RealBroker.installed(), NO_KAFKA)
    properties = {"log.cleaner.backoff.ms": 200, "transaction.state.log.num.partitions": 1, **TRANSACTIONS}
    broker = RealBroker(tmp_path_factory.mktemp("kafka"), properties=properties)
    broker.environment["KAFKA_JAVA_OPTIONS"] = "-Xmx2g -XX:+UseSerialGC -XX:TieredStopAtLevel=1"
    with broker:
        yield broker


def test_what_compaction_took_unread_is_counted_and_check_warns(lenient, tmp_path):
    lenient.create_topic("quotes", 1, COMPACTED)
    sender = producer(lenient)
    for _ in range(3):
        send_batch(sender, "quotes", [f"{n % 7}" for n in range(1000)])
        time.sleep(0.2)
    send_batch(sender, "quotes", ["last"])
    wait_until(lambda: len(read(lenient, "quotes", known=False).keys) == 8, what="compaction")

    reading = read(lenient, "quotes")
    assert (len(reading.keys), reading.lost) == (8, 3001 - 8)
    assert reading.places == [f"quotes[0] offset {offset}" for offset in range(2993, 3001)]
    assert reading.losses[0].summary.startswith("Compaction took 2,993 of the offsets 0 to 2992 of quotes[0]")
    assert read(lenient, "quotes", known=False).losses == []
    report = Scene(tmp_path, lenient, {"fx": "quotes"}).corrwatch("check", check=False)
    assert "quotes is compacted" in report.stdout


@pytest.mark.parametrize("policy", ["delete", "compact"])
def test_markers_and_aborted_messages_are_no_loss(lenient, policy):
    lenient.create_topic(policy, 2, {"cleanup.policy": policy})
    sender = producer(lenient, transactional_id=policy)
    sender.init_transactions()

    def transact(rounds):
        for n in range(rounds):
            sender.begin_transaction()
            send_batch(sender, policy, ["aborted" if n % 3 else "committed"] * 25, partition=n % 2)
            sender.abort_transaction() if n % 3 else sender.commit_transaction()

    transact(6)
    with closing(Reading(lenient, policy)) as reading:
        reading.to_the_end()
        transact(6)
        wait_until(lambda: len(reading.to_the_end().keys) == 100, what="the last transaction")
    assert (set(reading.keys), reading.losses, reading.troubles) == ({b"committed"}, [], [])


def test_a_reader_that_gets_nowhere_says_so_and_recovers(lenient, monkeypatch):
    monkeypatch.setattr("connectors.kafka.reader.STALLED_AFTER", 3)
    name, sender = "stalling", producer(lenient)
    lenient.create_topic(name, 1)
    send_batch(sender, name, ["before"])
    with closing(Reading(lenient, name)) as reading:
        reading.to_the_end()
        [fetcher] = fetchers_of(psutil.Process())
        fetcher.suspend()
        send_batch(sender, name, ["frozen"])
        reading.to_the_end()
        assert reading.troubles[0] == f"{name}[0] has unread messages, but Kafka does not hand them over."
        fetchers_of(psutil.Process())[0].kill()
        send_batch(sender, name, ["killed"])
        reading.to_the_end()
    assert (reading.keys, reading.losses) == ([b"before", b"frozen", b"killed"], [])


def big_batches(broker, codec):
    sizes = {"message_max_bytes": 10**9, "batch_size": 10**9, "linger_ms": 60_000}
    return producer(broker, compression_type=codec, **sizes)


class PeakMemory(threading.Thread):
    """The most that any fetcher was seen to hold."""

    def __init__(self):
        super().__init__(daemon=True)
        self.bytes, self._done = 0, threading.Event()
        self.start()

    def run(self):
        while not self._done.wait(0.02):
            with suppress(psutil.Error):
                self.bytes = max(
                    [self.bytes, *(fetcher.memory_info().rss for fetcher in fetchers_of(psutil.Process()))]
                )

    def close(self):
        self._done.set()


@pytest.mark.parametrize("codec", quick_only(CODECS, "zstd", "lz4"))
def test_a_batch_that_expands_too_far_is_refused_and_nothing_else_is(lenient, codec):
    name, sender = codec, big_batches(lenient, codec)
    lenient.create_topic(name, 2, {"max.message.bytes": str(64 * MIB)})
    send_batch(sender, name, ["before"] * 5)
    send_batch(sender, name, ["at the limit"] * 32, bytes(BATCH_BYTES // 32 - 100))
    send_batch(sender, name, ["too far"] * 8, bytes(64 * MIB))
    send_batch(sender, name, ["after"] * 3)
    send_batch(sender, name, ["beside"] * 4, partition=1)
    with closing(PeakMemory()) as peak:
        reading = read(lenient, name)
    assert Counter(reading.keys) == {b"before": 5, b"at the limit": 32, b"after": 3, b"beside": 4}
    refusal = (
        f"The batch at offset 37 of {name}[0] is refused: it expands to more than 32 MiB, or is damaged."
    )
    assert reading.losses == [(8, f"{refusal} Offsets 37 to 44 were skipped.")]
    assert set(reading.troubles) == {refusal}
    offsets = {0: [*range(37), 45, 46, 47], 1: range(4)}
    assert set(reading.places) == {f"{name}[{n}] offset {offset}" for n in offsets for offset in offsets[n]}
    assert 0 < peak.bytes < MEMORY_BYTES + 64 * MIB


def test_batches_that_are_too_much_only_together_are_all_read(lenient):
    name, sender = "together", big_batches(lenient, "zstd")
    lenient.create_topic(name, 1)
    for _ in range(30):
        send_batch(sender, name, ["large"] * 2, bytes(12 * MIB))
    reading = read(lenient, name)
    assert (len(reading.keys), reading.losses) == (60, [])


@pytest.mark.parametrize("bad", [0, 1, 2, 7, 1000, 99_999, 100_000])
def test_a_trial_finds_the_end_of_a_batch_in_few_steps(bad):
    trial, steps = OffsetSearch(Partition("quotes", 0), 50, 50 + 100_000), 1
    while not trial.note(readable=trial.offset >= 50 + bad):
        steps += 1
    assert trial.end == 50 + bad
    assert steps <= 2 * bad.bit_length() + 2
