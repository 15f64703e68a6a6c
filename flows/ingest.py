"""The first stage: Kafka partitions or files -> decode -> facts -> archive."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field

import bytewax.operators as op
import numpy as np
import pyarrow as pa
from bytewax.dataflow import Dataflow

from connectors.decoding.avro import RegistryUnavailable
from connectors.decoding.messages import MessageReader
from connectors.kafka.offsets import OffsetPoller
from connectors.kafka.positions import Partition, Position, Progress
from connectors.kafka.reader import BATCH_MESSAGES, Delivery, Share, TopicReader
from connectors.rows import Decoded, Rows, Tally
from corrwatch.settings import Settings
from flows.depositor import Depositor
from flows.engine import ArchiveSink, Batches, GeneratorSource, Stopped, to_archive
from flows.market import Market
from flows.topics import message_readers, topics_of

log = logging.getLogger(__name__)

_ROUND_SECONDS = 0.15
"""How long a worker with no backlog waits for messages, over all its markets. It lets batches form."""


@dataclass(frozen=True)
class Polled:
    reader: int
    deliveries: list[Delivery]
    progress: Progress


@dataclass(frozen=True)
class Batch:
    """What one poll comes to. It is small, and all that crosses between workers."""

    reader: int
    progress: Progress
    parts: list[tuple[pa.Table, Tally]] = field(default_factory=list)
    event_times: dict[Partition, int] = field(default_factory=dict)
    """The newest in this batch, by partition."""


@dataclass(frozen=True)
class Inlet:
    """One market's way in from Kafka."""

    market: Market
    saved: Mapping[Partition, Position]
    write: Callable[[Batch], None] | None
    """None in a process that does not hold the archive."""


class Pace:
    """While any market has a backlog, none waits for messages, since they take turns on the workers."""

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
    inlets: list[Inlet], settings: Settings, poller: OffsetPoller, pace: Pace, stop: threading.Event
) -> Dataflow:
    """One branch for each market. They share a flow so that a cluster needs one port."""
    flow = Dataflow("ingest")
    for inlet in inlets:
        name = inlet.market.name
        polls = op.input(f"{name}_kafka", flow, GeneratorSource(_polls(inlet, settings, poller, pace), stop))
        batches = op.map(f"{name}_decode", polls, _decoder(inlet.market, settings, stop))
        op.output(f"{name}_archive", op.map(f"{name}_key", batches, to_archive), ArchiveSink(inlet.write))
    return flow


def file_flow(
    market: Market, rows: Iterable[Rows], settings: Settings, depositor: Depositor, stop: threading.Event
) -> Dataflow:
    def read(worker: int, workers: int) -> Batches[Rows]:
        for batch in rows:
            yield [batch]

    def decode(batch: Rows) -> Decoded:
        return market.decode(batch, settings, time.time_ns())

    def deposit(decoded: Decoded) -> None:
        depositor.add(decoded.facts, decoded.tally)
        if depositor.is_full:
            depositor.commit()

    flow = Dataflow(f"{market.name}_backfill")
    batches = op.input("files", flow, GeneratorSource(read, stop))
    decoded = op.map("decode", batches, decode)
    op.output("archive", op.map("key", decoded, to_archive), ArchiveSink(deposit))
    return flow


def _polls(
    inlet: Inlet, settings: Settings, poller: OffsetPoller, pace: Pace
) -> Callable[[int, int], Batches[Polled]]:
    section = settings.market(inlet.market.name)

    def polls(worker: int, workers: int) -> Batches[Polled]:
        reader = TopicReader(
            settings.kafka.client_config(),
            topics_of(section),
            poller.latest,
            inlet.saved,
            Share(worker, workers),
            skip_history=section.start == "latest",
        )
        with closing(reader):
            while True:
                if news := reader.poll(pace.wait()):
                    pace.note(news[1])
                yield [Polled(worker, *news)] if news else []

    return polls


def _decoder(market: Market, settings: Settings, stop: threading.Event) -> Callable[[Polled], Batch]:
    readers = message_readers(market, settings)

    def read(delivery: Delivery) -> Rows:
        while True:
            try:
                return rows_of(delivery, readers[delivery.topic])
            except RegistryUnavailable as outage:
                log.warning("Waiting: %s", outage)
                if stop.wait(5):
                    raise Stopped from outage

    def decode(polled: Polled) -> Batch:
        batch = Batch(polled.reader, polled.progress)
        for delivery in polled.deliveries:
            rows = read(delivery)
            decoded = market.decode(rows, settings, time.time_ns())
            batch.parts.append((decoded.facts, decoded.tally))
            batch.event_times.update(_newest_by_partition(delivery, rows, decoded))
        return batch

    return decode


def rows_of(delivery: Delivery, reader: MessageReader) -> Rows:
    keys, timestamps = delivery.envelopes() if reader.needs_envelope else (None, None)
    return reader.read(delivery.values(), delivery.place, keys, timestamps)


def _newest_by_partition(delivery: Delivery, rows: Rows, decoded: Decoded) -> dict[Partition, int]:
    partitions = delivery.partitions()
    newest = np.zeros(partitions.max() + 1, np.int64)
    np.maximum.at(newest, partitions[rows.message], decoded.times)
    return {Partition(delivery.topic, partition): at for partition, at in enumerate(newest.tolist()) if at}
