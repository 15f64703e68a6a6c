"""A feed's way into Kafka: its rows, and a checkpoint of what they cover."""

import logging
import threading
from collections.abc import Iterable, Mapping
from typing import Self

import msgspec
import tenacity
from confluent_kafka import Consumer, KafkaException, TopicPartition

from connectors.errors import InputError
from connectors.feeds.coverage import CoveredSpans
from connectors.feeds.feed import Feed, FeedBatch
from connectors.kafka.client import connect
from connectors.kafka.producer import Publisher

log = logging.getLogger(__name__)

KAFKA_SECONDS = 30.0
CLOSING_SECONDS = 5.0
CHECKPOINT_TOPIC = {"cleanup.policy": "compact", "segment.ms": "3600000"}

_Checkpoint = dict[str, list[tuple[int, int]]]


class CheckpointedPublisher:
    """Publishes batches from any thread, and remembers in Kafka what is done.

    The checkpoint has a compacted topic of its own, so other producers of the data topic do not matter. It
    is written only once the broker has the rows: after a crash some are sent twice, and none is lost.
    """

    def __init__(self, config: Mapping[str, str], topic: str, feed: Feed, *, reload: bool = False) -> None:
        self.covered = CoveredSpans()
        self._config = config
        self._feed = feed
        self._reload = reload
        # A broker that is away is waited for, however long that takes.
        patient = {"message.timeout.ms": "0", **config}
        self._data = Publisher(patient, topic)
        self._checkpoints = Publisher(patient, f"{topic}.{feed.name}.progress")
        self._lock = threading.Lock()
        self._saved: object = None

    def __enter__(self) -> Self:
        self._data.open()
        self._checkpoints.open(partitions=1, options=CHECKPOINT_TOPIC)
        if not self._reload:
            self.covered = CoveredSpans(self._read_checkpoint())
        # A checkpoint that was set aside must not come back after a crash.
        self.commit()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.commit(CLOSING_SECONDS)
        except InputError as error:
            log.warning("%s; the next start fetches them again", error)
        self._data.close()
        self._checkpoints.close()

    def publish(self, batches: Iterable[FeedBatch]) -> None:
        size = self._feed.rows_per_message
        encode = msgspec.json.Encoder().encode_lines
        with self._lock:
            for batch in batches:
                for first in range(0, len(batch.rows), size):
                    self._data.send(encode(batch.rows[first : first + size])[:-1], batch.instrument)
                self.covered.add(batch.instrument, batch.complete)

    def commit(self, timeout: float | None = None) -> None:
        """Wait for the broker to have every row so far, then record what they cover."""
        with self._lock:
            self._data.flush(timeout)
            spans = dict(self.covered.spans)
        if spans != self._saved:
            self._checkpoints.send(msgspec.json.encode(spans), self._feed.name)
            self._checkpoints.flush(timeout)
            self._saved = spans

    def _read_checkpoint(self) -> _Checkpoint:
        topic = self._checkpoints.topic
        options = {"group.id": topic, "enable.auto.commit": False}  # The group is never joined.
        consumer = connect(Consumer, {**self._config, **options})
        try:
            # A data topic that was deleted and made again got none of what the checkpoint claims.
            has_data = any(held.stop for held in _held_offsets(consumer, self._data.topic).values())
            # Checkpoints have one key, so one partition at most holds any.
            last = [
                TopicPartition(topic, partition, held[-1])
                for partition, held in _held_offsets(consumer, topic).items()
                if held
            ]
            if not (has_data and last):
                return {}
            consumer.assign(last)
            message = consumer.poll(KAFKA_SECONDS)
            if message is None or message.error():
                raise InputError(f"{topic}: Kafka does not give the checkpoint; may this client read it?")
            return msgspec.json.decode(message.value() or b"{}", type=_Checkpoint)
        except KafkaException as error:
            raise InputError(f"{topic}: cannot read the checkpoint: {error.args[0].str()}") from None
        except msgspec.DecodeError:
            raise InputError(
                f"{topic}: the last message is no checkpoint; start again with --reload"
            ) from None
        finally:
            consumer.close()


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(KafkaException),
    stop=tenacity.stop_after_delay(KAFKA_SECONDS),
    wait=tenacity.wait_fixed(0.2),
    reraise=True,
)
def _held_offsets(consumer: Consumer, topic: str) -> dict[int, range]:
    """By partition. A topic that was just created takes a moment to have leaders."""
    return {
        partition: range(*consumer.get_watermark_offsets(TopicPartition(topic, partition), KAFKA_SECONDS))
        for partition in consumer.list_topics(topic, KAFKA_SECONDS).topics[topic].partitions
    }
