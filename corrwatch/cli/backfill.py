"""`corrwatch backfill`."""

from pathlib import Path
from typing import Annotated

import typer

from connectors.errors import InputError
from corrwatch.cli import common
from corrwatch.cli.common import DayFirst, DryRun, From, MarketName, Symbol, Timezone, To


def backfill(
    context: typer.Context,
    market: MarketName,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...", help="Files, zip archives or folders. With none, it only computes readings."
        ),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overrule what is stored for the files' instruments and dates.")
    ] = False,
    symbol: Symbol = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    start: From = None,
    end: To = None,
    dry_run: DryRun = False,
) -> None:
    """Load files into the archive, and compute the readings. It works while the service runs."""
    from msgspec import structs

    from corrwatch.archive import MarketArchive
    from corrwatch.archive.changes import Change
    from corrwatch.cli.changing import change_facts, measure_stored
    from flows.backfill import stage

    settings, stop = common.settings_of(context), common.stop_on_signals()
    chosen, read = settings.market(market), [0.0]
    if not files:
        if replace or dry_run or symbol or timezone or start or end or day_first is not None:
            raise InputError("The options of `backfill` are about files, and none is named.")
        measure_stored(settings, chosen, stop)
        return
    rows = common.rows_of_files(
        chosen,
        files,
        read.append,
        symbol=symbol,
        timezone=timezone,
        day_first=day_first,
        start=start,
        end=end,
    )

    def read_files(archive: MarketArchive, staged: MarketArchive) -> Change:
        with common.progress("Reading", lambda: read[-1]):
            change, tally = stage(chosen, rows, archive, staged, stop, replace=replace)
        common.summarise_files(chosen.name, tally)
        return structs.replace(change, files=tuple(common.printable(str(path)) for path in files))

    change_facts(settings, chosen, read_files, stop, dry_run=dry_run)
