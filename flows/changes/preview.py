"""What a change would do to a market's facts, found by reading each day with and without it."""

import threading
from collections import Counter
from collections.abc import Callable, Collection
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.restatements import Read
from corrwatch.archive import MarketArchive
from corrwatch.archive.changes import Change, Effect
from corrwatch.archive.edits import Chunk, combined
from corrwatch.settings.watches import Market
from flows.engine import Stopped
from flows.markets import facts_of

_MOST_KEPT = 200_000
"""Facts. Days are kept at hand for their neighbours' sake, but several of a busy ledger take gigabytes."""


class Preview:
    """It only reads, so the service goes on storing meanwhile, and `update` then catches up."""

    def __init__(
        self,
        market: Market,
        archive: MarketArchive,
        change: Change,
        staged: MarketArchive,
        flipped: Collection[int],
    ) -> None:
        self._format, self._settings = facts_of(market.kind), market.settings
        self._archive, self._change, self._staged, self._flipped = archive, change, staged, flipped
        self._loaded = set(staged.facts.days())
        self._seen: dict[int, tuple[int, int] | None] = {}
        self._counts: dict[int, Counter[str]] = {}
        self.is_empty: dict[int, bool] = {}
        """For each day that was read, whether the change leaves it without facts."""
        self.days = set(self._loaded)
        """Those that must be measured again."""
        self.last_days: dict[str, int] = {}
        """Of each instrument that those days have after the change."""
        self.names: set[str] = set()
        """The instruments that the change's own days have before it."""

    @property
    def effect(self) -> Effect:
        return Effect(**sum(self._counts.values(), Counter[str]()))

    def update(self, stop: threading.Event, on_progress: Callable[[float], None] = lambda _: None) -> None:
        """Read the days that were not read yet, or have got facts since."""
        versions, change = self._archive.facts.versions(), self._change
        frozen = self._archive.facts.frozen_before()
        known = [day for day in sorted(versions.keys() | self._loaded) if day >= frozen]
        spanned = {day for day in known if change.first <= day <= change.last}
        concerned = _with_neighbours(self._loaded or spanned, known)
        stale = {day for day in concerned if day not in self._seen or self._seen[day] != versions.get(day)}
        days = sorted(_with_neighbours(stale, known) & concerned)
        staged = lru_cache(maxsize=3)(partial(self._staged.facts.chunks, reduce=self._format.reduce))
        reads = [
            lru_cache(maxsize=3)(partial(self._archive.facts.read, reduce=self._format.reduce)),
            lru_cache(maxsize=3)(lambda day: self._read_after(day, staged(day))),
        ]
        for done, day in enumerate(days, 1):
            if stop.is_set():
                raise Stopped
            self._seen[day] = versions.get(day)
            before, after = (self._in_force(day, read) for read in reads)
            self._compare(day, before, after)
            if day in self._loaded and (len(before) or self._archive.changes.edits(day)):
                loaded = self._in_force(day, lambda day: combined(staged(day), (), self._format.reduce))
                lost = self._format.outranked(loaded, after)
                overruled = sum(self._differences(after, loaded.filter(~lost)))
                self._counts[day]["outranked"] = int(lost.sum()) + overruled
            if len(before) + len(after) > _MOST_KEPT:
                for cached in (staged, *reads):
                    cached.cache_clear()
            on_progress(done / len(days))

    def _read_after(self, day: int, staged: list[Chunk]) -> pa.Table | None:
        change, reduce = self._change, self._format.reduce
        edits = [
            edit
            for edit in self._archive.changes.edits(day)
            if bool(edit.undone_at) == (edit.id in self._flipped)
        ]
        if change.is_edit and change.first <= day <= change.reach:
            edits = sorted([*edits, change], key=lambda edit: edit.revision)
        chunks = self._archive.facts.chunks(day, reduce, self._flipped)
        return combined([*chunks, *(Chunk(change.id, chunk.facts) for chunk in staged)], edits, reduce)

    def _in_force(self, day: int, read: Read) -> pa.Table:
        facts = read(day)
        if facts is None:
            return self._format.schema.empty_table()
        return self._format.in_force(day, facts, read, self._settings)

    def _compare(self, day: int, before: pa.Table, after: pa.Table) -> None:
        added, changed = self._differences(before, after)
        counts = Counter(added=added, changed=changed, removed=len(before) + added - len(after))
        if day not in self.days and (counts.total() or not self._are_same(before, after)):
            self.days.add(day)
        self._counts[day], self.is_empty[day] = counts, not len(after)
        if column := self._format.instrument:
            if self._change.names and self._change.first <= day <= self._change.last:
                self.names.update(before[column].unique().to_pylist())
            for name in after[column].unique().to_pylist():
                self.last_days[name] = max(day, self.last_days.get(name, day))

    def _differences(self, old: pa.Table, new: pa.Table) -> tuple[int, int]:
        """How many of the new facts the old ones lack, and how many they have with another value."""
        if not (len(old) and len(new)):
            return len(new), 0
        old, new = map(self._format.values, (old, new))
        known = old["value"].take(pc.index_in(new["key"], old["key"]))
        return known.null_count, pc.sum(pc.not_equal(known, new["value"])).as_py() or 0

    def _are_same(self, before: pa.Table, after: pa.Table) -> bool:
        # As rows they have null for NaN, which equals nothing.
        return bool(before.equals(after) or self._format.as_rows(before).equals(self._format.as_rows(after)))


def _with_neighbours(days: set[int], known: list[int]) -> set[int]:
    """A restated close also changes the day before and the day after."""
    chosen = np.isin(known, list(days))
    beside = np.pad(chosen, 1)
    return set(np.compress(chosen | beside[2:] | beside[:-2], known).tolist())
