"""Looking over an installation without changing it."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import closing

from connectors.decoding.messages import MessageReader
from connectors.errors import InputError
from connectors.kafka.client import ANSWER_SECONDS
from connectors.kafka.offsets import BrokerOffsets, OffsetQuery
from connectors.kafka.positions import Position, Progress
from connectors.kafka.reader import Share, TopicReader
from connectors.kafka.reports import Delivery
from corrwatch.adoption import lacking_facts
from corrwatch.archive import Archive
from corrwatch.archive.database import FILE_NAME
from corrwatch.archive.upkeep import verify
from corrwatch.clock import iso
from corrwatch.diagnosis import describe_market, stored_readiness
from corrwatch.export import facts
from corrwatch.settings.loading import stray_variables
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Market
from corrwatch.status import State
from flows.ingest.kafka import rows_of
from flows.ingest.topics import message_readers, wanted_topics
from flows.markets import KINDS, facts_of
from flows.service.delivery import output_topic_of, receivers_of
from flows.service.pool import open_dask_pool

_SAMPLES = 3
_SHOWN_CHARACTERS = 200


class Problem(str):
    """A finding that needs mending."""


def findings(settings: Settings) -> Iterator[str]:
    yield "The settings are valid."
    for variable in stray_variables(KINDS):
        yield f"  {variable} is no setting of the service, and is not read by it."
    for look in (_delivery_findings, _archive_findings, _pool_findings, _kafka_findings):
        try:
            yield from look(settings)
        except InputError as error:
            yield Problem(error)
        except ConnectionError as error:
            yield Problem(f"There is no answer from {error}. Start it, or set CORRWATCH_KAFKA__BROKERS.")


def _delivery_findings(settings: Settings) -> Iterator[str]:
    output_topic_of(settings)
    for receiver in receivers_of(settings):
        yield f"{receiver.name} is an address of {receiver.service}; `check --test-alert` tries it."


def _archive_findings(settings: Settings) -> Iterator[str]:
    folder = settings.data_dir.absolute()
    if not os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK):
        yield Problem(f"The service could not write to {folder}.")
    if not (folder / FILE_NAME).exists():
        yield f"There is no archive in {folder} yet, so no alert is armed. `backfill` or `run` makes one."
        return
    with Archive(folder) as archive:
        verify(archive.database)
        yield f"The archive in {folder} is sound, and takes {archive.database.size() / 1e6:,.1f} MB."
        for one in archive.receivers.all():
            if one.trouble:
                yield Problem(one.trouble)
        for market in settings.markets.values():
            yield from _market_findings(market, archive, settings)


def _market_findings(market: Market, archive: Archive, settings: Settings) -> Iterator[str]:
    stored = archive.market(market.name)
    stored.check_kind(market.kind.name)
    yield f"{market.name}:"
    rejects = stored.intake.rejects()
    for (outcome, reason), rows in sorted(stored.intake.tally().counts.items()):
        yield f"  {rows:,} rows {outcome}" + (f": {reason}" if reason else "")
        for reject in [reject for reject in rejects if reject.reason == reason][:_SAMPLES]:
            yield f"    {iso(reject.seen_at)} {reject.place}: {reject.text}"
    lacking = {lacking_facts(archive, watch) for watch in settings.watches_of(market.name)}
    for line in describe_market(archive, settings, market):
        yield Problem(line.strip()) if line.strip() in lacking else f"  {line}"
    for watch in settings.watches_of(market.name):
        if (readiness := stored_readiness(archive, watch)) is None:
            yield f"  No service is running {watch.name}."
        elif readiness.state is State.BLIND:
            yield Problem(f"{watch.name} is blind. {readiness.cause}")
        else:
            yield f"  The service says of {watch.name}: {readiness.state}. {readiness.cause}".rstrip()


def _pool_findings(settings: Settings) -> Iterator[str]:
    if not (address := settings.pool_address):
        return
    with open_dask_pool(address, threading.Event()) as pool:
        workers = pool.workers()
    if workers.threads:
        yield f"Dask at {address} answers, and runs {sum(workers.threads.values()):,} jobs at a time."
        if not address.startswith("tls://"):
            yield "  Without tls://, whoever reaches its ports can run code there and here."
    yield from map(Problem, workers.left_out.values())
    if workers.trouble and not workers.left_out:
        yield Problem(workers.trouble)


def _kafka_findings(settings: Settings) -> Iterator[str]:
    query = OffsetQuery(settings.kafka.client_config(), *wanted_topics(settings))
    answer = query.ask()
    yield f"Kafka at {settings.kafka.brokers} answers."
    for market in settings.markets.values():
        for topic, reader in message_readers(market, settings.kafka).items():
            extents = [extent for partition, extent in answer.extents.items() if partition.topic == topic]
            if trouble := answer.troubles.get(topic):
                remedy = "" if topic in answer.unknown else f" Create it, or set {market.name}.topics."
                yield Problem(trouble + remedy)
            elif extents:
                held = sum(extent.high - extent.low for extent in extents)
                yield f"{topic} has {len(extents)} partitions and about {held:,} messages."
                if query.is_compacted(topic):
                    yield Problem(
                        f"{topic} is compacted, so all but each key's last message can vanish before it is "
                        "read. Set its cleanup.policy to delete."
                    )
                samples, trouble = _last_messages(topic, answer, settings) if held else ([], None)
                yield from [Problem(trouble)] if trouble else _trial(market, reader, samples)


def _last_messages(
    topic: str, answer: BrokerOffsets, settings: Settings
) -> tuple[list[Delivery], str | None]:
    """A few of them, one in each delivery, or else what is in the way."""
    ends = {
        partition: Position(extent.topic_id, max(extent.high - _SAMPLES, extent.low))
        for partition, extent in answer.extents.items()
    }
    found: list[Delivery] = []
    progress = Progress()
    with closing(TopicReader(settings.kafka.client_config(), [topic], lambda: answer, ends, Share())) as last:
        deadline = time.monotonic() + 3 * ANSWER_SECONDS
        while not (found or progress.trouble or progress.unread == {}) and time.monotonic() < deadline:
            found, progress = last.poll(0.5) or ([], progress)
    samples = [one.only(index) for one in found for index in range(len(one))[-_SAMPLES:]]
    return samples, progress.trouble


def _trial(market: Market, reader: MessageReader, samples: list[Delivery]) -> Iterator[str]:
    """Each message beside what the market makes of it."""
    unreadable, own = 0, facts_of(market.kind)
    for sample in samples:
        text = (sample.values()[0] or b"")[:_SHOWN_CHARACTERS].decode(errors="replace")
        yield f"  {sample.place(0)}: {text}"
        decoded = own.decode(rows_of(sample, reader), market.settings, time.time_ns())
        table = own.as_rows(decoded.facts.slice(0, _SAMPLES))
        header, *rows = facts(table.column_names, [table])
        for row in rows:
            yield "    -> " + " ".join(
                f"{n}={cell}" for n, cell in zip(header, row, strict=True) if cell is not None
            )
        for (outcome, reason), count in decoded.tally.counts.items():
            if outcome != "used":
                yield f"    -> {count:,} {outcome}: {reason}"
        unreadable += decoded.tally.total("rejected") == decoded.tally.total() > 0
    if samples and unreadable == len(samples):
        yield Problem(f"None of these messages can be used. Describe their layout in {market.name}.fields.")
