"""The program of a fetcher. It imports little, since each reader has one."""

import gc
import os
import resource
import socket
import sys
import threading
import time
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NoReturn

import psutil
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from connectors.errors import InputError
from connectors.kafka.client import connect
from connectors.kafka.compaction import Gaps
from connectors.kafka.fetcher import BATCH_BYTES, MEMORY_BYTES, UNREADABLE
from connectors.kafka.positions import Partition
from connectors.kafka.reports import (
    BATCH_MESSAGES,
    PIECE_MESSAGES,
    Delivery,
    FetchReport,
    Order,
    Pace,
    receive,
    send,
)

_GATHER_SECONDS = 0.1
"""How long a report waits for more messages after its first. It lets batches form."""
_LAST_CALL = 0.015
"""No report waits past this part of a second. Its messages may be all that a period needs to close."""
_REPORT_BYTES = 8 * 2**20
"""About what a report holds at full pace. Much larger ones get fresh memory, and pay in page faults."""
_PIECE_BYTES = 2**19
_GROWTH = 4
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
            if (report := self._report()) != FetchReport():
                yield report

    def _report(self) -> FetchReport:
        report, reached, read = FetchReport(), dict[Partition, int](), 0
        for messages in self._pieces():
            if any(map(Message.error, messages)):
                messages = self._sort_out(messages, report, reached)
            for partition, offset in self._positions(messages).items():
                if offset > reached.get(partition, self._next[partition]):
                    reached[partition] = offset
            read += len(messages)
            gapless = sum(offset - self._next[partition] for partition, offset in reached.items()) == read
            for group in self._by_topic(messages):
                self._deliver(group, report, gapless=gapless)
            if self._stuck:
                break
        if not gapless:
            for partition, offset in reached.items():
                passed = range(self._next[partition], offset)
                report.losses += self._gaps[partition].losses(passed, report.deliveries)
        self._next |= reached
        report.reached = list(reached.items())
        return report

    def _pieces(self) -> Iterator[list[Any]]:
        """A report's messages, in one piece at least."""
        first = self._consumer.consume(1, 1)
        if first and self._order.pace is Pace.FULL:
            yield from self._gathered(first)
            return
        messages = first and first + self._consumer.consume(BATCH_MESSAGES, 0)
        if messages and self._order.pace is Pace.TRIAL:
            self._consumer.pause(self._consumer.assignment())
        yield messages

    def _gathered(self, piece: list[Message]) -> Iterator[list[Message]]:
        """From the first message on, until the report is full or has waited long enough.

        The client counts messages and not bytes, and one message says little of the next. So each step asks
        for only a few times as many as have been seen, and for no more than should fill a piece.
        """
        deadline = time.monotonic() + min(_GATHER_SECONDS, (_LAST_CALL - time.time()) % 1)
        count, size, given = len(piece), _size(piece), 0
        while size < _REPORT_BYTES and count < BATCH_MESSAGES:
            if len(piece) >= PIECE_MESSAGES or size - given >= _PIECE_BYTES // 2:
                yield piece
                piece, given = [], size
            fitting = 1 + _PIECE_BYTES * count // max(size, 1)
            wanted = min(fitting, _GROWTH * count, PIECE_MESSAGES, BATCH_MESSAGES - count)
            piece += (more := self._consumer.consume(wanted, max(deadline - time.monotonic(), 0)))
            if len(more) < wanted:
                break
            count, size = count + wanted, size + _size(more)
        yield piece

    def _positions(self, messages: list[Any]) -> dict[Partition, int]:
        if self._stuck:  # The client may be past messages that followed the fault.
            return {Partition(one.topic(), one.partition()): one.offset() + 1 for one in messages}
        # The client's position also passes the markers of transactions, which no message shows.
        positions = self._consumer.position([TopicPartition(*partition) for partition in self._next])
        return {Partition(at.topic, at.partition): at.offset for at in positions}

    def _by_topic(self, messages: list[Any]) -> list[list[Any]]:
        if len(self._topics) == 1:
            return [messages] if messages else []
        messages.sort(key=Message.topic)  # type: ignore[arg-type]
        return [list(group) for _, group in groupby(messages, Message.topic)]

    def _deliver(self, messages: list[Any], report: FetchReport, *, gapless: bool) -> None:
        """Add messages of one topic to its delivery. A report that has had a gap is never gapless again."""

        def column(field: Any) -> list[Any]:
            return list(map(field, messages))

        topic = messages[0].topic()
        if (delivery := next((one for one in report.deliveries if one.topic == topic), None)) is None:
            firsts = {at.number: offset for at, offset in self._next.items() if at.topic == topic}
            report.deliveries.append(delivery := Delivery(topic, firsts))
        if not gapless:
            delivery.numbering = delivery.offsets + column(Message.offset)
        if self._order.with_keys:
            delivery.keys += column(Message.key)
        timestamps = [stamp for _, stamp in map(Message.timestamp, messages)]
        delivery.add(column(Message.partition), timestamps, column(Message.value))

    def _sort_out(self, events: list[Any], report: FetchReport, ends: dict[Partition, int]) -> list[Any]:
        """The messages among the events. Faults go into the report, and partitions' ends into `ends`."""
        messages = []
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
                ends[partition] = max(event.offset(), ends.get(partition, self._next[partition]))
            elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                report.adrift.append(partition)
            elif error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                report.troubles.append((partition, f"Kafka does not let this client read {partition.topic}."))
            else:
                report.troubles.append((partition, f"{partition} cannot be read: {error.str()}."))
        return messages


def _size(messages: list[Message]) -> int:
    """About how many bytes their values hold, from a sample of them."""
    sample = messages[:: 1 + len(messages) // 64]
    return sum(map(len, sample)) * len(messages) // len(sample)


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
    gc.set_threshold(4 * BATCH_MESSAGES)  # Messages form no cycles, and looking for some is slow.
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
