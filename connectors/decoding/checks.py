"""The checks that the markets share, and the account of which rows they took out."""

from collections.abc import Callable, Collection

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from connectors.decoding.columns import UNREADABLE, Floats, Integers, Labels, Mask, present, texts, whole
from connectors.decoding.revisions import NO_REVISION
from connectors.decoding.times import times
from connectors.rows import SAMPLE_CHARACTERS, SAMPLES_PER_REASON, Decoded, Indices, Rows, Tally
from connectors.units import DAY, SECOND

CLOCK_SKEW = 30 * SECOND
"""How far a producer's clock may run ahead of ours."""

EARLIEST_TIME = 3652 * DAY
"""1980-01-01. What lies before is a zero, a counter or a date read as a number."""

MIN_PRICE, MAX_PRICE = 1e-12, 1e12


def is_price(numbers: Floats) -> Mask:
    return (numbers > MIN_PRICE) & (numbers < MAX_PRICE)


class RowChecks:
    """Takes rows out of a batch, check by check. A row counts under the first check that it fails."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._names = rows.table.column_names
        self._rejected = np.zeros(rows.table.num_rows, np.bool_)
        self._tally = Tally()
        self._tally.add(rows.tally)
        self.kept = ~self._rejected
        self._revised: Integers | None = None

    def __getitem__(self, name: str) -> pa.Array:
        """A column in one piece; all null if the batch has none of that name."""
        if name not in self._names:
            return pa.nulls(len(self.kept))
        return whole(self._rows.table.column(self._names.index(name)))

    def ignore(self, unwanted: Mask, reason: str) -> None:
        self._tally.count("ignored", reason, len(self._remove(unwanted)))

    def reject(self, faulty: Mask, reason: str) -> None:
        rows = self._remove(faulty)
        if len(rows):
            self._rejected[rows] = True
            self._tally.count("rejected", reason, len(rows))
            self._sample(rows[:SAMPLES_PER_REASON], reason)

    def check_times(self, times: Integers, now: int, earliest: int = EARLIEST_TIME) -> None:
        self.reject(times == UNREADABLE, "bad_time")
        self.reject(times < earliest, "too_old")
        self.reject(times > now + CLOCK_SKEW, "future_time")

    def check_revised(self, now: int, timezone: str) -> None:
        """Read the optional column `revised`. A time in the future would overrule corrections until then."""
        if (stated := present(self["revised"])).any():
            self._revised = revised = times(self["revised"], timezone)
            self.reject(stated & ((revised < EARLIEST_TIME) | (revised > now + CLOCK_SKEW)), "bad_revised")

    def revisions(self, rows: Indices) -> Integers:
        """These rows' `revised` times, or else the revisions that their source gives them."""
        given = self._rows.revisions(rows) if self._rows.revisions else np.full(len(rows), NO_REVISION)
        if self._revised is None:
            return given
        return np.where(self._revised[rows] == UNREADABLE, given, self._revised[rows])

    def check_included(
        self, names: Labels, include: Collection[str], exclude: Collection[str], spell: Callable[[str], str]
    ) -> None:
        """Ignore the instruments of `exclude`, and those that a non-empty `include` leaves out."""
        if exclude:
            self.ignore(names.where(set(map(spell, exclude)).__contains__), "excluded")
        if include:
            wanted = set(map(spell, include))
            self.ignore(names.where(lambda name: name not in wanted), "not_included")

    def finish(self, facts: pa.Table, times: Integers) -> Decoded:
        self._tally.count("used", rows=int(np.count_nonzero(self.kept)))
        return Decoded(
            facts, np.where(self._rejected, 0, times) if self._rejected.any() else times, self._tally
        )

    def _remove(self, unfit: Mask) -> NDArray[np.intp]:
        rows = (unfit & self.kept).nonzero()[0]
        self.kept[rows] = False
        return rows

    def _sample(self, rows: NDArray[np.intp], reason: str) -> None:
        # As text, since Python cannot hold every value that Arrow can: a date in the year 20000, say.
        table = pa.concat_tables(self._rows.table.slice(row, 1) for row in rows)
        cells = {name: texts(table[index]).to_pylist() for index, name in enumerate(self._names)}
        for index, row in enumerate(rows.tolist()):
            shown = {name: cell[:SAMPLE_CHARACTERS] for name in cells if (cell := cells[name][index])}
            self._tally.keep(reason, self._rows.place(row), msgspec.json.encode(shown).decode())
