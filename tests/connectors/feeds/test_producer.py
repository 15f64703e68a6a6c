import json
import signal
import threading
from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from connectors.errors import InputError
from connectors.kafka.producer import DeliveryError, Publisher
from tests.support.servers import MockBroker, free_port


@pytest.fixture
def sent(broker, topic):
    """`sent(count, table, ...)` publishes a table and reads back that many messages."""

    def send(count, *arguments):
        config, name = {"bootstrap.servers": broker.address}, topic()
        with Publisher(config, name) as publisher:
            publisher.send_table(*arguments)
        consumer = Consumer(config | {"group.id": "test"})
        consumer.assign([TopicPartition(name, partition, OFFSET_BEGINNING) for partition in range(4)])
        messages = consumer.consume(count, 30)
        consumer.close()
        return messages

    return send


def test_rows_keep_every_digit_and_leave_out_what_is_missing(sent):
    table = pa.table(
        {
            "time": pa.array([1483228800123456789, None], pa.timestamp("ns", "Asia/Tokyo")),
            "a name": ['say "€"\n', None],
            "price": [0.1 + 0.2, np.nan],
            "drops": [2**62 + 1, 0],
            "date": [None, date(2024, 6, 7)],
        }
    )
    first, second = sorted((json.loads(message.value()) for message in sent(2, table)), key=len, reverse=True)
    time = "2017-01-01T00:00:00.123456789Z"
    assert first == {"time": time, "a name": 'say "€"\n', "price": 0.1 + 0.2, "drops": 2**62 + 1}
    assert second == {"drops": 0, "date": "2024-06-07"}


def test_a_message_has_one_key_and_a_key_keeps_its_order(sent):
    table = pa.table({"pair": ["a", "b", "a", "a", "b", "a", "a"], "n": range(7)})
    by_key = {}
    for message in sent(4, table, "pair", 2):
        by_key.setdefault(message.key(), []).append([json.loads(row)["n"] for row in message.value().split()])
    assert by_key == {b"a": [[0, 2], [3, 5], [6]], b"b": [[1, 4]]}


def test_a_missing_topic_is_created(broker, topic):
    name = f"{topic()}.new"
    with Publisher({"bootstrap.servers": broker.address}, name) as publisher:
        publisher.send(b"{}")
    assert broker.partitions(name) == 4


def test_a_lost_broker_is_an_error():
    with MockBroker() as mock:
        mock.create_topic("lost")
        publisher = Publisher({"bootstrap.servers": mock.address, "message.timeout.ms": "300"}, "lost")
        publisher.open()
    publisher.send(b"{}")
    with pytest.raises(DeliveryError, match="lost: Kafka did not take every message"):
        publisher.flush()


def test_ctrl_c_interrupts_the_wait_for_a_lost_broker():
    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    config = {"bootstrap.servers": f"127.0.0.1:{free_port()}", "reconnect.backoff.max.ms": "100"}
    for _ in range(4):
        publisher = Publisher(config, "lost")
        publisher.send(b"{}")
        threading.Timer(0.05, signal.raise_signal, [signal.SIGUSR1]).start()
        with pytest.raises(KeyboardInterrupt):
            publisher.flush(30)
        publisher.close()
    signal.signal(signal.SIGUSR1, previous)


def test_bad_settings_and_oversized_messages_get_one_line(broker, topic):
    with pytest.raises(InputError, match=r'No such configuration property: "no\.such"'):
        Publisher({"no.such": "1"}, "topic")
    with (
        Publisher({"bootstrap.servers": broker.address}, topic()) as publisher,
        pytest.raises(InputError, match="cannot send 2,000,000 bytes"),
    ):
        publisher.send(bytes(2_000_000))


@pytest.mark.slow
def test_a_broker_that_is_not_up_is_waited_for(own_kafka, caplog):
    broker = own_kafka()
    broker.stop()
    threading.Timer(3, broker.start).start()
    with Publisher({"bootstrap.servers": broker.address}, "late") as publisher:
        publisher.send(b"{}")
    assert caplog.messages[0].startswith(f"Waiting for Kafka at {broker.address}")


@pytest.mark.slow
def test_a_wrong_password_is_refused_at_once(own_kafka):
    broker = own_kafka(sasl=("user", "right"))
    login = {"sasl.mechanism": "PLAIN", "sasl.username": "user", "sasl.password": "mistyped"}
    config = {"bootstrap.servers": broker.sasl_address, "security.protocol": "SASL_PLAINTEXT", **login}
    with pytest.raises(InputError, match="refused this client") as raised:
        Publisher(config, "topic").open()
    assert "mistyped" not in str(raised.value)
