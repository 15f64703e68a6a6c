"""Results that are slow to compute: embeddings and models."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from corrwatch.archive.blobs import Arrays, pack_arrays, unpack_arrays
from corrwatch.archive.database import Database


class Cache:
    """A watch's slots. One, such as `model/2020-04-01`, holds a result and the digest of its inputs.

    A corrected result takes the old one's slot, so nothing stale piles up.
    """

    def __init__(self, database: Database, watch: str) -> None:
        self._database, self._watch = database, watch

    def get(self, slot: str, digest: str) -> Arrays | None:
        """The arrays that were made from this digest, by this watch or by another that needed the same."""
        sql = "SELECT value FROM cache WHERE slot = ? AND digest = ? LIMIT 1"
        blob = self._database.value(sql, slot, digest)
        return None if blob is None else unpack_arrays(blob)[0]

    def put(self, slot: str, digest: str, arrays: Mapping[str, NDArray[Any]], day: int | None = None) -> None:
        """A result of a `day` is pruned with its facts. A read-only archive keeps nothing."""
        if self._database.writable:
            sql = "INSERT OR REPLACE INTO cache VALUES (?, ?, ?, ?, ?)"
            self._database.change(sql, self._watch, slot, day, digest, pack_arrays(arrays))
