"""Telling the offsets that compaction took from those that transactions use up."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import pairwise
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition
from msgspec import json

from connectors.kafka.client import connect
from connectors.kafka.positions import Loss, Partition
from connectors.kafka.reports import BATCH_MESSAGES, Delivery, Start

_MARKERS_IN_A_ROW = 16
"""A longer gap is always looked into."""
_PATIENCE_SECONDS = 10.0


class Gaps:
    """The offsets of one partition that a reader passes without getting a message.

    Markers and aborted messages are still in the log, and what compaction took is not. So where there are
    gaps, the log is read again and its records are counted. Compaction works from the oldest message on: once
    a stretch has proved whole, gaps no longer than those in it need no second reading.
    """

    def __init__(self, config: Mapping[str, object], start: Start) -> None:
        self._config, self._partition, self._owed_from = config, start.partition, start.owed_from
        self._counted_to = self._absent = self._harmless = 0

    def losses(self, passed: range, deliveries: Sequence[Delivery]) -> list[Loss]:
        first = max(passed.start, self._owed_from)
        read = [
            offset
            for delivery in deliveries
            if delivery.topic == self._partition.topic
            for number, offset in zip(delivery.partitions, delivery.offsets, strict=True)
            if number == self._partition.number and offset >= first
        ]
        gaps = [range(a + 1, b) for a, b in pairwise([first - 1, *read, passed.stop]) if b > a + 1]
        if (longest := max(map(len, gaps), default=0)) <= self._harmless:
            return []
        span = range(gaps[0].start, gaps[-1].stop)
        if span.stop > self._counted_to:
            self._absent, self._counted_to = _count_absent(self._config, self._partition, span)
            self._harmless = 0 if self._absent else min(longest, _MARKERS_IN_A_ROW)
        lost = min(sum(map(len, gaps)), self._absent)
        self._absent -= lost
        summary = (
            f"Compaction took {lost:,} of the offsets {span[0]} to {span[-1]} of {self._partition} "
            "before they were read."
        )
        return [Loss(lost, summary)] if lost else []


def _count_absent(config: Mapping[str, object], partition: Partition, span: range) -> tuple[int, int]:
    """How many offsets hold no record, from the span's start to an offset at or past its end; and that one.

    No consumer is shown a marker, but librdkafka's statistics count it among the messages received.
    """
    statistics: list[str] = []
    counting = {
        "isolation.level": "read_uncommitted",
        "statistics.interval.ms": 20,
        "stats_cb": statistics.append,
    }
    with closing(connect(Consumer, {**config, **counting})) as consumer:
        consumer.assign([TopicPartition(*partition, span.start)])
        absent, reached, moved_at = None, 0, time.monotonic()
        while time.monotonic() - moved_at < _PATIENCE_SECONDS:
            consumer.consume(BATCH_MESSAGES, 0.02)
            if not statistics or not (state := _state(statistics.pop(), partition)):
                continue
            statistics.clear()
            before, absent = absent, state["next_offset"] - span.start - state["rxmsgs"]
            if state["next_offset"] > reached:
                reached, moved_at = state["next_offset"], time.monotonic()
            # The two figures are not updated at one instant, so one reading of them is not trusted.
            if reached >= span.stop and absent == before:
                return max(absent, 0), reached
    raise KafkaException(KafkaError(KafkaError._TIMED_OUT, "a second reading of its gaps timed out"))


def _state(statistics: str, partition: Partition) -> Any:
    topic = json.decode(statistics)["topics"].get(partition.topic, {})
    return topic.get("partitions", {}).get(str(partition.number))
