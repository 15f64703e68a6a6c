"""`corrwatch export`."""

import sys
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.errors import InputError
from corrwatch.cli import common
from corrwatch.cli.common import From, To
from flows.markets import facts_of

if TYPE_CHECKING:
    import pyarrow as pa


def export(
    context: typer.Context,
    subject: Annotated[str, typer.Argument(metavar="WATCH|alerts|changes", help="With --facts, a market.")],
    facts: Annotated[
        bool, typer.Option("--facts", help="The stored facts, which `backfill` reads back.")
    ] = False,
    markers: Annotated[
        bool,
        typer.Option("--markers", help="With --facts, also a row for each XRP ledger that was seen whole."),
    ] = False,
    start: From = None,
    end: To = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv or .parquet file to write. [default: print CSV]"),
    ] = None,
) -> None:
    """Export a watch's readings, the alerts, or the log of changes. It works while the service runs."""
    from corrwatch import export as tables
    from corrwatch.archive import Archive
    from corrwatch.archive.facts import FIRST_DAY, LAST_DAY
    from corrwatch.clock import to_day

    if output and output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--output {output}: its name must end in .csv or .parquet.")
    as_parquet = output is not None and output.suffix.lower() == ".parquet"
    settings, subject = common.settings_of(context), subject.lower()
    first, last = to_day(start.date()) if start else FIRST_DAY, to_day(end.date()) if end else LAST_DAY
    with Archive(settings.data_dir) as archive:
        if facts and subject in ("alerts", "changes"):
            raise InputError(f"--facts goes with a market, not with {subject}.")
        if subject == "alerts":
            table = tables.alerts(archive, settings, first, last)
        elif subject == "changes":
            table = tables.changes(archive, first, last)
        elif facts:
            market = settings.market(subject)
            own, stored = facts_of(market.kind), archive.market(market.name)
            stored.check_kind(market.kind.name)
            days = (own.read(stored.facts, day, market.settings) for day in stored.facts.days(first, last))
            days = (day if markers else own.without_markers(day) for day in days)
            rows = chain([own.as_rows(own.schema.empty_table())], map(own.as_rows, days))
            if as_parquet:
                _write_parquet(rows, output)
                return
            table = tables.facts(next(rows).column_names, rows)
        else:
            watch = settings.watch(subject)
            if outdated := tables.check_measured(archive, watch):
                print(outdated, file=sys.stderr)
            table = tables.readings(archive, watch, first, last)
        if as_parquet:
            _write_parquet(iter([tables.to_arrow(table)]), output)
            return
        with common.opened_output(output) as file, TextIOWrapper(file, encoding="utf-8", newline="") as out:
            tables.write_csv(table, out)


def _write_parquet(parts: Iterator["pa.Table"], output: Path | None) -> None:
    import pyarrow.parquet as pq

    first = next(parts)
    with (
        common.opened_output(output) as file,
        pq.ParquetWriter(file, first.schema, compression="zstd") as writer,
    ):
        for part in chain([first], parts):
            writer.write_table(part)
