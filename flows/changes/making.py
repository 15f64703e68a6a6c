"""Making a change count, and deleting what it took away once it can no longer be undone.

Both work in short transactions, so live ingest never waits long. A change counts from its last one on.
"""

import threading
import time
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from corrwatch.adoption import note_reloaded
from corrwatch.archive import MarketArchive
from corrwatch.archive.changes import Change, Notices
from corrwatch.archive.facts import Packed
from corrwatch.settings.watches import Market
from flows.changes.preview import Preview
from flows.engine import Stopped
from flows.markets import facts_of

_BYTES_AT_ONCE = 4 * 2**20


def make(
    market: Market,
    archive: MarketArchive,
    change: Change,
    staged: MarketArchive,
    stop: threading.Event,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Change:
    """All or nothing, and only once for one request. Returns the change as the log has it."""
    if made := archive.changes.made_for(change.request):
        return made
    archive.register(market.kind.name)
    archive.changes.discard_unfinished()
    flipped = archive.changes.flipped_by(change, time.time_ns())
    change = archive.changes.begin(change, time.time_ns())
    for chunks in _batches(staged.facts.packed()):
        if stop.is_set():
            raise Stopped
        archive.facts.add_packed(chunks, change.id)

    preview = Preview(market, archive, change, staged, flipped)
    preview.update(stop, on_progress)
    preview.update(stop)  # This leaves little for the transaction to catch up with.
    with archive.transaction():
        preview.update(stop)
        before, now = _notices(archive), time.time_ns()
        _update_notices(archive, change, staged)
        after = _notices(archive)
        change = replace(change, effect=preview.effect, begun=after - before, ended=before - after)
        archive.changes.make(change, flipped, now)
        for day in preview.days:
            archive.facts.note_empty(day, preview.is_empty.get(day, False))
            if day in preview.is_empty:  # Unless it was frozen meanwhile.
                archive.mark_changed(day, 0)
        archive.intake.take_account(staged.intake, now)
        _update_roster(archive, preview)
    return change


def settle(market: Market, archive: MarketArchive, stop: threading.Event) -> None:
    """Merge the chunks of the changes whose time is up. What a stop leaves is done the next time."""
    archive.changes.discard_unfinished()
    while change := archive.changes.next_to_settle(time.time_ns()):
        for day in archive.facts.versions() if change.undoes is None else ():
            if stop.is_set():
                return
            if change.first <= day <= change.last:
                archive.facts.compact(day, facts_of(market.kind).reduce, through=change.id)
        archive.changes.note_settled(change)


def _batches(chunks: Iterator[Packed]) -> Iterator[list[Packed]]:
    batch, size = [], 0
    for chunk in chunks:
        batch.append(chunk)
        if (size := size + len(chunk[-1])) >= _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch


def _update_roster(archive: MarketArchive, preview: Preview) -> None:
    """An instrument whose facts are gone gives up its place."""
    roster = {
        name: day for name, day in archive.memos.get("roster", {}).items() if day not in preview.is_empty
    }
    for name, day in preview.last_days.items():
        roster[name] = max(day, roster.get(name, day))
    archive.memos.put("roster", roster)


def _notices(archive: MarketArchive) -> Notices:
    memos = archive.memos
    return Notices(tuple(map(tuple, memos.get("reload", []))), tuple(memos.get("left_out", {}).items()))


def _update_notices(archive: MarketArchive, change: Change, staged: MarketArchive) -> None:
    """What is loaded or removed is no longer missed, unless that is undone."""
    if change.undoes is not None:
        undone = archive.changes.get(change.undoes)
        notices = _notices(archive) + undone.ended - undone.begun
        archive.memos.put("reload", notices.reload)
        archive.memos.put("left_out", dict(reversed(notices.left_out)))  # A name's earliest day stands.
        return
    if staged.facts.newest_day() is not None:
        note_reloaded(archive, change.first, change.last)
    left_out = staged.memos.get("left_out", archive.memos.get("left_out", {}))
    archive.memos.put(
        "left_out", {name: day for name, day in left_out.items() if not change.removes(name, day)}
    )
