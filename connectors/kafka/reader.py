"""Reading a share of some topics' partitions from known offsets, with no consumer group in charge."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, cast
from zlib import crc32

import numpy as np
from confluent_kafka import Consumer, KafkaError, Message, TopicPartition
from numpy.typing import NDArray

from connectors.errors import InputError
from connectors.kafka.client import connect
from connectors.kafka.offsets import BrokerOffsets, Extent
from connectors.kafka.positions import Loss, Partition, Position, Progress

log = logging.getLogger(__name__)

BATCH_MESSAGES = 20_000
_TUNING = {
    "fetch.queue.backoff.ms": 10,  # The default stalls a backlog for a second at a time.
    "queued.max.messages.kbytes": 32 * 1024,
}
_OURS_TO_DECIDE = {
    "enable.auto.commit": False,
    "enable.partition.eof": False,
    "auto.offset.reset": "error",  # Anything else skips lost messages in silence.
    "allow.auto.create.topics": False,
    "isolation.level": "read_committed",
}


@dataclass(frozen=True)
class Delivery:
    """Messages of one topic."""

    topic: str
    messages: Sequence[Message]

    def values(self) -> list[bytes | None]:
        return list(map(Message.value, self.messages))

    def envelopes(self) -> tuple[list[bytes | None], list[int | None]]:
        """The messages' keys and timestamps."""
        stamps = [stamp if kind else None for kind, stamp in map(Message.timestamp, self.messages)]
        return list(map(Message.key, self.messages)), stamps

    def timestamps(self, indices: NDArray[np.intp]) -> NDArray[np.int64]:
        """Those of these messages, in ms since 1970; -1 where one has none."""
        chosen = map(self.messages.__getitem__, indices.tolist())
        return np.fromiter(map(itemgetter(1), map(Message.timestamp, chosen)), np.int64, len(indices))

    def partitions(self) -> NDArray[np.intp]:
        return np.fromiter(map(Message.partition, self.messages), np.intp, len(self.messages))

    def place(self, index: int) -> str:
        message = self.messages[index]
        return f"{self.topic}[{message.partition()}] offset {message.offset()}"


@dataclass(frozen=True)
class Share:
    """One of several readers that split the partitions between them."""

    index: int = 0
    count: int = 1

    def has(self, partition: Partition) -> bool:
        return (crc32(partition.topic.encode()) + partition.number) % self.count == self.index


class TopicReader:
    """A consumer that takes up new topics and partitions, and says what Kafka deleted unread.

    It commits nothing. Whoever stores the messages stores the positions that came with them.
    """

    def __init__(
        self,
        config: Mapping[str, str],
        topics: Sequence[str],
        latest_offsets: Callable[[], BrokerOffsets | None],
        saved: Mapping[Partition, Position],
        share: Share,
        *,
        skip_history: bool = False,
    ) -> None:
        self._consumer = connect(Consumer, {"group.id": "corrwatch", **_TUNING, **config, **_OURS_TO_DECIDE})
        self._brokers = config["bootstrap.servers"]
        self._topics, self._latest_offsets, self._share = topics, latest_offsets, share
        self._positions = {
            partition: position for partition, position in saved.items() if share.has(partition)
        }
        self._skip_history = set(topics) - {partition.topic for partition in saved} if skip_history else set()
        self._assigned: set[Partition] = set()
        self._answer: BrokerOffsets | None = None
        self._draining: BrokerOffsets | None = None
        self._drained_at = 0
        self._adrift: dict[Partition, BrokerOffsets | None] = {}

    def poll(self, seconds: float) -> tuple[list[Delivery], Progress] | None:
        """Wait so long for a full batch. None if there is no news of any kind."""
        answer, before = self._latest_offsets(), self._answer
        self._answer = answer
        losses = self._follow(answer) if answer and answer is not before else []
        messages = self._consumer.consume(BATCH_MESSAGES, seconds)
        if not messages and answer is before:
            return None
        if any(map(Message.error, messages)):
            messages = [message for message in messages if self._is_sound(message)]
        return self._by_topic(messages), self._progress(losses)

    def close(self) -> None:
        self._consumer.close()

    def _mine(self, answer: BrokerOffsets) -> dict[Partition, Extent]:
        extents = answer.extents.items()
        return {
            partition: extent
            for partition, extent in extents
            if partition.topic in self._topics and self._share.has(partition)
        }

    def _follow(self, answer: BrokerOffsets) -> list[Loss]:
        extents = self._mine(answer)
        for partition in list(self._assigned):
            if partition not in extents or extents[partition].topic_id != self._positions[partition].topic_id:
                self._release(partition)
        losses = []
        for partition in extents.keys() - self._assigned:
            # A partition that has just failed is judged by an answer that was surely asked for after that.
            if partition in self._adrift and self._adrift[partition] is None:
                self._adrift[partition] = answer
                continue
            self._adrift.pop(partition, None)
            start, loss = self._resume(partition, extents[partition])
            self._positions[partition] = Position(extents[partition].topic_id, start)
            self._consumer.incremental_assign([TopicPartition(*partition, start)])
            self._assigned.add(partition)
            losses += [loss] if loss else []
        self._skip_history.clear()  # A topic that appears later has no history.
        return losses

    def _resume(self, partition: Partition, extent: Extent) -> tuple[int, Loss | None]:
        saved = self._positions.get(partition)
        if saved is None:
            return extent.high if partition.topic in self._skip_history else extent.low, None
        if saved.topic_id != extent.topic_id or saved.offset > extent.high:
            summary = (
                f"{partition} was recreated or cut back, and whatever followed offset {saved.offset} is lost."
            )
            return extent.low, Loss(0, summary)
        if saved.offset < extent.low:
            span = f"offsets {saved.offset} to {extent.low - 1} of {partition}"
            summary = f"Kafka deleted {span} before they were read."
            return extent.low, Loss(extent.low - saved.offset, summary)
        return saved.offset, None

    def _release(self, partition: Partition) -> None:
        self._consumer.incremental_unassign([TopicPartition(*partition)])
        self._assigned.discard(partition)

    def _is_sound(self, message: Message) -> bool:
        error = message.error()
        if error is None:
            return True
        partition = Partition(message.topic() or "", message.partition() or 0)
        if error.fatal() or error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise InputError(f"Kafka will not let {partition} be read: {error.str()}")
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            self._adrift[partition] = None
        else:
            log.warning("Reading %s: %s", partition, error.str())
        return False

    def _by_topic(self, messages: list[Message]) -> list[Delivery]:
        topics = {partition.topic for partition in self._assigned}
        if len(topics) == 1:
            return [Delivery(topics.pop(), messages)] if messages else []
        grouped: dict[Any, list[Message]] = {}
        for message in messages:
            grouped.setdefault(message.topic(), []).append(message)
        return [Delivery(cast(str, topic), group) for topic, group in grouped.items()]

    def _progress(self, losses: list[Loss]) -> Progress:
        # The client's position also passes the markers of transactions, which no message shows.
        for reached in self._consumer.position([TopicPartition(*partition) for partition in self._assigned]):
            partition = Partition(reached.topic, reached.partition)
            if reached.offset > self._positions[partition].offset:
                self._positions[partition] = self._positions[partition]._replace(offset=reached.offset)
        for partition in self._assigned & self._adrift.keys():
            self._release(partition)

        answer = self._answer
        if answer is None:
            trouble = f"Kafka at {self._brokers} does not answer."
            return Progress(dict(self._positions), None, self._drained_at, tuple(losses), trouble)
        # Under load the newest answer is never quite caught up with, so an older one is kept to aim at.
        unread = self._unread(answer)
        if not any(partition.topic in self._topics for partition in answer.extents):
            self._draining = None
        elif not unread:
            self._drained_at, self._draining = answer.asked_at, None
        elif self._draining is None or not self._unread(self._draining):
            self._drained_at = self._draining.asked_at if self._draining else self._drained_at
            self._draining = answer
        return Progress(dict(self._positions), unread, self._drained_at, tuple(losses))

    def _unread(self, answer: BrokerOffsets) -> dict[Partition, int]:
        unread = {}
        for partition, extent in self._mine(answer).items():
            reached = self._positions[partition].offset if partition in self._assigned else extent.low
            if reached < extent.high:
                unread[partition] = extent.high - reached
        return unread
