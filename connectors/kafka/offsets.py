"""Asking the broker, once a second, which partitions there are and where each begins and ends."""

import logging
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    OffsetSpec,
    ResourceType,
)

from connectors.errors import InputError
from connectors.kafka.client import ANSWER_SECONDS, Complaints, Unanswered, connect
from connectors.kafka.positions import Partition

log = logging.getLogger(__name__)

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
    extents: dict[Partition, Extent] = field(default_factory=dict)
    """Of the partitions that answered."""
    troubles: dict[str, str] = field(default_factory=dict)
    """By topic, why it cannot be read whole."""
    unknown: frozenset[str] = frozenset()
    """The topics that may have partitions beyond those in `extents`."""
    outage: str | None = None
    """Why nothing can be read."""


@dataclass
class _Listing:
    topic_ids: dict[Partition, str] = field(default_factory=dict)
    """Of the partitions that have a leader."""
    troubles: dict[str, str] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)
    listed_at: float = field(default_factory=time.monotonic)


class OffsetQuery:
    """Asks on a connection of its own, since a consumer's is often held by a waiting fetch.

    The absence of an `awaited` topic is a trouble. The others need not exist.
    """

    def __init__(
        self, config: Mapping[str, str], topics: Sequence[str], awaited: Collection[str] = ()
    ) -> None:
        self._config, self._topics, self._awaited = config, topics, awaited
        self._complaints = Complaints(config)
        self._ids: dict[str, str] = {}
        self._highs: dict[Partition, int] = {}
        self._apart = False
        self._listing: _Listing | None = None
        self._start_afresh()

    def ask(self) -> BrokerOffsets:
        """Raises `Unanswered` while no broker answers, and `InputError` if the cluster refuses us."""
        asked_at = time.time_ns()
        if not (listing := self._listing) or time.monotonic() - listing.listed_at >= _METADATA_EVERY:
            listing = self._list()
        self._listing = listing if listing.topic_ids else None
        extents = self._extents(listing.topic_ids)
        silent = sorted(listing.topic_ids.keys() - extents.keys(), reverse=True)
        shrunk = any(extent.high < self._highs.get(partition, 0) for partition, extent in extents.items())
        together, self._apart = not self._apart, bool(silent)
        self._highs = {partition: extent.high for partition, extent in extents.items()}
        if silent or shrunk:  # A leader has changed, or the topic was recreated and has a new id.
            self._start_afresh()
            if shrunk or together:
                return self.ask()
        troubles = {partition.topic: f"The leader of {partition} does not answer." for partition in silent}
        troubles |= listing.troubles
        return BrokerOffsets(asked_at, extents, troubles, frozenset(troubles.keys() - listing.absent))

    def is_compacted(self, topic: str) -> bool:
        """False also where Kafka does not let us see the topic's settings."""
        asked = [ConfigResource(ResourceType.TOPIC, topic)]
        if not self._ids.get(topic):
            return False
        [answer] = self._admin.describe_configs(asked, request_timeout=ANSWER_SECONDS).values()
        return not answer.exception() and "compact" in answer.result()["cleanup.policy"].value

    def _start_afresh(self) -> None:
        """A client keeps the leader epochs it has seen, and a new topic's or cluster's are lower."""
        self._admin = connect(AdminClient, self._config, self._complaints)
        self._listing = None

    def _list(self) -> _Listing:
        try:
            cluster = self._admin.list_topics(timeout=ANSWER_SECONDS)
        except KafkaException as error:
            self._admin.poll(0)
            self._start_afresh()
            raise self._complaints.explain(error) from None
        self._admin.poll(0)
        self._complaints.forget()
        # The embedded broker names no controller, and a description would wait for one in vain.
        described: dict[str, Any] = {}
        if cluster.controller_id in cluster.brokers:
            wanted = TopicCollection(list(self._topics))
            described = self._admin.describe_topics(wanted, request_timeout=ANSWER_SECONDS)
        listing = _Listing()
        for topic in self._topics:
            failure = described[topic].exception() if described else None
            if topic not in cluster.topics:
                self._note_absence(topic, failure, listing)
                continue
            if described and not failure:
                self._ids[topic] = str(described[topic].result().topic_id)
            elif topic not in self._ids:
                if described or cluster.controller_id < 0:
                    listing.troubles[topic] = f"Kafka does not describe {topic}."
                    continue
                self._ids[topic] = ""
            for number, state in sorted(cluster.topics[topic].partitions.items()):
                if state.leader in cluster.brokers:
                    listing.topic_ids[Partition(topic, number)] = self._ids[topic]
                else:
                    listing.troubles.setdefault(topic, f"{Partition(topic, number)} has no leader.")
            if not cluster.topics[topic].partitions:
                listing.troubles[topic] = f"{topic} has no partitions."
        return listing

    def _note_absence(self, topic: str, failure: KafkaException | None, listing: _Listing) -> None:
        # Kafka says the same of a topic that does not exist, if we would not be allowed to see it.
        if failure and failure.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            if topic in self._awaited or topic in self._ids:
                listing.troubles[topic] = f"Kafka does not let this client read {topic}."
            return
        listing.absent.add(topic)
        if topic in self._awaited:
            listing.troubles[topic] = f"Kafka has no topic {topic}."

    def _extents(self, topic_ids: Mapping[Partition, str]) -> dict[Partition, Extent]:
        """One request is cheapest, but fails as a whole. So after a failure each topic has its own."""
        groups: dict[str, list[Partition]] = {}
        for partition in topic_ids:
            groups.setdefault(partition.topic if self._apart else "", []).append(partition)
        lows, highs = (self._offsets(groups.values(), which) for which in (_EARLIEST, _LATEST))
        return {
            partition: Extent(topic_id, lows[partition].result().offset, highs[partition].result().offset)
            for partition, topic_id in topic_ids.items()
            if not (lows[partition].exception() or highs[partition].exception())
        }

    def _offsets(self, groups: Collection[list[Partition]], which: OffsetSpec) -> dict[Partition, Any]:
        return {
            Partition(asked.topic, asked.partition): answer
            for group in groups
            for asked, answer in self._admin.list_offsets(
                {TopicPartition(*partition): which for partition in group},
                isolation_level=IsolationLevel.READ_COMMITTED,
                request_timeout=ANSWER_SECONDS,
            ).items()
        }


class OffsetPoller:
    """Keeps the latest answer at hand for all of a process's readers, and logs an outage."""

    def __init__(self, config: Mapping[str, str], topics: Sequence[str], awaited: Sequence[str]) -> None:
        self._query, self._topics = OffsetQuery(config, topics, awaited), frozenset(topics)
        self._latest: BrokerOffsets | None = None
        self._fault: Exception | None = None
        self._admitted = False
        self._reminded_at: float | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="poller", daemon=True).start()

    def latest(self) -> BrokerOffsets | None:
        """None until the first attempt has ended. Raises `InputError` if Kafka has only ever refused us."""
        if self._fault:
            raise self._fault
        return self._latest

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.is_set():
            try:
                self._latest = self._ask()
            except Exception as fault:  # Ending in silence would leave the readers a stale answer.
                self._fault = fault
                return
            # Periods end on whole seconds, so ask just after each.
            self._closed.wait(1.002 - time.time() % 1)

    def _ask(self) -> BrokerOffsets:
        try:
            answer = self._query.ask()
        except Unanswered as error:
            return self._outage(error.sentence, f"Waiting for {error}")
        except InputError as refusal:
            if not self._admitted:
                raise
            return self._outage(f"{refusal}.", str(refusal))
        if self._reminded_at is not None:
            log.info("Kafka answers")
        self._admitted, self._reminded_at = True, None
        return answer

    def _outage(self, sentence: str, details: str) -> BrokerOffsets:
        if self._reminded_at is None or time.monotonic() - self._reminded_at > _REMIND_EVERY:
            log.warning("%s", details)
            self._reminded_at = time.monotonic()
        return BrokerOffsets(time.time_ns(), unknown=self._topics, outage=sentence)
