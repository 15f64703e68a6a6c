"""`corrwatch demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from corrwatch.cli import common


def demo(
    context: typer.Context,
    data_dir: Annotated[
        Path | None,
        typer.Option(help="Keep the simulated archive in this folder. [default: a temporary one]"),
    ] = None,
    day_seconds: Annotated[float, typer.Option(min=0.2, help="How long a simulated day lasts.")] = 3,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other markets.")] = 0,
) -> None:
    """Run on simulated markets with planted events. It needs no broker and touches no real data."""
    settings, stop = common.settings_of(context), common.stop_on_signals()
    print("Everything in this demo is SIMULATED. Ctrl-C stops it.", flush=True)

    from flows.service.demo import run_demo

    with tempfile.TemporaryDirectory(prefix="corrwatch-demo-") as scratch:
        tallies = run_demo(settings, data_dir or Path(scratch), stop, day_seconds=day_seconds, seed=seed)
    for name, tally in tallies.items():
        common.print_summary(name, tally)
