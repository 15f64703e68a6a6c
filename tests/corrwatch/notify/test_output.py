"""The output topic."""

import json
import socket
import threading
from contextlib import closing
from unittest.mock import patch

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from connectors.errors import InputError
from corrwatch.archive.database import ArchiveError
from corrwatch.notify.output import OutputSender
from corrwatch.records import Reading
from tests.support.servers import MockBroker

TOPIC = "results"


@pytest.fixture
def kafka_table(servers):
    (broker := servers(MockBroker())).create_topic(TOPIC)
    return {"brokers": broker.address, "output_topic": TOPIC}


def send(desk):
    OutputSender(desk.view, TOPIC).attempt(threading.Event())


def messages(table):
    config = {"bootstrap.servers": table["brokers"], "group.id": "test", "enable.partition.eof": True}
    found, open_partitions = [], 4
    with closing(Consumer(config | {"fetch.wait.max.ms": 10})) as consumer:
        consumer.assign([TopicPartition(TOPIC, number, OFFSET_BEGINNING) for number in range(4)])
        while open_partitions:
            if (message := consumer.poll(30)).error():
                open_partitions -= 1
            else:
                found.append(json.loads(message.value()))
                assert message.key().decode() == found[-1]["watch"]
    return found


def test_each_reading_is_sent_and_again_when_it_changes(desk, kafka_table):
    one = desk()
    one.store("book", 1, Reading({"x": 1.5}))
    assert one.archive.output.count() == 0
    one.restart(kafka=kafka_table)
    send(one)
    for reading in (Reading({"x": 1.5}, notes=("Same.",)), Reading({"x": 2}), Reading({"x": 1.5}), Reading()):
        one.store("book", 1, reading)
        one.restart(kafka=kafka_table)
        send(one)
    found = messages(kafka_table)
    assert [body.get("values") for body in found] == [{"x": 1.5}, {"x": 2}, {"x": 1.5}, None]
    assert [body["deleted"] for body in found] == [False, False, False, True]
    assert found[0].items() >= {"type": "reading", "market": "fx", "date": "1970-01-02"}.items()
    assert len({body["id"] for body in found}) == 4


def test_an_alert_is_sent_whenever_its_status_changes(desk, kafka_table):
    one, sentence = desk(kafka=kafka_table), 'A "quoted"\n<line>'
    for severity in (None, None, "critical", "critical"):
        one.notice(summary=sentence, day=1, severity=severity)
        send(one)
    one.store("fx", 1, Reading())
    send(one)
    found = messages(kafka_table)
    assert [body["status"] for body in found] == ["historical", "raised", "retracted"]
    assert {(body["summary"], body["time"]) for body in found} == {(sentence, "1970-01-02T01:30:00Z")}


def test_a_repeat_has_the_same_id(desk, kafka_table):
    one = desk(kafka=kafka_table)
    one.store("fx", 1, Reading({"x": 1}))
    with patch.object(one.archive.output, "note_sent", side_effect=ArchiveError), pytest.raises(ArchiveError):
        send(one)
    send(one)
    first, repeat = messages(kafka_table)
    assert first == repeat


def test_a_dead_broker_loses_nothing(desk, kafka_table, monkeypatch):
    monkeypatch.setattr("connectors.kafka.producer.ANSWER_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        one = desk(kafka=kafka_table | {"brokers": f"127.0.0.1:{deaf.getsockname()[1]}"})
        for day in range(600):
            one.store("fx", day, Reading({"x": day}))
        send(one)
    assert "kafka.output_topic" in one.archive.receivers.all()[0].trouble
    monkeypatch.undo()
    one.restart(kafka=kafka_table)
    send(one)
    assert [body["values"]["x"] for body in messages(kafka_table)] == list(range(600))
    assert one.archive.receivers.all()[0].trouble is None


def test_an_input_topic_is_refused(desk, kafka_table):
    with pytest.raises(InputError, match=r"fx reads fx\.quotes"):
        desk(kafka=kafka_table | {"output_topic": "fx.quotes"})
