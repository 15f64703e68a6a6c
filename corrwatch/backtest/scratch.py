"""An archive to throw away, in which a watch is measured on the facts of the real one."""

from pathlib import Path

from corrwatch.archive import Archive, WatchArchive
from corrwatch.archive.blobs import Arrays
from corrwatch.archive.cache import Cache
from corrwatch.archive.database import Database


class ScratchArchive(Archive):
    """Its watches read the facts and the cached results of the `source`, and write only here."""

    def __init__(self, folder: Path | str, source: WatchArchive) -> None:
        super().__init__(folder, writable=True)
        self._source = source

    def watch(self, name: str, market: str | None = None) -> WatchArchive:
        handle = super().watch(name, market)
        handle.facts = self._source.facts
        handle.cache = _CacheInFront(self.database, name, self._source.cache)
        return handle


class _CacheInFront(Cache):
    def __init__(self, database: Database, watch: str, behind: Cache) -> None:
        super().__init__(database, watch)
        self._behind = behind

    def get(self, slot: str, digest: str) -> Arrays | None:
        own = super().get(slot, digest)
        return self._behind.get(slot, digest) if own is None else own
