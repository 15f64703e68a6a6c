"""Asking the broker, once a second, which partitions there are and where each begins and ends."""

import logging
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from confluent_kafka import IsolationLevel, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from connectors.kafka.client import Complaints, connect
from connectors.kafka.positions import Partition

log = logging.getLogger(__name__)

ANSWER_SECONDS = 4.0
_EARLIEST, _LATEST = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
_METADATA_EVERY = 3.0
_REMIND_EVERY = 60.0


class Extent(NamedTuple):
    topic_id: str
    low: int
    high: int


@dataclass(frozen=True)
class BrokerOffsets:
    asked_at: int
    """Every message that was written before this wall time lies below its partition's `high`."""
    extents: dict[Partition, Extent]


class OffsetQuery:
    """Asks on a connection of its own, since a consumer's is often held by a waiting fetch."""

    def __init__(self, config: Mapping[str, str], topics: Sequence[str]) -> None:
        self._topics = topics
        self._complaints = Complaints(config)
        self._admin = connect(AdminClient, config, self._complaints)
        self._topic_ids: dict[Partition, str] = {}
        self._listed_at = -_METADATA_EVERY
        self._highs: dict[Partition, int] = {}

    def ask(self) -> BrokerOffsets:
        """Raises `ConnectionError` while the broker does not answer, and `InputError` if it refuses us."""
        asked_at = time.time_ns()
        try:
            if time.monotonic() - self._listed_at >= _METADATA_EVERY or not self._topic_ids:
                self._topic_ids, self._listed_at = self._list_partitions(), time.monotonic()
            lows, highs = self._offsets(_EARLIEST), self._offsets(_LATEST)
            extents = {
                partition: Extent(topic_id, lows[partition].result().offset, highs[partition].result().offset)
                for partition, topic_id in self._topic_ids.items()
            }
        except KafkaException as error:
            self._topic_ids = {}
            self._admin.poll(0)
            raise self._complaints.explain(error) from None
        before, self._highs = self._highs, {partition: extent.high for partition, extent in extents.items()}
        if any(high < before.get(partition, 0) for partition, high in self._highs.items()):
            self._topic_ids = {}  # The topic may have been recreated, and its id with it.
            return self.ask()
        return BrokerOffsets(asked_at, extents)

    def _list_partitions(self) -> dict[Partition, str]:
        cluster = self._admin.list_topics(timeout=ANSWER_SECONDS)
        present = [topic for topic in self._topics if topic in cluster.topics]
        ids = dict.fromkeys(present, "")
        # The embedded broker names no controller, and a description would wait for one in vain.
        if present and cluster.controller_id in cluster.brokers:
            asked = self._admin.describe_topics(TopicCollection(present), request_timeout=ANSWER_SECONDS)
            ids = {topic: str(answer.result().topic_id) for topic, answer in asked.items()}
        return {
            Partition(topic, n): ids[topic] for topic in present for n in cluster.topics[topic].partitions
        }

    def _offsets(self, which: OffsetSpec) -> dict[Partition, Any]:
        if not self._topic_ids:
            return {}
        answers = self._admin.list_offsets(
            {TopicPartition(*partition): which for partition in self._topic_ids},
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=ANSWER_SECONDS,
        )
        return {Partition(asked.topic, asked.partition): answer for asked, answer in answers.items()}


class OffsetPoller:
    """Keeps the latest answer at hand for all of a process's readers, and logs what they are waiting for."""

    def __init__(self, config: Mapping[str, str], topics: Sequence[str], awaited: Sequence[str]) -> None:
        self._query = OffsetQuery(config, topics)
        self._awaited = awaited
        self._latest: BrokerOffsets | None = None
        self._fault: Exception | None = None
        self._trouble, self._reminded_at = "", 0.0
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="poller", daemon=True).start()

    def latest(self) -> BrokerOffsets | None:
        """None while the broker does not answer."""
        if self._fault:
            raise self._fault
        return self._latest

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.is_set():
            try:
                self._latest = self._query.ask()
            except ConnectionError as error:
                self._latest = None
                self._report("broker", f"Waiting for {error}")
            except Exception as fault:  # Ending in silence would leave the readers a stale answer.
                self._fault = fault
                return
            else:
                present = {partition.topic for partition in self._latest.extents}
                missing = ", ".join(topic for topic in self._awaited if topic not in present)
                self._report(missing, f"Waiting for topics that Kafka does not have yet: {missing}")
            # Periods end on whole seconds, so ask just after each.
            self._closed.wait(1.002 - time.time() % 1)

    def _report(self, trouble: str, message: str) -> None:
        if trouble and (trouble != self._trouble or time.monotonic() - self._reminded_at > _REMIND_EVERY):
            log.warning("%s", message)
            self._reminded_at = time.monotonic()
        elif self._trouble and not trouble:
            log.info("Kafka answers, and has every topic")
        self._trouble = trouble
