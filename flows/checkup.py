"""Looking over an installation without changing it."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from tenacity import RetryError, Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from connectors.decoding.messages import MessageReader
from connectors.errors import InputError
from connectors.kafka.offsets import ANSWER_SECONDS, BrokerOffsets, OffsetQuery
from connectors.kafka.positions import Position
from connectors.kafka.reader import Delivery, Share, TopicReader
from corrwatch.archive import Archive
from corrwatch.archive.database import FILE_NAME
from corrwatch.archive.upkeep import verify
from corrwatch.clock import iso
from corrwatch.diagnosis import describe_market
from corrwatch.export import facts
from corrwatch.settings import Settings
from flows.ingest import rows_of
from flows.market import Market
from flows.topics import awaited_topics, message_readers, topics_of
from flows.watchdog import TEST_FILE

_SAMPLES = 3
_SHOWN_CHARACTERS = 200


class Problem(str):
    """A finding that needs mending."""


def findings(markets: Sequence[Market], settings: Settings) -> Iterator[str]:
    yield "The settings are valid."
    known = {f"CORRWATCH_{name.upper()}" for name in (*Settings.model_fields, "config")}
    for variable in sorted(os.environ):
        if variable.startswith("CORRWATCH_") and variable.split("__")[0] not in known:
            yield f"  {variable} is no setting of the service, and is not read by it."
    for look in (_archive_findings, _kafka_findings):
        try:
            yield from look(markets, settings)
        except InputError as error:
            yield Problem(error)
        except ConnectionError as error:
            yield Problem(f"There is no answer from {error}. Start it, or set CORRWATCH_KAFKA__BROKERS.")


def ask_for_test_alert(settings: Settings) -> None:
    request = settings.data_dir / TEST_FILE
    with Archive(settings.data_dir) as archive:
        try:
            request.touch()
            waiting = Retrying(
                retry=retry_if_not_result(bool), stop=stop_after_delay(10), wait=wait_fixed(0.25)
            )
            waiting(lambda: [logged for logged in archive.alerts.up() if logged.alert.name == "test"])
        except OSError as error:
            raise InputError(f"{request} cannot be written: {error.strerror}.") from None
        except RetryError:
            request.unlink()
            raise InputError(
                f"No service raised the alert. Is one running on {settings.data_dir}, with `test` on?"
            ) from None


def _archive_findings(markets: Sequence[Market], settings: Settings) -> Iterator[str]:
    folder = settings.data_dir.absolute()
    if not os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK):
        yield Problem(f"The service could not write to {folder}.")
    if not (folder / FILE_NAME).exists():
        yield f"There is no archive in {folder} yet, so no alert is armed. `backfill` or `run` makes one."
        return
    with Archive(folder) as archive:
        verify(archive.database)
        yield f"The archive in {folder} is sound, and takes {archive.database.size() / 1e6:,.1f} MB."
        for market in markets:
            yield f"{market.name}:"
            yield from (f"  {line}" for line in describe_market(archive, settings, market.name))
            rejects = archive.intake.rejects(market.name)
            for (outcome, reason), rows in sorted(archive.intake.tally(market.name).counts.items()):
                yield f"  {rows:,} rows {outcome}" + (f": {reason}" if reason else "")
                for reject in [reject for reject in rejects if reject.reason == reason][:_SAMPLES]:
                    yield f"    {iso(reject.seen_at)} {reject.place}: {reject.text}"


def _kafka_findings(markets: Sequence[Market], settings: Settings) -> Iterator[str]:
    sections = [settings.market(market.name) for market in markets]
    topics = [topic for section in sections for topic in topics_of(section)]
    answer = OffsetQuery(settings.kafka.client_config(), topics).ask()
    yield f"Kafka at {settings.kafka.brokers} answers."
    for market, section in zip(markets, sections, strict=True):
        for topic, reader in message_readers(market, settings).items():
            extents = [extent for partition, extent in answer.extents.items() if partition.topic == topic]
            if extents:
                held = sum(extent.high - extent.low for extent in extents)
                yield f"{topic} has {len(extents)} partitions and about {held:,} messages."
                samples = _last_messages(topic, answer, settings) if held else []
                yield from _trial(market, reader, samples, settings)
            elif topic in awaited_topics(section):
                yield Problem(f"Kafka has no topic {topic}. Create it, or set {market.name}.topics.")


def _last_messages(topic: str, answer: BrokerOffsets, settings: Settings) -> list[Delivery]:
    ends = {
        partition: Position(extent.topic_id, max(extent.high - _SAMPLES, extent.low))
        for partition, extent in answer.extents.items()
    }
    found: list[Delivery] = []
    with closing(
        TopicReader(settings.kafka.client_config(), [topic], lambda: answer, ends, Share())
    ) as reader:
        deadline = time.monotonic() + ANSWER_SECONDS
        while not found and time.monotonic() < deadline:
            deliveries, _ = reader.poll(0.5) or ([], None)
            found = [Delivery(topic, [message]) for delivery in deliveries for message in delivery.messages]
    return found[-_SAMPLES:]


def _trial(
    market: Market, reader: MessageReader, samples: list[Delivery], settings: Settings
) -> Iterator[str]:
    """Each message beside what the market makes of it."""
    unreadable = 0
    for sample in samples:
        text = (sample.values()[0] or b"")[:_SHOWN_CHARACTERS].decode(errors="replace")
        yield f"  {sample.place(0)}: {text}"
        decoded = market.decode(rows_of(sample, reader), settings, time.time_ns())
        table = market.as_rows(decoded.facts.slice(0, _SAMPLES))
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
