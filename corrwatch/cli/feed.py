"""`corrwatch feed`."""

import logging
import signal
from contextlib import suppress
from enum import StrEnum
from typing import Annotated

import typer

from corrwatch.cli import common
from corrwatch.cli.publish import writable_topic

log = logging.getLogger(__name__)


class FeedSource(StrEnum):
    crypto = "crypto"
    xrpl = "xrpl"
    oanda = "oanda"
    dukascopy = "dukascopy"
    alpaca = "alpaca"
    yahoo = "yahoo"


def feed(
    context: typer.Context,
    source: Annotated[FeedSource, typer.Argument(help="oanda and alpaca need a key; the others do not.")],
    market: Annotated[
        str | None,
        typer.Option(help="The market to feed. [default: crypto, fx, equity or xrp, as the source has it]"),
    ] = None,
    reload: Annotated[
        bool, typer.Option("--reload", help="Ignore the checkpoint in Kafka, and load the history again.")
    ] = False,
    idle_if_off: Annotated[
        bool, typer.Option("--idle-if-off", help="If the market is switched off, wait and do not fail.")
    ] = False,
) -> None:
    """Copy a live source into Kafka, with its history and without gaps."""
    # A feed waits for brokers and servers, so a signal must interrupt it and not just raise a flag.
    common.interrupt_on_signals()
    with suppress(KeyboardInterrupt):
        _run(context, source, market, reload, idle_if_off)
    log.info("Stopped")


def _run(
    context: typer.Context, source: FeedSource, name: str | None, reload: bool, idle_if_off: bool
) -> None:
    from connectors.feeds.publisher import CheckpointedPublisher
    from connectors.feeds.runner import FeedRunner
    from corrwatch.feed_sources import make_feed, market_to_feed, settings_to_raise

    settings = common.settings_of(context)
    chosen = make_feed(source, settings.feeds)
    if idle_if_off and (name or chosen.market) in settings.switched_off:
        log.info("%s is switched off, so this feed does nothing", name or chosen.market)
        signal.pause()  # A supervisor would start it again and again if it ended.
    market = market_to_feed(settings, chosen, name)
    topic = writable_topic(market)
    log.info("Feeding %s into %s at %s", source, topic, settings.kafka.brokers)
    if needed := settings_to_raise(market, chosen):
        log.warning(
            "This source is slower than the settings expect. Run the service with %s", " ".join(needed)
        )
    with CheckpointedPublisher(settings.kafka.client_config(), topic, chosen, reload=reload) as publisher:
        FeedRunner(chosen, publisher, settings.feeds.retry_seconds).run()
