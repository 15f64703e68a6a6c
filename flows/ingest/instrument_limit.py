"""The limit on instruments. Those in use keep their places, so a flood of new names pushes nobody out."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import whole
from corrwatch.archive import MarketArchive

_IDLE_DAYS = 30
"""An instrument gives up its place after so many days without a fact."""


class InstrumentLimit:
    def __init__(self, archive: MarketArchive, column: str, limit: int) -> None:
        self._memos, self._column, self._limit = archive.memos, column, limit
        self._last_days: dict[str, int] = archive.memos.get("roster", {})
        self._saved = dict(self._last_days)

    def admit(self, facts: pa.Table) -> tuple[pa.Table, list[str]]:
        """The facts of the instruments that have a place, and the names of the others."""
        names = whole(facts[self._column]).dictionary_encode()
        newest = np.zeros(len(names.dictionary), np.int32)
        np.maximum.at(newest, names.indices.to_numpy(), facts["day"].to_numpy())
        last_days = dict(zip(names.dictionary.to_pylist(), newest.tolist(), strict=True))
        newcomers = [name for name in last_days if name not in self._last_days]
        if len(self._last_days) + len(newcomers) > self._limit and self._last_days:
            recent = max(self._last_days.values()) - _IDLE_DAYS
            self._last_days = {
                n: day for n, day in self._last_days.items() if day >= recent or n in last_days
            }
        refused = newcomers[max(self._limit - len(self._last_days), 0) :]
        for name in last_days.keys() - refused:
            self._last_days[name] = max(last_days[name], self._last_days.get(name, 0))
        if refused:
            facts = facts.filter(pc.invert(pc.is_in(facts[self._column], pa.array(refused))))
        return facts, refused

    def save(self) -> None:
        if self._last_days != self._saved:
            self._memos.put("roster", self._last_days)
            self._saved = dict(self._last_days)
