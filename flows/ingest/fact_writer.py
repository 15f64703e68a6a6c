"""The end of ingest: facts gather in memory, and go into the archive together with their account."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import mask
from connectors.decoding.revisions import reduced_by_era
from connectors.rows import Tally
from corrwatch.archive import MarketArchive
from corrwatch.clock import to_date
from corrwatch.settings.watches import Market
from flows.ingest.instrument_limit import InstrumentLimit
from flows.markets import facts_of

_MOST_HELD = 1_000_000  # Facts.


class FactWriter:
    """Stores a market's facts, within its limits.

    With `staged`, the facts and their account go there, and the archive is only read. Facts that are to
    `replace` the stored ones are taken on a full day too, since that is a way to mend it.
    """

    def __init__(
        self,
        market: Market,
        archive: MarketArchive,
        staged: MarketArchive | None = None,
        *,
        replace: bool = False,
    ) -> None:
        self._format, self._settings = facts_of(market.kind), market.settings
        self._archive, self._target, self._replace = archive, staged or archive, replace
        column, limit = self._format.instrument, self._settings.max_instruments
        self._instruments = InstrumentLimit(archive.memos, column, limit) if column else None
        self._newest_change = -1
        self._full_days: set[int] = set()
        self._doubles: dict[int, int] = {}
        """By day, how many of its stored facts were found not to count."""
        self._held: list[pa.Table] = []
        self._held_facts = 0
        self._tally = Tally()
        self.total = Tally()
        """The account of all that was committed."""

    @property
    def is_full(self) -> bool:
        return self._held_facts >= _MOST_HELD

    @property
    def is_empty(self) -> bool:
        return not (self._held or self._tally.counts)

    def add(self, facts: pa.Table, tally: Tally) -> None:
        if self._instruments and len(facts):
            self._follow_changes()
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
        days, target = set(), self._target
        with target.transaction():
            self._follow_changes()
            cuts = self._archive.changes.cuts()
            parts = list(self._held_by_day(cuts))
            rows_a_fact = self._tally.total("used") / max(sum(len(facts) for _, facts in parts), 1)
            for day, facts in parts:
                if reason := self._refusal(day):
                    _turn_away(self._tally, reason, rows_a_fact * len(facts), f"rows of {to_date(day)}")
                    continue
                overruled = self._overruled(day, facts) if target is self._archive else 0
                if left := target.facts.add(day, facts, self._format.reduce, cuts):
                    target.mark_changed(day, pc.min(facts["time"]).as_py())
                    days.add(day)
                for reason, rows in (
                    ("removed", rows_a_fact * (len(facts) - left)),
                    ("overruled", overruled),
                ):
                    if rows:
                        self._tally.count("ignored", reason, _unused(self._tally, rows))
            if target is self._archive:
                self._mark_dependent(days)
            target.intake.add_tally(self._tally, time.time_ns())
            if self._instruments:
                self._instruments.save(target.memos)
        self.total.add(self._tally)
        self._held, self._held_facts, self._tally = [], 0, Tally()
        return sorted(days)

    def _follow_changes(self) -> None:
        """A load or an edit may have taken places and room, or freed them."""
        if (
            self._target is self._archive
            and (newest := self._archive.changes.newest()) != self._newest_change
        ):
            self._newest_change, self._full_days, self._doubles = newest, set(), {}
            if self._instruments:
                self._instruments.reload(self._archive.memos)

    def _held_by_day(self, cuts: list[int]) -> Iterator[tuple[int, pa.Table]]:
        eras = self._held
        if len(eras) > 1 or (eras and cuts):
            eras = reduced_by_era(pa.concat_tables(self._held), self._format.reduce, cuts)
        for facts in eras:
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
        return "day_full" if not self._replace and self._is_full(day) else None

    def _overruled(self, day: int, facts: pa.Table) -> int:
        """How many of these facts lose to another value, of a better sort or a later revision."""
        own = self._format
        if (
            not len(new := own.restatable(facts))
            or (stored := self._archive.facts.read(day, own.reduce)) is None
        ):
            return 0
        lost = own.outranked(new, stored)
        if stored["revision"].to_numpy().max() <= new["revision"].to_numpy().min():
            return int(lost.sum())
        old = own.restatable(stored)
        rivals = old.take(pc.index_in(own.values(new)["key"], own.values(old)["key"]))
        is_older = pc.and_(
            pc.greater(rivals["revision"], new["revision"]), pc.not_equal(rivals["price"], new["price"])
        )
        return int((lost | mask(is_older)).sum())

    def _mark_dependent(self, days: set[int]) -> None:
        store = self._archive.facts

        def read(own: int, day: int) -> pa.Table | None:
            return None if day != own and day in days else store.read(day, self._format.reduce)

        for day in days:
            for other in self._format.dependent_days(day, partial(read, day), self._settings):
                if other >= store.frozen_before():
                    self._archive.mark_changed(other, 0)

    def _is_full(self, day: int) -> bool:
        stores, limit = {self._archive.facts, self._target.facts}, self._settings.max_facts_per_day

        def stored() -> int:
            return sum(store.count(day) for store in stores)

        if day not in self._full_days and stored() - self._doubles.get(day, 0) >= limit:
            # Rows that came twice, or were removed, must not fill a day.
            reduce = self._format.reduce
            self._target.facts.compact(day, reduce)
            found = [facts for store in stores if (facts := store.read(day, reduce)) is not None]
            exact = len(reduce(pa.concat_tables(found))) if found[1:] else sum(map(len, found))
            self._doubles[day] = stored() - exact
            if exact >= 0.9 * limit:
                self._full_days.add(day)
        return day in self._full_days


def _unused(tally: Tally, rows: float) -> int:
    """Rows are merged into facts by now, so a batch that is refused in part is split in proportion."""
    count = min(max(round(rows), 1), tally.total("used"))
    tally.count("used", rows=-count)
    return count


def _turn_away(tally: Tally, reason: str, rows: float, text: str) -> None:
    tally.count("rejected", reason, _unused(tally, rows))
    tally.keep(reason, "a limit of the archive", text)
