"""Three brokers in memory, and as much of the Kafka client as corrwatch calls."""

import json
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from types import SimpleNamespace
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec


class NothingToFetch(Exception):
    """Where the real client would wait."""


class Message:
    def __init__(self, topic, partition, offset, key=None, value=None, milliseconds=0, error=None):
        self._fields = topic, partition, offset, key, value, (1, milliseconds), error

    topic, partition, offset, key, value, timestamp, error = (
        (lambda self, index=index: self._fields[index]) for index in range(7)
    )

    def __len__(self):
        return len(self.value() or b"")


@dataclass
class Log:
    messages: list = field(default_factory=list)
    end: int = 0


class Topic(NamedTuple):
    id: int
    replicas: list
    logs: list


class Cluster:
    def __init__(self):
        self.topics, self.alive, self._ids = {}, {1, 2, 3}, count(1)

    def kill(self, brokers):
        self.alive -= brokers

    def revive(self, brokers):
        self.alive |= brokers

    def create_topic(self, name, partitions, replicas):
        self.topics[name] = Topic(next(self._ids), replicas, [Log() for _ in range(partitions)])

    def delete_topic(self, name):
        del self.topics[name]

    def compact(self, name):
        for log in self.topics[name].logs:
            log.messages = sorted({one.key(): one for one in log.messages}.values(), key=Message.offset)

    def send(self, name, messages, milliseconds):
        for partition, key, value in messages:
            log = self.topics[name].logs[partition]
            log.messages.append(Message(name, partition, log.end, key, value, milliseconds))
            log.end += 1

    def leader(self, name):
        return next((broker for broker in self.topics[name].replicas if broker in self.alive), -1)

    def clients(self):
        """What to put in the place of the client's classes, by the name that corrwatch imports them as."""
        return {
            "connectors.kafka.offsets.AdminClient": partial(AdminClient, self),
            "connectors.kafka.fetching.Consumer": partial(Consumer, self),
            "connectors.kafka.compaction.Consumer": partial(CountingConsumer, self),
            "connectors.kafka.fetching.Message": Message,
        }


def _answer(**fields):
    answer = Future()
    answer.set_result(SimpleNamespace(**fields))
    return answer


def _failure(code):
    answer = Future()
    answer.set_exception(KafkaException(KafkaError(code)))
    return answer


class AdminClient:
    def __init__(self, cluster, config):
        self._cluster = cluster

    def poll(self, seconds):
        return 0

    def list_topics(self, timeout):
        cluster = self._cluster
        if not cluster.alive:
            raise KafkaException(KafkaError(KafkaError._TRANSPORT))
        topics = {
            name: SimpleNamespace(
                partitions=dict.fromkeys(range(len(topic.logs)), SimpleNamespace(leader=cluster.leader(name)))
            )
            for name, topic in cluster.topics.items()
        }
        return SimpleNamespace(brokers=set(cluster.alive), controller_id=min(cluster.alive), topics=topics)

    def describe_topics(self, wanted, request_timeout):
        topics, unknown = self._cluster.topics, KafkaError.UNKNOWN_TOPIC_OR_PART
        return {
            name: _answer(topic_id=topics[name].id) if name in topics else _failure(unknown)
            for name in wanted.topic_names
        }

    def list_offsets(self, asked, isolation_level, request_timeout):
        def offset(at, which):
            if at.topic not in self._cluster.topics or self._cluster.leader(at.topic) < 0:
                return _failure(KafkaError.LEADER_NOT_AVAILABLE)
            log = self._cluster.topics[at.topic].logs[at.partition]
            return _answer(offset=log.end if type(which) is type(OffsetSpec.latest()) else 0)

        return {at: offset(at, which) for at, which in asked.items()}


class Consumer:
    """Like the real one, it gets nothing from a topic that was recreated after it began to read."""

    _MOST = 40
    """Messages in a fetch. A backlog thus comes in pieces, and one partition after the other."""

    def __init__(self, cluster, config):
        self._cluster, self._config, self._next, self._topics = cluster, config, {}, dict(cluster.topics)

    def assign(self, starts):
        self._next = self._next or {(at.topic, at.partition): at.offset for at in starts}

    def consume(self, most, seconds):
        for (name, partition), offset in self._next.items():
            if self._cluster.topics.get(name) is not self._topics.get(name) or name not in self._topics:
                continue
            log = self._topics[name].logs[partition]
            if offset < log.end and self._cluster.leader(name) > 0:
                found = [one for one in log.messages if one.offset() >= offset][: min(most, self._MOST)]
                self._next[name, partition] = found[-1].offset() + 1
                return found
        if seconds >= 1:
            raise NothingToFetch
        return []

    def position(self, partitions):
        return [
            TopicPartition(at.topic, at.partition, self._next[at.topic, at.partition]) for at in partitions
        ]

    def close(self):
        pass


class CountingConsumer(Consumer):
    """The one whose statistics tell how many records a stretch of the log holds."""

    _received = 0

    def consume(self, most, seconds):
        self._received += len(found := super().consume(most, seconds))
        [((name, partition), offset)] = self._next.items()
        state = {partition: {"next_offset": offset, "rxmsgs": self._received}}
        self._config["stats_cb"](json.dumps({"topics": {name: {"partitions": state}}}))
        return found
