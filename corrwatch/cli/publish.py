"""`corrwatch publish`."""

import sys
import time
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.errors import InputError
from corrwatch.cli import common
from corrwatch.cli.common import DayFirst, Files, From, MarketName, Symbol, Timezone, To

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
    start: From = None,
    end: To = None,
) -> None:
    """Send files to Kafka, in the order in which their rows happened."""
    from connectors.decoding.revisions import with_revised
    from connectors.files.replay import Replay
    from connectors.kafka.producer import Publisher
    from flows.markets import facts_of

    settings, read, started = common.settings_of(context), [0.0], time.time_ns()
    chosen = settings.market(market)
    topic, facts = writable_topic(chosen), facts_of(chosen.kind)
    batches = common.rows_of_files(
        chosen,
        files,
        read.append,
        symbol=symbol,
        timezone=timezone,
        day_first=day_first,
        start=start,
        end=end,
    )
    if_stopped = "Nothing was sent."
    common.interrupt_on_signals()
    try:
        with closing(Replay()) as replay:
            with common.progress("Reading", lambda: read[-1]):
                for rows in batches:
                    replay.add(rows.table, facts.decode(rows, chosen.settings, time.time_ns()))
            if replay.tally.total("rejected") and not replay.tally.total("used"):
                common.summarise_files(chosen.name, replay.tally)
            with (
                Publisher(settings.kafka.client_config(), topic) as publisher,
                common.progress("Publishing", lambda: replay.fraction_given),
            ):
                if_stopped = "Kafka may have only some of the rows. It is safe to publish the files again."
                for table in replay.tables(speed):
                    key = facts.instrument or "source"
                    publisher.send_table(
                        with_revised(table, started), key if key in table.column_names else None
                    )
                    if speed:
                        publisher.flush()
    except KeyboardInterrupt:
        print(f"Stopped. {if_stopped}", file=sys.stderr)
        raise typer.Exit(common.INTERRUPTED) from None
    common.print_summary(chosen.name, replay.tally)  # Only now, since rows that were not sent are not used.
    print(f"  {replay.rows:,} rows published to {topic}")
