"""`corrwatch backtest`."""

from __future__ import annotations

import shlex
import shutil
import sys
import textwrap
from io import TextIOWrapper
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from connectors.errors import InputError
from corrwatch.cli import common
from corrwatch.cli.common import From, To, WatchName

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from corrwatch.backtest.results import Results
    from corrwatch.backtest.trials import Trial
    from corrwatch.settings.service import Settings
    from corrwatch.visual.tables import Table

_TEXT_WIDTH = 110
_UNBOUNDED = 10_000
"""The width of a table that goes to a file or a pipe, in which a row is to stay one line."""


def backtest(
    context: typer.Context,
    watch: WatchName,
    events: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="What the alerts should catch: a table of time or date, and event."
        ),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=A,B", help="Try these values of a setting, in every combination."),
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="N/year", help="Find the quantiles that keep warnings and critical notices within this."
        ),
    ] = None,
    start: From = None,
    end: To = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE.html", help="Also write them as a page, with timelines."
        ),
    ] = None,
) -> None:
    """Show what a watch's alerts would have done. It changes nothing, and works while the service runs."""
    from corrwatch.adoption import advice
    from corrwatch.archive import Archive
    from corrwatch.backtest.budget import notices_a_year
    from corrwatch.backtest.events import read_events
    from corrwatch.backtest.grid import combinations
    from corrwatch.backtest.results import Results
    from corrwatch.markets.stored import day_range
    from corrwatch.visual.encoding import strict_json
    from flows.backtest import Backtest
    from flows.engine import Stopped

    settings, stop = common.settings_of(context), common.stop_on_signals()
    chosen = settings.watch(watch)
    grid = combinations(chosen, changes or ())
    most = None if budget is None else notices_a_year(budget)
    if most is not None and len(grid) > 1:
        raise InputError("With --budget, give each --set one value.")
    common.check_dates(start, end)
    common.check_output(output)
    zone = chosen.settings.timezone if "timezone" in chosen.settings.model_fields_set else None
    listed = read_events(events, zone) if events else []

    with Archive(settings.data_dir) as archive:
        caveats, simulated = list(advice(archive, chosen)), archive.demo_plan() is not None
        try:
            with Backtest(
                chosen, archive, settings, day_range(start, end), listed, stop, common.progress
            ) as test:
                trials = test.of_grid(grid) if most is None else test.within(most, grid[0])
        except Stopped:
            raise typer.Exit(common.INTERRUPTED) from None
        finally:  # They may be why there is no result.
            for caveat in caveats:
                print(common.printable(caveat), file=sys.stderr)

    results = Results(chosen, trials, listed)
    if as_json:
        print(strict_json(results.data()))
    else:
        _print_results(results, in_detail=len(grid) == 1 and most is None)
    if most is not None:
        print("\n".join(_budget_lines(trials, most, settings)), file=sys.stderr if as_json else sys.stdout)
    if output:
        from corrwatch.backtest.report import report_of
        from corrwatch.visual.rendering import render_report

        report = report_of(results, caveats)
        common.write_output(output, render_report(report, [_provenance(context)], simulated=simulated))


def _print_results(results: Results, *, in_detail: bool) -> None:
    """The summary comes last, where it stays in view."""
    from corrwatch.visual.tables import display

    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every locale has a dash or a ρ.
    if in_detail:
        for *cells, sentence in results.notices(results.trials).rows:
            print(common.printable(f"{'  '.join(map(display, cells))}: {sentence}"))
        if results.events:
            _print_table(results.catches(results.trials))
    _print_table(results.summary())
    remarks = list(results.remarks())
    if not in_detail:
        remarks.append("--json and -o FILE.html also give each notice and each event.")
    print(textwrap.fill(" ".join(remarks), min(shutil.get_terminal_size().columns, _TEXT_WIDTH)))


def _print_table(table: Table) -> None:
    import rich.box
    import rich.table
    from rich.console import Console
    from rich.text import Text

    from corrwatch.visual.tables import display

    drawn = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name, numeric in zip(table.columns, table.numeric_columns() or repeat(False), strict=False):
        drawn.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in table.rows:
        cells = (
            display(cell, table.formats.get(name, "")) for name, cell in zip(table.columns, row, strict=True)
        )
        drawn.add_row(*(Text(common.printable(cell)) for cell in cells))
    Console(width=None if sys.stdout.isatty() else _UNBOUNDED).print("", drawn, "")


def _budget_lines(trials: Sequence[Trial], budget: float, settings: Settings) -> Iterator[str]:
    """TOML, with comments."""
    from corrwatch.backtest.budget import BUDGETED, toml_of

    found = trials[0].combination
    total = sum(trial.outcome.notices_per_year or 0 for trial in trials if trial.severity in BUDGETED)
    yield f"\n# For the settings file: {total:.1f} warning and critical notices a year, within {budget:g}."
    heirs = [one.name for one in settings.watches_of(found.watch.name) if not one.is_default]
    if heirs:
        yield f"# These also hold for {', '.join(heirs)}, unless their own tables say otherwise."
    yield toml_of(found)


def _provenance(context: typer.Context) -> str:
    given = context.params
    words = [f"--events {shlex.quote(Path(given['events']).name)}"] if given["events"] else []
    words += [f"--budget {shlex.quote(given['budget'])}"] if given["budget"] else []
    return common.provenance(context, words)
