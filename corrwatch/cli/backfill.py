"""`corrwatch backfill`."""

import sys
from typing import Annotated

import typer

from corrwatch.cli import common
from corrwatch.cli.common import DayFirst, Files, MarketName, Symbol, Timezone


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
) -> None:
    """Load files into the archive, and compute the readings of the market's watches."""
    from corrwatch.archive import Archive
    from corrwatch.status import MarketStatus
    from flows.backfill import load, measure
    from flows.engine import Stopped

    settings, stop = common.settings_of(context), common.stop_on_signals()
    chosen, status, read = settings.market(market), MarketStatus(), [0.0]
    rows = common.rows_of_files(
        chosen, files, read.append, symbol=symbol, timezone=timezone, day_first=day_first
    )
    if_stopped = "The archive is as it was."
    with Archive(settings.data_dir, writable=True) as archive:
        try:
            with common.progress("Reading", lambda: read[-1]):
                tally = load(chosen, rows, archive, settings, stop, replace=replace)
            common.summarise_files(chosen.name, tally)
            if_stopped = "The rows are stored, and the next `backfill` or `run` finishes their readings."
            with common.progress("Measuring", status.fraction_measured):
                measure(chosen, archive, settings, status, stop)
        except Stopped:
            print(f"Stopped. {if_stopped}", file=sys.stderr)
            raise typer.Exit(common.INTERRUPTED) from None

        from corrwatch.diagnosis import describe_market

        for line in describe_market(archive, settings, chosen):
            print(common.printable(f"  {line}"))
