"""Kafka is away, refuses us, or changes under the service."""

import os
import time
from contextlib import ExitStack, closing

import psutil
import pytest
from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition
from msgspec import json

from connectors.errors import InputError
from connectors.kafka.client import Complaints
from connectors.kafka.offsets import OffsetQuery
from connectors.kafka.positions import Progress
from connectors.kafka.producer import Publisher
from connectors.kafka.reader import Share, TopicReader
from corrwatch.archive import Archive
from flows.ingest.watermark import RECOVERY, Watermark
from tests.faults.scene import Scene, last_words, parts_of
from tests.support.servers import free_port, wait_until
from tests.support.simulated import days_of

USER, PASSWORD = "analyst", "correct-horse-battery"
TRANSACTIONS = {"transaction.state.log.replication.factor": 1, "transaction.state.log.min.isr": 1}


def sasl(broker, password):
    properties = {"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": "PLAIN", "sasl_username": USER}
    named = {f"kafka__properties__{name}": value for name, value in properties.items()}
    return {**named, "kafka__properties__sasl_password": password, "kafka__brokers": broker.sasl_address}


@pytest.mark.slow
def test_an_outage_with_sasl_closes_no_period_and_is_no_refusal(own_kafka, reference, tmp_path):
    broker = own_kafka(sasl=(USER, PASSWORD))
    broker.create_topic("quotes")
    scene = Scene(tmp_path / "right", broker, {"fx": "quotes"}, **sasl(broker, PASSWORD))
    before, after = parts_of("fx", 2)
    with scene.run() as service:
        scene.send("fx", before)
        stranger = Scene(tmp_path / "wrong", broker, {"fx": "quotes"}, **sasl(broker, "wrong-staple"))
        with stranger.run() as refused:
            assert "refused this client" in last_words(refused)
        assert "staple" not in refused.log
        scene.settle(service)

        broker.stop()
        stopped_at = time.time()
        service.wait_for(lambda: service.value("broker_up") == 0, "the outage to show")
        assert service.value("lag_messages") is None
        assert service.value("watermark_timestamp_seconds") < stopped_at
        assert service.get("/healthz") == "ok\n"

        broker.start()
        scene.send("fx", after)
        scene.read_all(service)
        service.wait_for(
            lambda: service.value("broker_up") and not service.value("waiting_periods"), "readings"
        )
        assert service.value("lost_messages_total") == 0
        assert PASSWORD not in service.get("/metrics") + service.get("/") + service.log

        broker.stop()  # It must stop cleanly in an outage too.
    scene.assert_undisturbed(reference)


def test_after_an_outage_producers_get_time_to_send_what_they_held():
    watermark, back = Watermark(readers=1, delay=0), 10**12
    watermark.observe(0, Progress(unread=None), {})
    for now, expected in ((back, 0), (back + RECOVERY - 1, 0), (back + RECOVERY, back + RECOVERY)):
        watermark.observe(0, Progress(unread={}, drained_at=now), {})
        assert watermark.value(now) == expected


@pytest.mark.slow
def test_a_frozen_broker_is_an_outage_too(own_kafka, reference, tmp_path):
    broker = own_kafka(sasl=(USER, PASSWORD))
    [java] = [
        process
        for process in psutil.process_iter(["cmdline"])
        if str(broker.folder / "kafka.properties") in process.info["cmdline"]
    ]
    scene = Scene(tmp_path, broker, {"fx": "quotes"}, **sasl(broker, PASSWORD))
    before, after = parts_of("fx", 2)
    scene.send("fx", before)
    with ExitStack() as thaw, scene.run() as service:
        thaw.callback(java.resume)
        scene.settle(service)
        java.suspend()
        frozen_at = time.time()
        time.sleep(45)  # Past the client's timeouts for a request and for a handshake.
        assert service.value("broker_up") == 0
        assert service.value("watermark_timestamp_seconds") < frozen_at
        java.resume()
        scene.send("fx", after)
        scene.settle(service)
        service.wait_for(lambda: service.value("watermark_timestamp_seconds") > frozen_at, "the watermark")
        java.suspend()
        time.sleep(2)
        asked_at = time.monotonic()
        assert service.stop() == 0
        print(f"Stopped in {time.monotonic() - asked_at:.1f} s")
    scene.assert_undisturbed(reference)


def test_retention_overtakes_a_running_reader(kafka, topic):
    name, config = topic(1), {"bootstrap.servers": kafka.address}
    with Publisher(config, name) as publisher:
        for _ in range(30):
            publisher.send(os.urandom(2000))
            publisher.flush()
    query, admin, offsets, losses = OffsetQuery(config, [name]), kafka.admin(), [], []
    slow = {"queued.min.messages": 1, "max.partition.fetch.bytes": 1}
    with closing(TopicReader(config | slow, [name], query.ask, {}, Share())) as reader:

        def read_one_round():
            deliveries, progress = reader.poll(0)
            offsets.extend(offset for delivery in deliveries for offset in delivery.offsets)
            losses.extend(progress.losses)
            return offsets[-1:]

        wait_until(read_one_round, what="a first message")
        [deleted] = admin.delete_records([TopicPartition(name, 0, 25)]).values()
        deleted.result()
        wait_until(lambda: read_one_round() == [29], what="the last message")
    [loss] = losses
    assert offsets == [*range(25 - loss.messages), *range(25, 30)]


def test_without_a_broker_it_serves_waits_and_can_be_stopped(scene, loaded):
    scene = scene("fx", kafka__brokers=f"127.0.0.1:{free_port()}")
    loaded("fx")
    with scene.run() as service:
        service.wait_for(lambda: "Waiting for Kafka" in service.log, "a word about the broker")
        assert service.value("broker_up") == 0
        assert service.value("fx_mahalanobis") > 0
        assert service.value("measured_periods_total") == 0


@pytest.mark.slow
def test_a_broker_that_is_absent_at_the_start_and_then_restarts_often(own_kafka, reference, tmp_path):
    broker = own_kafka(sasl=(USER, PASSWORD))
    broker.stop()
    scene = Scene(tmp_path, broker, {"fx": "quotes"}, **sasl(broker, PASSWORD))
    with scene.run() as service:
        service.wait_for(lambda: "Waiting for Kafka" in service.log, "a word about the broker")
        for part in parts_of("fx", 5):
            broker.restart()
            scene.send("fx", part)
        scene.settle(service)
        assert service.value("lost_messages_total") == 0
    scene.assert_undisturbed(reference)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("SASL authentication error: Authentication failed: Invalid username or password", InputError),
        ("SASL PLAIN mechanism handshake failed: Broker: Unsupported SASL mechanism", InputError),
        ("SASL PLAIN mechanism handshake failed: Local: Broker transport failure", ConnectionError),
        ("SASL PLAIN mechanism handshake failed: Local: Timed out", ConnectionError),
    ],
)
def test_only_the_broker_s_own_word_is_a_refusal(text, verdict):
    complaints = Complaints({})
    complaints.note(KafkaError(KafkaError._AUTHENTICATION, text))
    complaints.note(KafkaError(KafkaError._TRANSPORT))
    assert isinstance(complaints.explain(KafkaException(KafkaError(KafkaError._TIMED_OUT))), verdict)


def test_partitions_are_added_and_the_topic_is_recreated(scene, kafka, reference):
    scene = scene("fx")
    name, parts = scene.topics["fx"], parts_of("fx", 3)
    with scene.run() as service:
        scene.send("fx", parts[0])
        scene.read_all(service)
        kafka.add_partitions(name, 7)
        scene.send("fx", parts[1])
        scene.read_all(service)
        assert service.value("alert_active", alert="messages_lost") == 0

        kafka.delete_topic(name)
        kafka.create_topic(name, 7)
        scene.send("fx", parts[2][:100])
        scene.read_all(service)
        scene.send("fx", parts[2][100:])
        scene.settle(service)
        service.wait_for(lambda: service.value("alert_active", alert="messages_lost"), "the alert")
        assert "was recreated" in service.log
    scene.assert_undisturbed(reference)


def test_retention_passes_the_offset_and_a_longer_topic_takes_the_old_one_s_name(scene, kafka, topic):
    scene = scene("fx", "xrp")
    scene.topics["fx"] = scene.corrwatch.settings["fx__native_topic"] = quotes = topic(1)
    bars, payments = days_of("fx")[1], days_of("xrp")
    scene.send("fx", bars[:100])
    scene.send("xrp", payments[0])
    with scene.run() as service:
        scene.read_all(service)

    scene.send("fx", bars[100:500])
    admin = kafka.admin()
    [deleted] = admin.delete_records([TopicPartition(quotes, 0, 5)]).values()
    deleted.result()
    scene.sent["fx"] -= 3 * 50
    kafka.delete_topic(scene.topics["xrp"])
    kafka.create_topic(scene.topics["xrp"])
    for day in payments[1:6]:
        scene.send("xrp", day)
    with scene.run() as service:
        scene.read_all(service)
        service.wait_for(lambda: service.value("alert_active", alert="messages_lost") == 2, "the alerts")
        assert service.value("lost_messages_total", market="fx") == 3
        assert service.value("rows_total") == scene.sent.total()
    assert f"Kafka deleted offsets 2 to 4 of {quotes}[0]" in service.log


@pytest.mark.slow
def test_only_committed_transactions_count_and_their_markers_are_no_lag(own_kafka, tmp_path):
    broker = own_kafka(properties=TRANSACTIONS | {"transaction.state.log.num.partitions": 1})
    broker.create_topic("quotes", 1)
    producer = Producer({"bootstrap.servers": broker.address, "transactional.id": "feed", "log_level": 0})
    producer.init_transactions()
    scene = Scene(tmp_path, broker, {"fx": "quotes"})
    with scene.run() as service:
        for pair, end in (("EUR/USD", producer.commit_transaction), ("GBP/USD", producer.abort_transaction)):
            producer.begin_transaction()
            producer.produce("quotes", json.encode({"time": "2024-01-03T12:00Z", "pair": pair, "price": 1.1}))
            producer.flush()
            end()
        ended_at = time.time() + 1
        service.wait_for(
            lambda: (service.value("watermark_timestamp_seconds") or 0) > ended_at, "the end", 60
        )
        assert (service.value("lag_messages"), service.value("rows_total")) == (0, 1)
    assert [row["pair"] for row in scene.corrwatch.export("fx", "--facts")] == ["EUR/USD"]


def test_latest_skips_history_once_and_never_again(scene):
    scene, days = scene("fx", fx__start="latest"), days_of("fx")
    scene.send("fx", days[0])
    with scene.run("--workers", 2) as service:
        service.wait_for(lambda: service.value("lag_messages") == 0, "the broker")
    scene.sent.clear()
    scene.send("fx", days[1])
    with scene.run() as service:
        scene.settle(service)
    with Archive(scene.data_dir) as archive:
        assert archive.market("fx").intake.tally().total() == len(days[1])
        assert len(archive.market("fx").facts.days()) == 1
