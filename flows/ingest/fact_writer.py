"""The end of ingest: facts gather in memory, and go into the archive together with their account."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.rows import Tally
from corrwatch.archive import MarketArchive
from corrwatch.clock import to_date
from corrwatch.settings.watches import Market
from flows.ingest.instrument_limit import InstrumentLimit
from flows.markets import facts_of

_MOST_HELD = 1_000_000  # Facts.


class FactWriter:
    """Stores a market's facts.

    With `replace`, the first facts of an instrument and day take the place of those stored for them.
    """

    def __init__(self, market: Market, archive: MarketArchive, *, replace: bool = False) -> None:
        self._format, self._archive, self._limits = facts_of(market.kind), archive, market.settings
        column = self._format.instrument
        self._instruments = InstrumentLimit(archive, column, self._limits.max_instruments) if column else None
        self._replaced: dict[int, set[str]] | None = {} if replace else None
        self._full_days: set[int] = set()
        self._held: list[pa.Table] = []
        self._held_facts = 0
        self._tally = Tally()
        self.total = Tally()
        """The account of all that was committed."""
        self.days: set[int] = set()
        """The days that it went to."""

    @property
    def is_full(self) -> bool:
        return self._held_facts >= _MOST_HELD

    @property
    def is_empty(self) -> bool:
        return not (self._held or self._tally.counts)

    def add(self, facts: pa.Table, tally: Tally) -> None:
        if self._instruments and len(facts):
            admitted, refused = self._instruments.admit(facts)
            if refused:
                share = 1 - len(admitted) / len(facts)
                _turn_away(
                    tally, "too_many_instruments", share * tally.total("used"), ", ".join(refused[:20])
                )
            facts = admitted
        self._tally.add(tally)
        if len(facts):
            self._held.append(facts)
            self._held_facts += len(facts)

    def commit(self) -> list[int]:
        """Store what is held, and return the days that it touched."""
        by_day, days = dict(self._held_by_day()), []
        rows_a_fact = self._tally.total("used") / max(sum(map(len, by_day.values())), 1)
        with self._archive.transaction():
            for day, facts in by_day.items():
                if reason := self._refusal(day):
                    _turn_away(self._tally, reason, rows_a_fact * len(facts), f"rows of {to_date(day)}")
                else:
                    self._store(day, facts)
                    days.append(day)
            self._mark_dependent(days)
            self._archive.intake.add_tally(self._tally, time.time_ns())
            if self._instruments:
                self._instruments.save()
        self.total.add(self._tally)
        self.days.update(days)
        self._held, self._held_facts, self._tally = [], 0, Tally()
        return days

    def _held_by_day(self) -> Iterator[tuple[int, pa.Table]]:
        if not self._held:
            return
        facts = self._held[0] if len(self._held) == 1 else self._format.reduce(pa.concat_tables(self._held))
        days = facts["day"].to_numpy()
        if np.any(days[1:] < days[:-1]):
            order = np.argsort(days, kind="stable")  # Within a day, the reduced order stands.
            facts, days = facts.take(order), days[order]
        edges = [0, *(np.flatnonzero(np.diff(days)) + 1).tolist(), len(days)]
        for start, stop in pairwise(edges):
            yield int(days[start]), facts.slice(start, stop - start)

    def _refusal(self, day: int) -> str | None:
        if day < self._archive.facts.frozen_before():
            return "day_pruned"
        # A replacement is the way to mend a day that a flood has filled.
        return "day_full" if self._replaced is None and self._is_full(day) else None

    def _store(self, day: int, facts: pa.Table) -> None:
        changed_from = pc.min(facts["time"]).as_py()
        if self._replaced is not None:
            self._make_way(day, facts, self._replaced)
            changed_from = 0
        self._archive.facts.add(day, facts, self._format.reduce)
        self._archive.mark_changed(day, changed_from)

    def _mark_dependent(self, days: list[int]) -> None:
        marked = set(days)

        def read(own: int, day: int) -> pa.Table | None:
            return (
                None if day != own and day in marked else self._archive.facts.read(day, self._format.reduce)
            )

        for day in days:
            for other in self._format.dependent_days(day, partial(read, day), self._limits):
                if other >= self._archive.facts.frozen_before():
                    self._archive.mark_changed(other, 0)

    def _is_full(self, day: int) -> bool:
        store, limit = self._archive.facts, self._limits.max_facts_per_day
        if day not in self._full_days and store.count(day) >= limit:
            store.compact(day, self._format.reduce)  # Rows that came twice must not fill a day.
            if store.count(day) >= 0.9 * limit:
                self._full_days.add(day)
        return day in self._full_days

    def _make_way(self, day: int, facts: pa.Table, replaced: dict[int, set[str]]) -> None:
        column, store = self._format.instrument, self._archive.facts
        arriving = set(facts[column].unique().to_pylist()) if column else {""}
        first_seen = arriving - replaced.setdefault(day, set())
        replaced[day] |= first_seen
        if not first_seen or (stored := store.read(day, self._format.reduce)) is None:
            return
        store.delete(day, day)
        if column:
            kept = stored.filter(pc.invert(pc.is_in(stored[column], pa.array(list(first_seen)))))
            store.add(day, kept, self._format.reduce)


def _turn_away(tally: Tally, reason: str, rows: float, text: str) -> None:
    """Rows are merged into facts by now, so a batch that is refused in part is split in proportion."""
    count = min(max(round(rows), 1), tally.total("used"))
    tally.count("used", rows=-count)
    tally.count("rejected", reason, count)
    tally.keep(reason, "a limit of the archive", text)
