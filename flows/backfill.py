"""Rows into the archive, and then every period that has ended by the wall clock."""

import threading
import time
from collections.abc import Iterable

from connectors.decoding.revisions import stamped
from connectors.errors import InputError
from connectors.rows import Rows, Tally
from corrwatch.adoption import adopt_settings
from corrwatch.archive import Archive, MarketArchive
from corrwatch.archive.changes import Change
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Market
from corrwatch.status import MarketStatus
from flows.changes.inbox import Submission
from flows.changes.making import make
from flows.engine import Stopped
from flows.ingest.fact_writer import FactWriter
from flows.ingest.files import ingest_files
from flows.markets import facts_of
from flows.measure.scheduler import Mode
from flows.measure.watches import Watches
from flows.service.pool import open_pool


def stage(
    market: Market,
    rows: Iterable[Rows],
    archive: MarketArchive,
    staged: MarketArchive,
    stop: threading.Event,
    *,
    replace: bool = False,
) -> tuple[Change, Tally]:
    """Put the rows' facts into `staged`, and return the change that would make them count."""
    revision, writer = time.time_ns(), FactWriter(market, archive, staged, replace=replace)
    ingest_files(market, (stamped(batch, revision) for batch in rows), archive.changes.cuts(), writer, stop)
    if stop.is_set():
        raise Stopped
    writer.commit()
    days, column = staged.facts.days() or [0], facts_of(market.kind).instrument
    change = Change(
        market=market.name,
        action="replace" if replace else "load",
        first=days[0],
        last=days[-1],
        revision=revision,
        column=column,
        aliases=market.settings.former_names() if replace and column else {},
        versioned=facts_of(market.kind).versioned if replace else None,
    )
    return change, writer.total


def load(
    market: Market,
    rows: Iterable[Rows],
    archive: Archive,
    settings: Settings,
    stop: threading.Event,
    *,
    replace: bool = False,
) -> Tally:
    """For the process that writes the archive. If `stop` is set, the facts stay as they were."""
    stored = archive.market(market.name)
    stored.check_kind(market.kind.name)
    with Submission(archive.database.path.parent, market) as own:
        change, tally = stage(market, rows, stored, own.staged, stop, replace=replace)
        adopt_settings(archive, settings, market)
        make(market, stored, own.named(change), own.staged, stop)
    return tally


def measure(
    market: Market, archive: Archive, settings: Settings, status: MarketStatus, stop: threading.Event
) -> None:
    """Each day is kept as it is done, so after a stop the next `backfill` or `run` goes on from there.

    If a watch fails, the others are finished before its exception is raised.
    """
    status.watermark = time.time_ns() - market.settings.feed_delay
    with open_pool(settings, stop) as pool:
        Watches(market, archive, settings, status, pool.map, Mode.BACKFILL, stop).measure()
    if stop.is_set():
        raise Stopped
    for name, watch in status.watches.items():
        if isinstance(watch.failure, InputError):
            raise InputError(f"Measuring {name} failed: {watch.failure}")
        if watch.failure:
            watch.failure.add_note(f"This happened while measuring {name}.")
            raise watch.failure
