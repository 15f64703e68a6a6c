"""`corrwatch history`."""

import logging
import signal
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from connectors.errors import InputError
from corrwatch.cli import common

WATCH_SECONDS = 60

log = logging.getLogger(__name__)


def history(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="The data folder of the running Prometheus.")],
    url: Annotated[str, typer.Option(help="Its address; it needs the admin API.")] = "http://127.0.0.1:9090",
    job: Annotated[str, typer.Option(help="The job under which it scrapes corrwatch.")] = "corrwatch",
    instance: Annotated[
        str | None, typer.Option(help="The instance label of that scrape. [default: the listen setting]")
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on, and follow the archive as it changes.")
    ] = False,
) -> None:
    """Put past readings into Prometheus. A second run is harmless, and brings in corrections."""
    settings = common.settings_of(context)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Unwinds, so that half-built blocks are removed.

    from corrwatch.archive import Archive
    from corrwatch.clock import HOUR, SECOND, iso
    from corrwatch.history.samples import past_samples
    from corrwatch.history.store import HistoryStore

    store = HistoryStore(url, folder, job, instance or settings.listen)

    def update(archive: Archive) -> None:
        watches, now = settings.watches, time.time_ns()
        held, since = store.replace(watches, lambda name: past_samples(archive, watches[name], now))
        change = "nothing changed" if since is None else f"written from {iso(since * SECOND)} on"
        print(f"Prometheus holds {held:,} past samples of {store.instance}: {change}.", flush=True)

    if not watch:
        with Archive(settings.data_dir) as archive:
            return update(archive)

    imported = None
    while True:
        try:
            with Archive(settings.data_dir) as archive:
                # Time alone brings samples due, so each new hour counts as a change.
                state = (
                    time.time_ns() // HOUR,
                    [archive.watch(one).records.readings() for one in settings.watches],
                )
                if state != imported:
                    update(archive)
                    imported = state
        except InputError as error:  # The service or Prometheus may not be up yet.
            log.warning("%s", error)
        time.sleep(WATCH_SECONDS)
