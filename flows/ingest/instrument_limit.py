"""The limit on instruments. Those in use keep their places, so a flood of new names pushes nobody out."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import Integers, whole
from corrwatch.archive.memos import Memos

_IDLE_DAYS = 30
"""An instrument gives up its place after so many days without a fact."""
_MOST_REMEMBERED = 1000


class InstrumentLimit:
    """Who gets a place depends on who came first. So those that got none are remembered, for a notice."""

    def __init__(self, memos: Memos, column: str, limit: int) -> None:
        self._column, self._limit = column, limit
        self._last_days: dict[str, int] = {}
        self._left_out: dict[str, int] = {}
        """By name, the first day for which it was refused. It stays until that day is loaded again."""
        self._news: dict[str, int] = {}
        """The last days that were not saved yet."""
        self._is_saved = True
        self.reload(memos)

    def reload(self, memos: Memos) -> None:
        """Take up what a load or an edit has made of the roster."""
        self._last_days, self._left_out = memos.get("roster", {}), memos.get("left_out", {})
        for name, day in self._news.items():
            self._last_days[name] = max(day, self._last_days.get(name, day))

    def admit(self, facts: pa.Table) -> tuple[pa.Table, list[str]]:
        """The facts of the instruments that have a place, and the names of the others."""
        names, days = whole(facts[self._column]).dictionary_encode(), facts["day"].to_numpy()
        last_days = _extremes(np.maximum, names, days)
        newcomers = [name for name in last_days if name not in self._last_days]
        if len(self._last_days) + len(newcomers) > self._limit and self._last_days:
            recent = max(self._last_days.values()) - _IDLE_DAYS
            self._last_days = {
                n: day for n, day in self._last_days.items() if day >= recent or n in last_days
            }
        refused = newcomers[max(self._limit - len(self._last_days), 0) :]
        for name in last_days.keys() - refused:
            if last_days[name] > self._last_days.get(name, 0):
                self._last_days[name] = self._news[name] = last_days[name]
        if refused or self._left_out:
            self._remember(_extremes(np.minimum, names, days), set(refused))
        if refused:
            facts = facts.filter(pc.invert(pc.is_in(facts[self._column], pa.array(refused))))
        return facts, refused

    def save(self, memos: Memos) -> None:
        if self._news:
            memos.put("roster", self._last_days)
        if not self._is_saved:
            memos.put("left_out", self._left_out)
        self._news, self._is_saved = {}, True

    def _remember(self, first_days: dict[str, int], refused: set[str]) -> None:
        for name, day in first_days.items():
            since = self._left_out.get(name)
            if name not in refused:
                if since is not None and day <= since:
                    del self._left_out[name]
                    self._is_saved = False
            elif len(self._left_out) < _MOST_REMEMBERED if since is None else day < since:
                self._left_out[name], self._is_saved = day, False


def _extremes(pick: np.ufunc, names: pa.DictionaryArray, days: Integers) -> dict[str, int]:
    """Each name's first or last day."""
    found, codes = np.empty(len(names.dictionary), days.dtype), names.indices.to_numpy()
    found[codes] = days
    pick.at(found, codes, days)
    return dict(zip(names.dictionary.to_pylist(), found.tolist(), strict=True))
