"""The archive: one SQLite file with the facts, the readings, the alerts and the Kafka offsets."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from corrwatch.alerts.catalogue import SERVICE
from corrwatch.archive.alerts import AlertLog
from corrwatch.archive.changes import Change, select_changes
from corrwatch.archive.database import Database
from corrwatch.archive.handles import MarketArchive, WatchArchive
from corrwatch.archive.memos import Memos
from corrwatch.archive.outbox import Outbox
from corrwatch.archive.output import OutputQueue
from corrwatch.archive.receivers import ReceiverStore

__all__ = ["Archive", "MarketArchive", "StoredWatch", "WatchArchive"]


class StoredWatch(NamedTuple):
    """A watch as it was last measured."""

    market: str
    kind: str
    settings: dict[str, Any]


class Archive:
    """Any number of readers, in any thread or process, and one writing process.

    `Archive(folder)` only reads, and works while the service runs.
    """

    def __init__(self, folder: Path | str, *, writable: bool = False) -> None:
        self.database = Database(Path(folder), writable=writable)
        self.alerts = AlertLog(self.database)
        self.receivers = ReceiverStore(self.database)
        self.outbox, self.output = Outbox(self.database), OutputQueue(self.database)

    def market(self, name: str) -> MarketArchive:
        return MarketArchive(self.database, name)

    def watch(self, name: str, market: str | None = None) -> WatchArchive:
        """Without a `market`, the watch is the default one of the market of its name."""
        return WatchArchive(self.database, name, market or name)

    def changes(self) -> list[Change]:
        """The loads and edits of all markets, oldest first."""
        return select_changes(self.database, "TRUE")

    def memos(self, owner: str) -> Memos:
        return Memos(self.database, owner)

    def demo_plan(self) -> tuple[int, int] | None:
        """The first live day and the seed of the demo that made this archive; None if its data is real."""
        plan: tuple[int, int] | None = self.memos(SERVICE).get("demo")
        return plan

    def stored_watches(self) -> dict[str, StoredWatch]:
        """Every watch that was ever measured here, whether or not the settings still name it."""
        sql = "SELECT w.name, market, kind, settings FROM watches w JOIN markets m ON m.name = market"
        return {
            name: StoredWatch(market, kind, msgspec.json.decode(settings))
            for name, market, kind, settings in self.database.query(sql)
        }

    def transaction(self) -> AbstractContextManager[object]:
        """Whatever this thread writes inside is kept whole or not at all."""
        return self.database.writing()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
