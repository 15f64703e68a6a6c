"""The ingest flow of the service: Kafka partitions -> decode -> facts -> archive."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import bytewax.operators as op
import numpy as np
import pyarrow as pa
from bytewax.dataflow import Dataflow

from connectors.decoding.avro import RegistryUnavailable
from connectors.decoding.checks import CLOCK_SKEW
from connectors.decoding.columns import Integers
from connectors.decoding.messages import MessageReader
from connectors.kafka.offsets import OffsetPoller
from connectors.kafka.positions import Partition, Position, Progress
from connectors.kafka.reader import BACKLOG_MESSAGES, Share, TopicReader
from connectors.kafka.reports import Delivery
from connectors.rows import Decoded, Indices, Rows, Tally
from corrwatch.settings.service import KafkaSettings
from corrwatch.settings.watches import Market
from flows.engine import Batches, FlowRun
from flows.ingest.decoding import decode_rows
from flows.ingest.topics import message_readers, topics_of

log = logging.getLogger(__name__)

_MILLISECOND = 10**6
_ROUND_SECONDS = 0.15
"""How long a worker with no backlog waits for messages, over all its markets."""
_CLOSING_SECONDS = 0.04
"""The part of each second in which the broker's answer, and the messages that it counts, usually come."""
_ASK_REGISTRY_EVERY = 2.0


@dataclass(frozen=True)
class Polled:
    reader: int
    progress: Progress
    deliveries: list[tuple[Delivery, Rows]] = field(default_factory=list)


@dataclass(frozen=True)
class DecodedBatch:
    """What one poll comes to. It is small, and all that crosses between workers."""

    reader: int
    progress: Progress
    parts: list[tuple[pa.Table, Tally]] = field(default_factory=list)
    event_times: dict[Partition, int] = field(default_factory=dict)
    """The newest in this batch, by partition."""


@dataclass(frozen=True)
class KafkaInput:
    """One market's way in from Kafka."""

    market: Market
    saved: Mapping[Partition, Position]
    write: Callable[[DecodedBatch], None] | None
    """None in a process that does not hold the archive."""
    cuts: Callable[[], Sequence[int]]
    """Gives the revisions of the market's edits."""


class PollTimer:
    """How long a poll waits for messages.

    The markets take turns on the workers. So none waits long while any has a backlog, or just after a whole
    second, when a period can close.
    """

    def __init__(self, markets: int) -> None:
        self._wait, self._hurry_until = _ROUND_SECONDS / markets, 0.0
        self.polled_at = 0.0

    def wait(self) -> float:
        self.polled_at, into_second = time.monotonic(), time.time() % 1
        if self.polled_at < self._hurry_until:
            return 0.002
        return 0.005 if into_second < _CLOSING_SECONDS else min(self._wait, 1.005 - into_second)

    def note(self, progress: Progress) -> None:
        if sum((progress.unread or {}).values()) > BACKLOG_MESSAGES:
            self._hurry_until = time.monotonic() + 0.25


def kafka_flow(
    inputs: list[KafkaInput], kafka: KafkaSettings, poller: OffsetPoller, timer: PollTimer, run: FlowRun
) -> Dataflow:
    """One branch for each market. They share a flow so that a cluster needs one port."""
    flow = Dataflow("ingest")
    for one in inputs:
        name, decode = one.market.name, _decoder(one)
        polls = op.input(f"{name}_kafka", flow, run.source(_polls(one, kafka, poller, timer)))
        batches = op.filter_map_value(f"{name}_decode", polls, run.guarded(decode))
        op.output(f"{name}_archive", batches, run.sink(one.write))
    return flow


def _polls(
    source: KafkaInput, kafka: KafkaSettings, poller: OffsetPoller, timer: PollTimer
) -> Callable[[int, int], Batches[tuple[str, Polled]]]:
    market, readers = source.market, message_readers(source.market, kafka)

    def read(deliveries: list[Delivery]) -> list[tuple[Delivery, Rows]]:
        return [(delivery, rows_of(delivery, readers[delivery.topic])) for delivery in deliveries]

    def polled(worker: int, reader: TopicReader, thread: ThreadPoolExecutor) -> Iterator[Polled | None]:
        """One for each turn on the worker. It is shared, so a Schema Registry is asked in a thread."""
        drained_at = 0
        while True:
            if not (news := reader.poll(timer.wait())):
                yield None
                continue
            deliveries, progress = news
            timer.note(progress)
            if deliveries and kafka.schema_registry:
                while True:
                    attempt = thread.submit(read, deliveries)
                    yield from _awaited(attempt, timer)
                    if not isinstance(outage := attempt.exception(), RegistryUnavailable):
                        break
                    yield Polled(worker, Progress(drained_at=drained_at, trouble=str(outage)))
                    yield from _awaited(thread.submit(time.sleep, _ASK_REGISTRY_EVERY), timer)
                yield Polled(worker, progress, attempt.result())
            else:
                yield Polled(worker, progress, read(deliveries))
            drained_at = progress.drained_at

    def polls(worker: int, workers: int) -> Batches[tuple[str, Polled]]:
        reader = TopicReader(
            kafka.client_config(),
            topics_of(market.settings),
            poller.latest,
            source.saved,
            Share(worker, workers),
            skip_history=market.settings.start == "latest",
            with_keys=any(one.needs_envelope for one in readers.values()),
        )
        trouble = None
        with closing(reader), ThreadPoolExecutor(1, "registry") as thread:
            for one in polled(worker, reader, thread):
                if one and one.progress.trouble != trouble:
                    trouble = one.progress.trouble
                    _log_trouble(market, trouble)
                yield [(market.name, one)] if one else []

    return polls


def _awaited(job: Future[Any], timer: PollTimer) -> Iterator[None]:
    """Gives up its turns until the job is done."""
    while not wait([job], timer.wait()).done:
        yield None


def _log_trouble(market: Market, trouble: str | None) -> None:
    if trouble:
        log.warning("%s is held up: %s", market.name, trouble)
    else:
        log.info("%s is read whole again", market.name)


def _decoder(source: KafkaInput) -> Callable[[Polled], DecodedBatch]:
    def decode(polled: Polled) -> DecodedBatch:
        batch = DecodedBatch(polled.reader, polled.progress)
        for delivery, rows in polled.deliveries:
            decoded = decode_rows(source.market, rows, source.cuts())
            batch.parts.append((decoded.facts, decoded.tally))
            batch.event_times.update(_newest_by_partition(delivery, rows, decoded))
        return batch

    return decode


def rows_of(delivery: Delivery, reader: MessageReader) -> Rows:
    rows = reader.read_plain(delivery.pieces(), delivery.place)
    if rows is None:
        timestamps = [None if at < 0 else at for at in delivery.timestamps] if reader.needs_envelope else None
        rows = reader.read(delivery.values(), delivery.place, delivery.keys, timestamps)
    message, latest = rows.message, (time.time_ns() + CLOCK_SKEW) // _MILLISECOND
    assert message is not None

    def revisions(chosen: Indices) -> Integers:
        stamps = np.asarray(delivery.timestamps)[message[chosen]].clip(0)
        # A producer whose clock is ahead must not overrule the corrections that are yet to come.
        # Its messages keep their order: each millisecond ahead counts as a nanosecond.
        revised: Integers = stamps.clip(1, latest) * _MILLISECOND + (stamps - latest).clip(0, CLOCK_SKEW)
        return revised

    return replace(rows, revisions=revisions)


def _newest_by_partition(delivery: Delivery, rows: Rows, decoded: Decoded) -> dict[Partition, int]:
    partitions = np.asarray(delivery.partitions)
    newest = np.zeros(partitions.max() + 1, np.int64)
    np.maximum.at(newest, partitions[rows.message], decoded.times)
    return {Partition(delivery.topic, partition): at for partition, at in enumerate(newest.tolist()) if at}
