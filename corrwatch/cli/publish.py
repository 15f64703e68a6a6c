"""`corrwatch publish`."""

import time
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.errors import InputError
from corrwatch.cli import common
from corrwatch.cli.common import DayFirst, Files, MarketName, Symbol, Timezone

if TYPE_CHECKING:
    from corrwatch.settings.watches import Market


def writable_topic(market: "Market") -> str:
    """The market's native topic, unless the service would misread rows of our own in it."""
    from flows.ingest.topics import mapped_topics

    section = market.settings
    if section.native_topic in mapped_topics(section):
        raise InputError(
            f"{section.native_topic} is read through your mapping, so it cannot take corrwatch's own rows. "
            f"List it under {market.name}.topics, and give {market.name}.native_topic another name."
        )
    return section.native_topic


def _positive(speed: float | None) -> float | None:
    if speed is not None and not speed > 0:
        raise typer.BadParameter("must be above 0")
    return speed


def publish(
    context: typer.Context,
    market: MarketName,
    files: Files,
    speed: Annotated[
        float | None,
        typer.Option(callback=_positive, help="Times real time. [default: as fast as possible]"),
    ] = None,
    symbol: Symbol = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
) -> None:
    """Send files to Kafka, in the order in which their rows happened."""
    from connectors.files.replay import Replay
    from connectors.kafka.producer import Publisher
    from flows.markets import facts_of

    settings, read = common.settings_of(context), [0.0]
    chosen = settings.market(market)
    topic, facts = writable_topic(chosen), facts_of(chosen.kind)
    batches = common.rows_of_files(
        chosen, files, read.append, symbol=symbol, timezone=timezone, day_first=day_first
    )
    with closing(Replay()) as replay:
        with common.progress("Reading", lambda: read[-1]):
            for rows in batches:
                replay.add(rows.table, facts.decode(rows, chosen.settings, time.time_ns()))
        common.summarise_files(chosen.name, replay.tally)
        with (
            Publisher(settings.kafka.client_config(), topic) as publisher,
            common.progress("Publishing", lambda: replay.fraction_given),
        ):
            for table in replay.tables(speed):
                key = facts.instrument or "source"
                publisher.send_table(table, key if key in table.column_names else None)
                if speed:
                    publisher.flush()
    print(f"  {replay.rows:,} rows published to {topic}")
