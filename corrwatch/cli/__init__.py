"""The command line. A command imports what it needs when it runs, so that `--help` is quick."""

import os
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from connectors.errors import InputError
from corrwatch.cli.backfill import backfill
from corrwatch.cli.backtest import backtest
from corrwatch.cli.backup import backup
from corrwatch.cli.brief import brief
from corrwatch.cli.check import check
from corrwatch.cli.common import print_error
from corrwatch.cli.demo import demo
from corrwatch.cli.edits import remove, rename, undo
from corrwatch.cli.export import export
from corrwatch.cli.feed import feed
from corrwatch.cli.history import history
from corrwatch.cli.mute import mute
from corrwatch.cli.publish import publish
from corrwatch.cli.report import report
from corrwatch.cli.run import run
from corrwatch.tuning import tune_process

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)

for command in (
    demo,
    run,
    backfill,
    publish,
    remove,
    rename,
    undo,
    feed,
    brief,
    export,
    report,
    backtest,
    history,
    check,
    mute,
    backup,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"corrwatch {version('corrwatch')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    config: Annotated[
        Path | None,
        typer.Option(
            envvar="CORRWATCH_CONFIG", help="The settings file. [default: corrwatch.toml, if there is one]"
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Watches the correlation structure of the XRP, FX and equity markets, and says when it changes."""
    context.obj = config


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finalizer, and each import runs one."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(lost)


def main() -> None:
    sys.unraisablehook = _repeat_lost_interrupt
    tune_process()
    try:
        app(prog_name="corrwatch")
    except InputError as error:
        print_error(error)
        sys.exit(1)
