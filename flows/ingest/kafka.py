"""The ingest flow of the service: Kafka partitions -> decode -> facts -> archive."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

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
from connectors.kafka.reader import BATCH_MESSAGES, Delivery, Share, TopicReader
from connectors.rows import Decoded, Indices, Rows, Tally
from corrwatch.settings.service import KafkaSettings
from corrwatch.settings.watches import Market
from flows.engine import Batches, FlowRun, Stopped
from flows.ingest.decoding import decode_rows
from flows.ingest.topics import message_readers, topics_of

log = logging.getLogger(__name__)

_MILLISECOND = 10**6
_ROUND_SECONDS = 0.15
"""How long a worker with no backlog waits for messages, over all its markets. It lets batches form."""


@dataclass(frozen=True)
class Polled:
    reader: int
    deliveries: list[Delivery]
    progress: Progress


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

    While any market has a backlog, none waits for messages, since they take turns on the workers.
    """

    def __init__(self, markets: int) -> None:
        self._wait, self._hurry_until = _ROUND_SECONDS / markets, 0.0
        self.polled_at = 0.0

    def wait(self) -> float:
        self.polled_at = time.monotonic()
        return 0.002 if self.polled_at < self._hurry_until else self._wait

    def note(self, progress: Progress) -> None:
        if sum((progress.unread or {}).values()) > BATCH_MESSAGES:
            self._hurry_until = time.monotonic() + 0.25


def kafka_flow(
    inputs: list[KafkaInput], kafka: KafkaSettings, poller: OffsetPoller, timer: PollTimer, run: FlowRun
) -> Dataflow:
    """One branch for each market. They share a flow so that a cluster needs one port."""
    flow = Dataflow("ingest")
    for one in inputs:
        name, decode = one.market.name, _decoder(one, kafka, run.stop)
        polls = op.input(f"{name}_kafka", flow, run.source(_polls(one, kafka, poller, timer)))
        batches = op.filter_map_value(f"{name}_decode", polls, run.guarded(decode))
        op.output(f"{name}_archive", batches, run.sink(one.write))
    return flow


def _polls(
    source: KafkaInput, kafka: KafkaSettings, poller: OffsetPoller, timer: PollTimer
) -> Callable[[int, int], Batches[tuple[str, Polled]]]:
    market = source.market

    def polls(worker: int, workers: int) -> Batches[tuple[str, Polled]]:
        reader = TopicReader(
            kafka.client_config(),
            topics_of(market.settings),
            poller.latest,
            source.saved,
            Share(worker, workers),
            skip_history=market.settings.start == "latest",
        )
        with closing(reader):
            while True:
                if news := reader.poll(timer.wait()):
                    timer.note(news[1])
                yield [(market.name, Polled(worker, *news))] if news else []

    return polls


def _decoder(
    source: KafkaInput, kafka: KafkaSettings, stop: threading.Event
) -> Callable[[Polled], DecodedBatch]:
    readers = message_readers(source.market, kafka)

    def read(delivery: Delivery) -> Rows:
        while True:
            try:
                return rows_of(delivery, readers[delivery.topic])
            except RegistryUnavailable as outage:
                log.warning("Waiting: %s", outage)
                if stop.wait(5):
                    raise Stopped from outage

    def decode(polled: Polled) -> DecodedBatch:
        batch = DecodedBatch(polled.reader, polled.progress)
        for delivery in polled.deliveries:
            rows = read(delivery)
            decoded = decode_rows(source.market, rows, source.cuts())
            batch.parts.append((decoded.facts, decoded.tally))
            batch.event_times.update(_newest_by_partition(delivery, rows, decoded))
        return batch

    return decode


def rows_of(delivery: Delivery, reader: MessageReader) -> Rows:
    keys, timestamps = delivery.envelopes() if reader.needs_envelope else (None, None)
    rows = reader.read(delivery.values(), delivery.place, keys, timestamps)
    message, latest = rows.message, (time.time_ns() + CLOCK_SKEW) // _MILLISECOND
    assert message is not None

    def revisions(chosen: Indices) -> Integers:
        # A producer whose clock is ahead must not overrule the corrections that are yet to come.
        stamps: Integers = delivery.timestamps(message[chosen]).clip(1, latest)
        return stamps * _MILLISECOND

    return replace(rows, revisions=revisions)


def _newest_by_partition(delivery: Delivery, rows: Rows, decoded: Decoded) -> dict[Partition, int]:
    partitions = delivery.partitions()
    newest = np.zeros(partitions.max() + 1, np.int64)
    np.maximum.at(newest, partitions[rows.message], decoded.times)
    return {Partition(delivery.topic, partition): at for partition, at in enumerate(newest.tolist()) if at}
