"""The program of a fetcher. It imports little, since each reader has one."""

import gc
import os
import resource
import socket
import sys
import threading
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NoReturn

import psutil
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from msgspec import Raw, msgpack

from connectors.errors import InputError
from connectors.kafka.client import connect
from connectors.kafka.compaction import Gaps
from connectors.kafka.fetcher import BATCH_BYTES, MEMORY_BYTES, UNREADABLE
from connectors.kafka.positions import Partition
from connectors.kafka.reports import BATCH_MESSAGES, Delivery, FetchReport, Order, Pace, receive, send

_GATHER_SECONDS = 0.1
"""How long a report waits for more messages after its first. It lets batches form."""
_REPORT_BYTES = 4 * 2**20
"""About what a report holds at full pace. Much larger ones get fresh memory, and pay in page faults."""
_ONE_BATCH = {
    "max.partition.fetch.bytes": 1,  # Kafka sends a fetch's first batch whatever its size.
    "queued.min.messages": 1,
}
_PROPERTIES = {
    Pace.FULL: {},
    Pace.CAREFUL: {**_ONE_BATCH, "fetch.queue.backoff.ms": 1},
    # The next batch must not be blamed on this one. The broker never has this much to send, so it delays
    # every answer, and by then the partition is paused.
    Pace.TRIAL: {
        **_ONE_BATCH,
        "fetch.min.bytes": BATCH_BYTES,
        "fetch.max.bytes": BATCH_BYTES,
        "fetch.wait.max.ms": 400,
        "receive.message.max.bytes": 3 * BATCH_BYTES,  # It bounds zstd's buffer, which grows threefold.
    },
}
_BAD_BATCH = (KafkaError._BAD_COMPRESSION, KafkaError._BAD_MSG, KafkaError._CRIT_SYS_RESOURCE)


class _Fetching:
    def __init__(self, order: Order) -> None:
        config = {**order.config, **_PROPERTIES[order.pace]}
        self._consumer = connect(Consumer, config)
        self._order = order
        self._next = {start.partition: start.offset for start in order.starts}
        self._gaps = {start.partition: Gaps(config, start) for start in order.starts}
        self._topics = {partition.topic for partition in self._next}
        self._stuck = False

    def reports(self) -> Iterator[FetchReport]:
        """They end at a batch that cannot be read."""
        yield FetchReport()
        self._consumer.assign(
            [TopicPartition(*start.partition, start.offset) for start in self._order.starts]
        )
        while not self._stuck:
            if messages := self._consumer.consume(1, 1):
                messages += self._following(messages[0])
                if self._order.pace is Pace.TRIAL:
                    self._consumer.pause(self._consumer.assignment())
            if (report := self._report(messages)) != FetchReport():
                del messages
                yield report

    def _following(self, first: Message) -> list[Message]:
        """The rest of a report. Messages are taken to be about as long as its first."""
        if self._order.pace is not Pace.FULL:
            return self._consumer.consume(BATCH_MESSAGES, 0)
        fitting = 1 + _REPORT_BYTES // max(len(first), 1)
        return self._consumer.consume(min(fitting, BATCH_MESSAGES), _GATHER_SECONDS)

    def _report(self, messages: list[Any]) -> FetchReport:
        report = FetchReport()
        reached: dict[Partition, int] = {}
        if any(map(Message.error, messages)):
            messages, reached = self._sort_out(messages, report)
        for partition, offset in self._positions(messages).items():
            if offset > reached.get(partition, self._next[partition]):
                reached[partition] = offset
        passed = {partition: range(self._next[partition], offset) for partition, offset in reached.items()}
        gapless = sum(map(len, passed.values())) == len(messages)
        if len(self._topics) > 1:
            messages.sort(key=Message.topic)  # type: ignore[arg-type]
            groups = [list(group) for _, group in groupby(messages, Message.topic)]
        else:
            groups = [messages]
        report.deliveries = [self._in_columns(group, gapless=gapless) for group in groups if group]
        if not gapless:
            for partition, span in passed.items():
                report.losses += self._gaps[partition].losses(span, report.deliveries)
        self._next |= reached
        report.reached = list(reached.items())
        return report

    def _positions(self, messages: list[Any]) -> dict[Partition, int]:
        if self._stuck:  # The client may be past messages that followed the fault.
            return {Partition(one.topic(), one.partition()): one.offset() + 1 for one in messages}
        # The client's position also passes the markers of transactions, which no message shows.
        positions = self._consumer.position([TopicPartition(*partition) for partition in self._next])
        return {Partition(at.topic, at.partition): at.offset for at in positions}

    def _in_columns(self, messages: list[Any], *, gapless: bool) -> Delivery:
        def column(field: Any) -> list[Any]:
            return list(map(field, messages))

        topic = messages[0].topic()
        firsts = {
            partition.number: offset for partition, offset in self._next.items() if partition.topic == topic
        }
        timestamps = [stamp if kind else None for kind, stamp in map(Message.timestamp, messages)]
        return Delivery(
            topic,
            column(Message.partition),
            column(Message.value),
            column(Message.key) if self._order.with_keys else None,
            Raw(msgpack.encode(timestamps)),
            firsts if gapless else column(Message.offset),
        )

    def _sort_out(self, events: list[Any], report: FetchReport) -> tuple[list[Any], dict[Partition, int]]:
        """The messages among the events, and the ends that were reached. Faults go into the report."""
        messages, ends = [], {}
        for event in events:
            if (error := event.error()) is None:
                messages.append(event)
                continue
            partition = Partition(event.topic(), event.partition())
            if error.code() in _BAD_BATCH:
                self._stuck = True
                break
            if partition not in self._next:  # It is about the group, which is never joined.
                continue
            if error.code() == KafkaError._PARTITION_EOF:
                ends[partition] = max(event.offset(), self._next[partition])
            elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                report.adrift.append(partition)
            elif error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                report.troubles.append((partition, f"Kafka does not let this client read {partition.topic}."))
            else:
                report.troubles.append((partition, f"{partition} cannot be read: {error.str()}."))
        return messages, ends


def _cap_memory() -> None:
    cap = psutil.Process().memory_info().vms + MEMORY_BYTES
    allowed, most = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (cap if allowed < 0 else min(cap, allowed), most))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _end_with_reader(channel: socket.socket) -> None:
    try:
        channel.recv(1)
    finally:
        os._exit(0)


def main() -> NoReturn:
    """Never closes its client, which would wait for a broker that is away."""
    gc.set_threshold(10 * BATCH_MESSAGES)  # Messages form no cycles, and looking for some is slow.
    channel = socket.socket(fileno=sys.stdin.fileno())
    try:
        order = receive(channel, Order)
        threading.Thread(target=_end_with_reader, args=[channel], daemon=True).start()
        try:
            fetching = _Fetching(order)
            _cap_memory()
            for report in fetching.reports():
                send(channel, report)
        except (InputError, KafkaException) as error:
            cause = error.args[0].str() if isinstance(error, KafkaException) else error
            first = order.starts[0].partition
            send(channel, FetchReport(troubles=[(first, f"{first.topic} cannot be read: {cause}.")]))
            os._exit(1)
    except ConnectionError:
        os._exit(0)
    except (MemoryError, SystemError):  # The second is how the client passes on the first.
        pass
    os._exit(UNREADABLE)


if __name__ == "__main__":
    main()
