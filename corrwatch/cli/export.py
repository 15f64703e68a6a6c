"""`corrwatch export`."""

import sys
from typing import Annotated

import typer

from connectors.errors import InputError
from corrwatch.cli import common
from corrwatch.cli.common import From, To
from flows.markets import facts_of


def export(
    context: typer.Context,
    subject: Annotated[str, typer.Argument(metavar="WATCH|alerts", help="With --facts, a market.")],
    facts: Annotated[
        bool, typer.Option("--facts", help="The stored facts, which `backfill` reads back.")
    ] = False,
    markers: Annotated[
        bool,
        typer.Option("--markers", help="With --facts, also a row for each XRP ledger that was seen whole."),
    ] = False,
    start: From = None,
    end: To = None,
) -> None:
    """Print a watch's readings, or the alerts, as CSV. It works while the service runs."""
    from corrwatch import export as tables
    from corrwatch.adoption import is_outdated
    from corrwatch.archive import Archive
    from corrwatch.archive.facts import FIRST_DAY, LAST_DAY
    from corrwatch.clock import to_day

    settings = common.settings_of(context)
    first, last = to_day(start.date()) if start else FIRST_DAY, to_day(end.date()) if end else LAST_DAY
    with Archive(settings.data_dir) as archive:
        if subject == "alerts":
            if facts:
                raise InputError("--facts goes with a market, not with alerts.")
            table = tables.alerts(archive, settings, first, last)
        elif facts:
            market = settings.market(subject)
            own, stored = facts_of(market.kind), archive.market(market.name)
            stored.check_kind(market.kind.name)
            days = (own.read(stored.facts, day, market.settings) for day in stored.facts.days(first, last))
            days = (day if markers else own.without_markers(day) for day in days)
            table = tables.facts(own.as_rows(own.schema.empty_table()).column_names, map(own.as_rows, days))
        else:
            watch = settings.watch(subject)
            measured = archive.watch(watch.name)
            if measured.memos.get("method") is None and archive.market(watch.market.name).facts.newest_day():
                raise InputError(
                    f"{watch.name} is new, and the next `run` or `backfill` computes its readings."
                )
            if is_outdated(measured, watch):
                print(
                    f"These readings were computed under other {watch.name} settings than the present ones, "
                    "or by an earlier version.",
                    file=sys.stderr,
                )
            table = tables.readings(archive, watch, first, last)
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
            tables.write_csv(table, out)
