"""What the commands share: arguments, settings, logging, signals, progress and the closing summary."""

from __future__ import annotations

import logging
import shlex
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from connectors.errors import InputError
from flows.markets import KINDS, facts_of

if TYPE_CHECKING:
    from connectors.rows import Rows, Tally
    from corrwatch.settings.service import Settings
    from corrwatch.settings.watches import Market

_DEFAULTS = ", ".join(KINDS)

MarketName = Annotated[str, typer.Argument(metavar="MARKET", help=f"{_DEFAULTS}, or one under [markets].")]
MarketNames = Annotated[list[str] | None, typer.Argument(metavar="[MARKET]...", help="[default: all]")]
WatchName = Annotated[str, typer.Argument(metavar="WATCH", help="A market, or a watch under [watches].")]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files, zip archives or folders.")]
Symbol = Annotated[str | None, typer.Option(help="The pair or symbol of a file that names none.")]
Timezone = Annotated[
    str | None,
    typer.Option(help="The zone of times that state none, such as Europe/Athens or America/New_York+7."),
]
DayFirst = Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what it would do, and change nothing.")]
From = Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], help="The first date.")]
To = Annotated[datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="The last date.")]

INTERRUPTED = 130


def settings_of(context: typer.Context) -> Settings:
    """Also starts the log, on standard error and in UTC."""
    from corrwatch.settings.loading import load_settings

    formatter = _PlainFormatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    formatter.converter = time.gmtime
    handler = _StandardError()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler])
    for package in ("connectors", "corrwatch", "flows"):
        logging.getLogger(package).setLevel(logging.INFO)
    return load_settings(KINDS, context.obj)


class _PlainFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


class _StandardError(logging.Handler):
    """Looks the stream up each time, since a progress bar puts its own in between."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    r"""Text from a feed must not steer the terminal or forge a line of the log.

    >>> print(printable("a\x1b[2J\nρ"))
    a\x1b[2J\nρ
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def interrupt_on_signals() -> None:
    """SIGTERM and Ctrl-C raise `KeyboardInterrupt`, even in a background job that began by ignoring it."""
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.default_int_handler)


def stop_on_signals() -> threading.Event:
    """SIGTERM and Ctrl-C set the event. A second signal ends the process at once, which is safe too."""
    stop = threading.Event()
    signals = signal.SIGINT, signal.SIGTERM

    def ask_to_stop(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in signals:
        signal.signal(number, ask_to_stop)
    return stop


@contextmanager
def progress(title: str, fraction: Callable[[], float]) -> Iterator[None]:
    """Shows `fraction()` as a bar on a terminal, and otherwise as a line every ten seconds."""
    from rich.console import Console
    from rich.progress import Progress

    done, console = threading.Event(), Console(stderr=True)
    with Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=1)

        def follow() -> None:
            while not done.wait(0.2 if console.is_terminal else 10):
                bar.update(task, completed=fraction())
                if not console.is_terminal:
                    print(f"{title}: {fraction():.0%}", file=sys.stderr)

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            done.set()


def rows_of_files(
    market: Market,
    paths: Sequence[Path],
    on_progress: Callable[[float], None],
    *,
    symbol: str | None,
    timezone: str | None,
    day_first: bool | None,
    start: datetime | None,
    end: datetime | None,
) -> Iterator[Rows]:
    from connectors.decoding.dated import within
    from connectors.files.options import FileOptions
    from connectors.files.reading import read_files
    from corrwatch.markets.stored import day_range
    from flows.ingest.topics import mapping_of

    section, facts = market.settings, facts_of(market.kind)
    mapping = mapping_of(section)
    options = FileOptions(
        market.name,
        facts.files,
        facts.columns,
        facts.reader(mapping),
        mapping,
        native_messages=facts.reader(None) if mapping else None,
        symbol=symbol,
        timezone=timezone,
        topic_timezone=section.timezone if "timezone" in section.model_fields_set else None,
        day_first=day_first,
        exchange=getattr(section, "exchange", None),
    )
    batches = read_files(paths, options, on_progress)
    if not (start or end):
        return batches
    check_dates(start, end)
    first, last = day_range(start, end)
    return (
        within(rows, facts.decode(rows, section, time.time_ns()).times, first, last, options.exchange)
        for rows in batches
    )


def print_summary(market: str, tally: Tally) -> None:
    read = tally.total()
    print(f"{market}: {read:,} {'row' if read == 1 else 'rows'} read, {tally.total('used'):,} used")
    for (outcome, reason), rows in sorted(tally.counts.items()):
        if outcome != "used" and rows:
            print(f"  {rows:,} {outcome}: {reason}")
            for sample in [sample for sample in tally.samples if sample.reason == reason][:2]:
                print(printable(f"    {sample.place}: {sample.text}"))


def summarise_files(market: str, tally: Tally) -> None:
    """Files of which every row is faulty are an error, so that a script notices."""
    print_summary(market, tally)
    if tally.total("rejected") and not tally.total("used"):
        raise InputError("No row could be used. The reasons are above.")


def check_dates(start: datetime | None, end: datetime | None) -> None:
    if start and end and start > end:
        raise InputError(f"--from {start:%Y-%m-%d} is after --to {end:%Y-%m-%d}.")


def check_output(path: Path | None) -> None:
    """Before the work is done."""
    if path and not path.parent.is_dir():
        raise InputError(f"--output {path}: there is no folder {path.parent}.")


@contextmanager
def opened_output(path: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that takes its name only when it is whole."""
    if path is None:
        with open(sys.stdout.fileno(), "wb", closefd=False) as out:
            yield out
        return
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            with path.open("wb") as out:
                yield out
            return
        target = path.resolve()
        with TemporaryDirectory(dir=target.parent, prefix=".corrwatch-") as folder:
            with (draft := Path(folder, target.name)).open("wb") as out:
                yield out
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"--output {path}: {error.strerror}.") from None


def write_output(path: Path, text: str) -> None:
    with opened_output(path) as out:
        out.write(text.encode())
    print(f"Wrote {path}", file=sys.stderr)


def provenance(context: typer.Context, options: Sequence[str]) -> str:
    """How to make a page again. `options` name their files without folders, since it gets passed around."""
    from importlib.metadata import version

    given = context.params
    words = [f"corrwatch {context.info_name}", given["watch"]]
    words += [
        f"--{flag} {given[name]:%Y-%m-%d}" for flag, name in (("from", "start"), ("to", "end")) if given[name]
    ]
    words += [*options, *(f"--set {shlex.quote(change)}" for change in given["changes"] or ())]
    made = f"Made by corrwatch {version('corrwatch')} on {datetime.now(UTC):%Y-%m-%d}"
    return f"{made}, with: {' '.join(words)}"


def print_error(error: Exception) -> None:
    print(f"corrwatch: {printable(str(error))}", file=sys.stderr)
