"""What `backfill`, `remove`, `rename` and `undo` share: making a change, whether or not the service runs."""

import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import typer
from msgspec.structs import replace

from connectors.errors import InputError
from corrwatch.adoption import adopt_settings
from corrwatch.archive import Archive, MarketArchive
from corrwatch.archive.changes import KEPT_DAYS, Change, Effect
from corrwatch.archive.database import FILE_NAME, InUseError
from corrwatch.cli import common
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Market
from corrwatch.status import MarketStatus
from flows.backfill import measure
from flows.changes.inbox import Inbox, Submission
from flows.changes.making import make
from flows.changes.preview import Preview
from flows.changes.requests import refuse_idle_edit
from flows.engine import Stopped

Prepare = Callable[[MarketArchive, MarketArchive], Change]
"""From the market's archive, and an empty one for a load's facts: the change to make."""

_ASK_EVERY = 0.2


def change_facts(
    settings: Settings, market: Market, prepare: Prepare, stop: threading.Event, *, dry_run: bool
) -> None:
    with _command(settings, market, stop, dry_run=dry_run) as command:
        command.run(prepare)


def measure_stored(settings: Settings, market: Market, stop: threading.Event) -> None:
    """Change no fact, and compute the readings that a market's watches lack."""
    Archive(settings.data_dir).close()  # Refuses a folder without an archive, where a writer would make one.
    with _command(settings, market, stop, dry_run=False) as command:
        command.measure_stored()


@contextmanager
def _command(
    settings: Settings, market: Market, stop: threading.Event, *, dry_run: bool
) -> Iterator["_Command"]:
    with ExitStack() as held:
        command = _Command(settings, market, stop, held, dry_run=dry_run)
        try:
            yield command
        except Stopped:
            print(f"Stopped. {command.if_stopped}", file=sys.stderr)
            raise typer.Exit(common.INTERRUPTED) from None


class _Command:
    """It writes the archive itself whenever nobody else does, also if the service stops while it waits."""

    def __init__(
        self, settings: Settings, market: Market, stop: threading.Event, held: ExitStack, *, dry_run: bool
    ) -> None:
        self._settings, self._market, self._stop, self._held = settings, market, stop, held
        self._dry_run, folder = dry_run, settings.data_dir
        if dry_run:
            folder = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="corrwatch-")))
            exists = (settings.data_dir / FILE_NAME).exists()
            self._archive = held.enter_context(
                Archive(settings.data_dir if exists else folder, writable=not exists)
            )
        elif not self._take_archive():
            self._archive = held.enter_context(Archive(folder))
            if not self._archive.database.is_current:
                raise InputError(f"An older corrwatch is writing the archive in {folder}. Stop it first.")
        self._submission = held.enter_context(Submission(folder, market))
        self.if_stopped = "The archive is as it was."

    @property
    def _stored(self) -> MarketArchive:
        return self._archive.market(self._market.name)

    @property
    def _writes(self) -> bool:
        return self._archive.database.writable

    def run(self, prepare: Prepare) -> None:
        self._stored.check_kind(self._market.kind.name)
        if self._writes and not self._dry_run:
            Inbox(self._archive, self._settings, {}, self._stop).look()
        change = self._submission.named(prepare(self._stored, self._submission.staged))
        if self._dry_run or change.action in ("remove", "rename"):
            preview = self._preview(change)
            if change.action in ("remove", "rename"):
                refuse_idle_edit(self._stored, change, preview)
            if self._dry_run:
                _print_effect(preview.effect, "would be ")
                print("  This was a dry run, and the archive is as it was.")
                return
        change = self._make(change)
        _print_effect(change.effect, "")
        print(
            f"  This is change {change.id}. For {KEPT_DAYS} days, `corrwatch undo {change.id}` takes it back."
        )
        self._measure()
        self._describe()

    def measure_stored(self) -> None:
        if not self._writes:
            raise InputError(
                f"Another corrwatch is writing the archive in {self._settings.data_dir}. If that is the "
                "service, restart it, and it computes the readings of new or changed watches."
            )
        Inbox(self._archive, self._settings, {}, self._stop).look()
        self._measure()
        print(f"{self._market.name}: no file was named, so only the readings are brought up to date")
        self._describe()

    def _describe(self) -> None:
        from corrwatch.diagnosis import describe_market

        for line in describe_market(self._archive, self._settings, self._market):
            print(common.printable(f"  {line}"))

    def _preview(self, change: Change) -> Preview:
        log, now = self._stored.changes, time.time_ns()
        change = replace(change, id=log.next_id(), revision=change.revision or now)
        preview = Preview(
            self._market, self._stored, change, self._submission.staged, log.flipped_by(change, now)
        )
        with _progress("Comparing") as on_progress:
            preview.update(self._stop, on_progress)
        return preview

    def _make(self, change: Change) -> Change:
        submission = self._submission
        if not self._writes:
            submission.submit(change)
            self.if_stopped = "The change is handed over, and the service or the next command makes it."
            print("Waiting for the corrwatch that writes the archive.", file=sys.stderr)
            self._wait_for(
                lambda: self._stored.changes.made_for(submission.name) or submission.reply(self._archive)
            )
        if self._writes:
            adopt_settings(self._archive, self._settings, self._market)
            with _progress("Storing") as on_progress:
                made = make(self._market, self._stored, change, submission.staged, self._stop, on_progress)
        elif found := self._stored.changes.made_for(submission.name):
            made = found
        else:
            submission.is_open = False
            raise InputError(getattr(submission.reply(self._archive), "failure", ""))
        submission.is_open = False
        return made

    def _measure(self) -> None:
        self.if_stopped = "The service goes on computing the readings."
        if not self._writes:
            with common.progress("Measuring", self._fraction_measured()):
                self._wait_for(lambda: self._submission.reply(self._archive))
        if self._writes:
            self.if_stopped = "The rows are stored, and the next `backfill` or `run` finishes their readings."
            adopt_settings(self._archive, self._settings, self._market)
            status = MarketStatus()
            with common.progress("Measuring", status.fraction_measured):
                measure(self._market, self._archive, self._settings, status, self._stop)
        elif reply := self._submission.reply(self._archive):
            if reply.failure:
                raise InputError(reply.failure)
            if reply.note:
                print(f"  {reply.note}")

    def _fraction_measured(self) -> Callable[[], float]:
        worklist = self._archive.watch(self._market.name).worklist
        at_first = max(len(worklist.waiting()), 1)
        return lambda: max(1 - len(worklist.waiting()) / at_first, 0)

    def _wait_for(self, answer: Callable[[], object]) -> None:
        while not answer() and not self._take_archive():
            if self._stop.wait(_ASK_EVERY):
                raise Stopped

    def _take_archive(self) -> bool:
        try:
            self._archive = self._held.enter_context(Archive(self._settings.data_dir, writable=True))
        except InUseError:
            return False
        return True


@contextmanager
def _progress(title: str) -> Iterator[Callable[[float], None]]:
    done = [0.0]
    with common.progress(title, lambda: done[-1]):
        yield done.append


def _print_effect(effect: Effect, tense: str) -> None:
    changed = f"{effect.changed:,} stored {'value' if effect.changed == 1 else 'values'} {tense}changed"
    print(f"  {changed}, {effect.added:,} added, {effect.removed:,} removed.")
    if effect.outranked:
        print(
            f"  {effect.outranked:,} of the files' values lost to a later revision, a later tick, an "
            "adjusted close or an edit. With --replace, they overrule what is stored."
        )
