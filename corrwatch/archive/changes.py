"""The log of a market's loads and edits.

A change alters no stored chunk. A load's chunks carry its number, and an edit applies whenever a day is read.
So one row here makes a change count or takes it back, however many facts it concerns.
"""

from collections.abc import Collection
from typing import Literal

import msgspec
from msgspec.structs import replace

from connectors.errors import InputError
from corrwatch.archive.database import Database
from corrwatch.clock import DAY

Action = Literal["load", "replace", "remove", "rename", "undo"]

Versioned = tuple[str, tuple[tuple[int, ...], ...]]
"""A column of the facts, and the groups of its values that mark versions of one fact."""

KEPT_DAYS = 30


class Effect(msgspec.Struct, frozen=True):
    """What a change does to the values in force."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    outranked: int = 0
    """The values of a load that lost to what was there."""


class Notices(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a market asks to have loaded again."""

    reload: tuple[tuple[str, int, int], ...] = ()
    """Each setting that was loosened, with a first and a last day."""
    left_out: tuple[tuple[str, int], ...] = ()
    """Each instrument that got no place, with its first day."""

    def __add__(self, other: "Notices") -> "Notices":
        return Notices(self.reload + other.reload, self.left_out + other.left_out)

    def __sub__(self, other: "Notices") -> "Notices":
        return Notices(
            tuple(sorted(set(self.reload) - set(other.reload))),
            tuple(sorted(set(self.left_out) - set(other.left_out))),
        )


class Change(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    market: str
    action: Action
    first: int
    last: int
    """The days that it is about."""
    request: str = ""
    """Names the command that asked for it, so that it is made only once."""
    revision: int = 0
    """An edit applies to the rows before this. With 0, it takes the time at which it is made."""
    files: tuple[str, ...] = ()
    column: str | None = None
    """That of the facts which names their instrument."""
    names: tuple[str, ...] = ()
    """The instruments to remove, or all if empty; or the one to rename."""
    copied_to: tuple[int, str] | None = None
    """A later day, and its column that repeats prices of the last one. A removal takes those too."""
    new_name: str | None = None
    inverts: bool = False
    """The new name is the pair turned round."""
    aliases: dict[str, str] = {}
    """A replacement also takes the place of what is stored under an instrument's former name."""
    versioned: Versioned | None = None
    """A replacement leaves the earlier versions of its own facts, which lose to them anyway."""
    undoes: int | None = None

    id: int = 0
    effect: Effect = Effect()
    begun: Notices = Notices()
    ended: Notices = Notices()
    """The notices that it put up and took down, for an undo to reverse."""
    made_at: int = 0
    undone_at: int | None = None
    kept_until: int = 0
    """After this it can no longer be undone, and what it took away is deleted."""

    @property
    def is_edit(self) -> bool:
        """Whether it acts on other facts than its own."""
        return self.action in ("replace", "remove", "rename")

    @property
    def reach(self) -> int:
        """The last day whose rows it reads differently."""
        return self.copied_to[0] if self.copied_to else self.last

    def removes(self, name: str, day: int) -> bool:
        return self.action == "remove" and self.first <= day <= self.last and name in (self.names or [name])


class ChangeLog:
    def __init__(self, database: Database, market: str) -> None:
        self._database, self._market = database, market

    def newest(self) -> int:
        """The number of the last change that was made; 0 if there is none."""
        sql = "SELECT id FROM changes WHERE market = ? AND made_at ORDER BY id DESC LIMIT 1"
        return self._database.value(sql, self._market) or 0

    def next_id(self) -> int:
        return (self._database.value("SELECT max(id) FROM changes") or 0) + 1

    def made_for(self, request: str) -> Change | None:
        return next(iter(select_changes(self._database, "request = ?", request)), None)

    def get(self, number: int) -> Change:
        [change] = select_changes(self._database, "id = ?", number)
        return change

    def edits(self, day: int) -> list[Change]:
        """Those that concern a day, oldest first. Some may be undone."""
        where = "is_edit AND market = ? AND ? BETWEEN first AND last"
        return sorted(
            select_changes(self._database, where, self._market, day), key=lambda edit: edit.revision
        )

    def cuts(self) -> list[int]:
        """The revisions of the edits, in order."""
        sql = "SELECT revision FROM changes WHERE is_edit AND market = ? ORDER BY revision"
        return [revision for (revision,) in self._database.query(sql, self._market)]

    def flipped_by(self, change: Change, now: int) -> list[int]:
        """The changes that an `undo` takes back or, where it undoes an `undo`, puts in force again."""
        if change.undoes is None:
            return []
        target = self.get(change.undoes)
        if target.undone_at:
            raise InputError(f"Change {target.id} is undone already.")
        if target.kept_until < now:
            raise InputError(f"Change {target.id} is over {KEPT_DAYS} days old, and can no longer be undone.")
        if target.undoes is None:
            return [target.id]
        first = self.get(target.undoes)
        if first.undoes is not None:
            raise InputError(f"Change {target.id} brought change {first.undoes} back. Undo that one instead.")
        return [target.id, first.id]

    def begin(self, change: Change, now: int) -> Change:
        """Give a change its number. It does not count until it is made."""
        change = replace(change, id=self.next_id(), revision=change.revision or now)
        self._database.change(
            """INSERT INTO changes (id, market, request, revision, first, last, is_edit)
            VALUES (?, ?, ?, ?, ?, ?, ?)""",
            *(change.id, self._market, change.request, change.revision, change.first, change.reach),
            change.is_edit,
        )
        return change

    def make(self, change: Change, flipped: Collection[int], now: int) -> None:
        kept_until = now + KEPT_DAYS * DAY
        with self._database.writing():
            self._database.change(
                "UPDATE changes SET made_at = ?, kept_until = ?, details = ? WHERE id = ?",
                *(now, kept_until, msgspec.json.encode(change).decode(), change.id),
            )
            for other in flipped:
                self._database.change(
                    "UPDATE changes SET undone_at = iif(undone_at, NULL, ?), kept_until = ? WHERE id = ?",
                    *(now, kept_until, other),
                )

    def discard_unfinished(self) -> None:
        """Delete what a kill left of a change that was never made, in short transactions."""
        sql = "SELECT id, first, last FROM changes WHERE market = ? AND made_at IS NULL"
        for number, first, last in self._database.query(sql, self._market):
            while self._database.change(
                """DELETE FROM facts WHERE id IN
                (SELECT id FROM facts WHERE market = ? AND day BETWEEN ? AND ? AND change = ? LIMIT 50)""",
                *(self._market, first, last, number),
            ):
                pass
            self._database.change("DELETE FROM changes WHERE id = ?", number)

    def next_to_settle(self, now: int) -> Change | None:
        """The oldest change that is not settled, if its time is up. It is final from here on."""
        oldest = select_changes(self._database, "market = ? AND NOT settled", self._market)
        if not oldest or oldest[0].kept_until >= now:
            return None
        self._database.change("UPDATE changes SET kept_until = 0 WHERE id = ?", oldest[0].id)
        return oldest[0]

    def note_settled(self, change: Change) -> None:
        """A removal or a rename goes on applying to rows that arrive later."""
        lasts = change.action in ("remove", "rename") and not change.undone_at
        self._database.change("UPDATE changes SET settled = 1, is_edit = ? WHERE id = ?", lasts, change.id)


def select_changes(database: Database, where: str, *parameters: object) -> list[Change]:
    """Of those that were made, in any market, oldest first."""
    sql = f"SELECT details, made_at, undone_at, kept_until FROM changes WHERE made_at AND {where}"
    changes = [
        replace(msgspec.json.decode(details, type=Change), made_at=made, undone_at=undone, kept_until=kept)
        for details, made, undone, kept in database.query(sql, *parameters)
    ]
    return sorted(changes, key=lambda change: change.id)
