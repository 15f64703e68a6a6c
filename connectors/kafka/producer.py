"""Writing to Kafka so that nothing is lost in silence."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import wait
from itertools import count
from typing import Any, Self

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from confluent_kafka import KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from connectors.decoding.times import iso_texts
from connectors.errors import InputError
from connectors.kafka.client import Complaints, connect

log = logging.getLogger(__name__)

PARTITIONS = 4
ANSWER_SECONDS = 2.0
METADATA_SECONDS = 20.0
FLUSH_SECONDS = 0.2
DEFAULTS = {
    "enable.idempotence": "true",
    "compression.type": "zstd",
    "linger.ms": "20",
    "queue.buffering.max.kbytes": "131072",
}

Keyed = tuple[bytes, str | None]
"""A message's value and key."""


class DeliveryError(InputError):
    """Kafka did not take some messages. Sending them again is safe, since facts are idempotent."""


class Publisher:
    """An idempotent, compressing producer for one topic.

    Entering waits for a broker and creates the topic if it is missing. `send` only queues: a message is
    safe once `flush` has returned, or the `with` block has ended without an exception.
    """

    def __init__(self, config: Mapping[str, str], topic: str) -> None:
        self.topic = topic
        self._config = dict(config)
        self._complaints = Complaints(config)
        self._failures: dict[KafkaError, Message] = {}
        # A built-in callback, for the reason given in `Complaints`.
        reports = {
            "on_delivery": self._failures.__setitem__,
            "delivery.report.only.error": True,
        }
        self._producer = connect(Producer, {**DEFAULTS, **config, **reports}, self._complaints)

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self.flush()
        finally:
            self.close()

    def open(
        self, partitions: int = PARTITIONS, options: Mapping[str, str] | None = None, *, patient: bool = True
    ) -> None:
        """Wait for a broker, and create the topic with these topic-level options unless it exists.

        Unless it is `patient`, a broker that is away raises `ConnectionError`.
        """
        self._wait_for_broker(patient)
        try:
            if self.topic not in self._producer.list_topics(timeout=METADATA_SECONDS).topics:
                self._create_topic(NewTopic(self.topic, partitions, config=dict(options or {})))
        except KafkaException as error:
            raise InputError(f"{self.topic}: {error.args[0].str()}") from None

    def close(self) -> None:
        """Drop whatever is still queued."""
        self._producer.purge()
        self._producer.poll(0)

    def send(self, value: bytes, key: str | None = None) -> None:
        """Queue one message, waiting while the queue is full. Messages of one key stay in order."""
        while True:
            try:
                return self._producer.produce(self.topic, value, key)
            except BufferError:
                self._producer.poll(0.05)
                self._raise_failure()
            except KafkaException as error:
                cause = error.args[0].str()
                raise InputError(f"{self.topic}: cannot send {len(value):,} bytes: {cause}") from None

    def send_table(self, table: pa.Table, key_column: str | None = None, rows_per_message: int = 1) -> None:
        """Queue a table as JSON rows, on lines where a message holds several. A message has one key."""
        keys = table[key_column].cast(pa.string()).to_pylist() if key_column else [None] * len(table)
        messages = zip(map(msgspec.json.Encoder().encode, _rows(table)), keys, strict=True)
        for value, key in messages if rows_per_message == 1 else _joined(messages, rows_per_message):
            self.send(value, key)

    def flush(self, timeout: float | None = None) -> None:
        """Wait until the broker has every message sent so far; raise `DeliveryError` if it lacks any.

        Without a `timeout`, the property `message.timeout.ms` bounds the wait.
        """
        # Short waits let signal handlers run.
        for waits in count(1):
            if not (queued := self._producer.flush(FLUSH_SECONDS)):
                break
            if timeout is not None and waits * FLUSH_SECONDS >= timeout:
                raise DeliveryError(f"{self.topic}: Kafka did not take {queued:,} messages in {timeout:g} s")
            if waits % 75 == 0:
                log.warning("Waiting for Kafka to take %d messages for %s", queued, self.topic)
        self._raise_failure()

    def _create_topic(self, request: NewTopic) -> None:
        admin = connect(AdminClient, self._config)
        wait(admin.create_topics([request], request_timeout=ANSWER_SECONDS).values())
        # Only the outcome counts: a broker that refuses the request may still create topics on first use.
        for _ in range(20):
            error = self._producer.list_topics(self.topic, METADATA_SECONDS).topics[self.topic].error
            if error is None:
                return
            self._producer.poll(0.25)
        raise InputError(
            f"Kafka has no topic {self.topic} ({error.str()}) and would not create it; "
            "create it, or allow this client to"
        )

    def _wait_for_broker(self, patient: bool) -> None:
        for attempt in count():
            try:
                self._producer.list_topics(timeout=ANSWER_SECONDS)
                return
            except KafkaException as failure:
                self._producer.poll(0)
                cause = self._complaints.explain(failure)
            if isinstance(cause, InputError) or not patient:
                raise cause
            if attempt % 15 == 0:
                log.warning("Waiting for %s", cause)

    def _raise_failure(self) -> None:
        for failure in list(self._failures):
            raise DeliveryError(f"{self.topic}: Kafka did not take every message: {failure.str()}")


def _joined(messages: Iterable[Keyed], most: int) -> Iterator[Keyed]:
    """Up to so many messages of one key as the lines of one, in the order of their first lines."""
    groups: list[tuple[list[bytes], str | None]] = []
    filling: dict[str | None, list[bytes]] = {}
    for line, key in messages:
        if key not in filling or len(filling[key]) == most:
            filling[key] = []
            groups.append((filling[key], key))
        filling[key].append(line)
    return ((b"\n".join(lines), key) for lines, key in groups)


def _rows(table: pa.Table) -> Iterator[msgspec.Struct]:
    """The table's rows as structs, which encode several times faster than dictionaries and omit nulls."""
    names = {f"column_{index}": name for index, name in enumerate(table.column_names)}
    row = msgspec.defstruct(
        "Row", [(field, Any, None) for field in names], rename=names, omit_defaults=True, gc=False
    )
    return map(row, *map(_json_values, table.columns))


def _json_values(column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        column = iso_texts(column)  # Python's datetime stops at microseconds.
    elif pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    values: list[Any] = column.to_pylist()
    return values
