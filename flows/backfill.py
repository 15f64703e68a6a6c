"""Rows into the archive, and then every period that has ended by the wall clock."""

import threading
import time
from collections.abc import Iterable

from connectors.decoding.revisions import stamped
from connectors.errors import InputError
from connectors.rows import Rows, Tally
from corrwatch.adoption import adopt_settings, note_reloaded
from corrwatch.archive import Archive
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Market
from corrwatch.status import MarketStatus
from flows.engine import Stopped
from flows.ingest.fact_writer import FactWriter
from flows.ingest.files import ingest_files
from flows.measure.scheduler import Mode
from flows.measure.watches import Watches
from flows.service.pool import ProcessPool


def load(
    market: Market,
    rows: Iterable[Rows],
    archive: Archive,
    settings: Settings,
    stop: threading.Event,
    *,
    replace: bool = False,
) -> Tally:
    """All or nothing: if a file is refused, or `stop` is set, the archive stays as it was."""
    stored, revision = archive.market(market.name), time.time_ns()
    with archive.transaction():
        adopt_settings(archive, settings, market)
        writer = FactWriter(market, stored, replace=replace)
        ingest_files(market, (stamped(batch, revision) for batch in rows), writer, stop)
        if stop.is_set():
            raise Stopped
        writer.commit()
        if writer.days:
            note_reloaded(stored, min(writer.days), max(writer.days))
    return writer.total


def measure(
    market: Market, archive: Archive, settings: Settings, status: MarketStatus, stop: threading.Event
) -> None:
    """Each day is kept as it is done, so after a stop the next `backfill` or `run` goes on from there.

    If a watch fails, the others are finished before its exception is raised.
    """
    status.watermark = time.time_ns() - market.settings.feed_delay
    with ProcessPool(settings.pool_processes, stop) as pool:
        Watches(market, archive, settings, status, pool.map, Mode.BACKFILL, stop).measure()
    if stop.is_set():
        raise Stopped
    for name, watch in status.watches.items():
        if isinstance(watch.failure, InputError):
            raise InputError(f"Measuring {name} failed: {watch.failure}")
        if watch.failure:
            watch.failure.add_note(f"This happened while measuring {name}.")
            raise watch.failure
