"""`corrwatch backfill`."""

from typing import Annotated

import typer

from corrwatch.cli import common
from corrwatch.cli.common import DayFirst, DryRun, Files, From, MarketName, Symbol, Timezone, To


def backfill(
    context: typer.Context,
    market: MarketName,
    files: Files,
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
    from corrwatch.cli.changing import change_facts
    from flows.backfill import stage

    settings, stop = common.settings_of(context), common.stop_on_signals()
    chosen, read = settings.market(market), [0.0]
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
