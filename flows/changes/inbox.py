"""How a command's change reaches whichever process writes the archive: through a folder beside it.

Each command stages its facts in a small archive of its own there, and holds that one's lock while it lives.
It submits them by adding a request, which from then on is carried out even if the command is killed.
"""

import logging
import secrets
import shutil
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from connectors.errors import InputError
from corrwatch.alerts.catalogue import SERVICE
from corrwatch.archive import Archive
from corrwatch.archive.changes import Change
from corrwatch.archive.database import FILE_NAME, is_being_written
from corrwatch.clock import HOUR
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Market
from corrwatch.status import MarketStatus
from flows.changes.making import make, settle
from flows.engine import Stopped
from flows.markets import KINDS

log = logging.getLogger(__name__)

INBOX = "inbox"
_REQUEST = "request.json"
_LOOK_EVERY = 0.5


class Request(msgspec.Struct, frozen=True):
    change: Change
    kind: str
    calendar: dict[str, Any]
    """The settings that the market's facts depend on, for a service that does not run that market."""


class Reply(msgspec.Struct, frozen=True):
    """The service's last word on a request. With neither text, the change is made and measured."""

    failure: str = ""
    note: str = ""


class Submission:
    """The command's side. Its folder goes when it is closed, unless its request is yet to be met."""

    def __init__(self, parent: Path, market: Market) -> None:
        self.name = f"{time.time_ns()}-{secrets.token_hex(4)}"
        self._market, self._folder = market, parent / INBOX / self.name
        self._archive = Archive(self._folder, writable=True)
        self.staged = self._archive.market(market.name)
        self.is_open = False
        """Whether it was submitted, and is not known to be done."""

    def named(self, change: Change) -> Change:
        return replace(change, request=self.name)

    def submit(self, change: Change) -> None:
        settings = self._market.settings
        calendar = settings.model_dump(mode="json", include=set(settings.calendar_fields))
        self._archive.database.sync()
        draft = self._folder / "draft.json"
        draft.write_bytes(msgspec.json.encode(Request(change, self._market.kind.name, calendar)))
        self.is_open = True
        draft.rename(self._folder / _REQUEST)

    def reply(self, archive: Archive) -> Reply | None:
        return msgspec.convert(archive.memos(SERVICE).get("replies", {}).get(self.name), Reply | None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()
        if not self.is_open:
            shutil.rmtree(self._folder, ignore_errors=True)


class Inbox:
    """The writer's side. `statuses` are those of the markets that this process is measuring."""

    def __init__(
        self,
        archive: Archive,
        settings: Settings,
        statuses: Mapping[str, MarketStatus],
        stop: threading.Event,
    ) -> None:
        self._archive, self._settings, self._statuses, self._stop = archive, settings, statuses, stop
        self._folder, self._memos = archive.database.path.parent / INBOX, archive.memos(SERVICE)
        self._made: dict[str, Change] = {}
        """The requests that wait for their readings."""
        self._settled_at = 0

    def run(self) -> None:
        while not self._stop.wait(_LOOK_EVERY):
            self.look()
            for change in list(self._made.values()):
                if reply := self._outcome(change):
                    self._reply(change.request, reply)

    def look(self) -> None:
        """Carry out what was submitted, oldest first, and clear away what nobody waits for."""
        for folder in sorted(file.parent for file in self._folder.glob(f"*/{FILE_NAME}")):
            with suppress(OSError):  # Its command has just deleted it.
                is_abandoned = not is_being_written(folder)
                is_done = folder.name in self._made or folder.name in self._memos.get("replies", {})
                if not is_done and (folder / _REQUEST).exists():
                    self._carry_out(folder)
                if is_abandoned:
                    shutil.rmtree(folder)
        if abs(time.time_ns() - self._settled_at) > HOUR:
            self._settled_at = time.time_ns()
            for market in self._settings.markets.values():
                settle(market, self._archive.market(market.name), self._stop)

    def _carry_out(self, folder: Path) -> None:
        try:
            request = msgspec.json.decode((folder / _REQUEST).read_bytes(), type=Request)
            name, kind = request.change.market, KINDS[request.kind]
            market = Market(name, kind, kind.settings(native_topic=name, **request.calendar))
            if name in self._statuses and (own := self._settings.markets[name].kind) != kind:
                raise InputError(f"The running service has {name} as a market of the kind {own.name}.")
            with Archive(folder) as staged:
                change = make(
                    market, self._archive.market(name), request.change, staged.market(name), self._stop
                )
        except Stopped:
            raise
        except Exception as failure:  # One command's fault must not stop the service.
            log.error("A change was refused: %s", failure, exc_info=not isinstance(failure, InputError))
            self._settled_at = 0  # So that what it left is deleted at once.
            self._reply(folder.name, Reply(failure=str(failure) or repr(failure)))
            return
        log.info("Change %d (%s) was made in %s", change.id, change.action, name)
        self._made[folder.name] = change
        if status := self._statuses.get(name):
            self._close_loaded_days(self._settings.markets[name], change, status)
            status.wake.set()

    def _close_loaded_days(self, market: Market, change: Change, status: MarketStatus) -> None:
        """As in any backfill, the clock closes them, also where Kafka has nothing to say."""
        if change.action in ("load", "replace") and not status.lag:
            days = self._archive.market(market.name).facts.days(change.first, change.last)[-2:]
            ends, now = map(market.schedule().day_end, days), time.time_ns() - market.settings.feed_delay
            status.watermark = max([status.watermark, *(end for end in ends if end <= now)])

    def _outcome(self, change: Change) -> Reply | None:
        if (status := self._statuses.get(change.market)) is None:
            return Reply(
                note=f"The service does not run {change.market}, so its readings wait for one that does."
            )
        watches = dict(status.watches)
        if any(watch.waiting_periods() and not watch.failure for watch in watches.values()):
            return None
        failures = (f"Measuring {name} failed: {one.failure}" for name, one in watches.items() if one.failure)
        return Reply(failure=next(failures, ""))

    def _reply(self, request: str, reply: Reply) -> None:
        waiting = {
            name: one
            for name, one in self._memos.get("replies", {}).items()
            if (self._folder / name).exists()
        }
        self._memos.put("replies", waiting | {request: reply})
        self._made.pop(request, None)
