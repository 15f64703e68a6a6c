"""A day's five-minute prices and log returns, as arrays with a column for each pair."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from analytics.arrays import Flags, Floats, Indices

STALLED_BARS = 12
"""A pair whose price is repeated for so many bars has stalled, which is as good as no quote."""

LEAST_CHANCE = 1e-3
"""A run of repeated prices that is less likely than this is a frozen feed, and not a quiet market."""


@dataclass(frozen=True)
class Bars:
    """One UTC day's last mids, (288, pairs), with NaN for an empty bar. An open day has fewer rows."""

    day: int
    pairs: tuple[str, ...]
    prices: Floats

    def first(self, bars: int) -> "Bars":
        """The day as it stood when so many bars had ended."""
        return Bars(self.day, self.pairs, self.prices[:bars])


@dataclass(frozen=True)
class BarReturns:
    """Log returns, (bars, pairs): 0 wherever `quoted` is false."""

    pairs: tuple[str, ...]
    values: Floats
    quoted: Flags

    @classmethod
    def silence(cls, bars: int) -> "BarReturns":
        return cls((), np.zeros((bars, 0)), np.zeros((bars, 0), bool))

    def on(self, pairs: Sequence[str]) -> "BarReturns":
        """The same bars for other pairs; one that is new is never quoted."""
        if tuple(pairs) == self.pairs:
            return self
        place = {pair: column for column, pair in enumerate(self.pairs)}
        columns = [place.get(pair, -1) for pair in pairs]
        spare = ((0, 0), (0, 1))
        return BarReturns(
            tuple(pairs), np.pad(self.values, spare)[:, columns], np.pad(self.quoted, spare)[:, columns]
        )

    def summed_over(self, bars: int) -> Floats:
        """Each row's return with those of the rows before it, so many in all."""
        return np.asarray(_over_step(self.values, bars).sum(axis=2))

    def quoted_within(self, bars: int) -> Flags:
        return np.asarray(_over_step(self.quoted, bars).any(axis=2))

    def frozen_after(self) -> dict[str, int]:
        """For each pair, the fewest repeats in a row that chance does not explain, and an hour's at most.

        The chance is that of a repeat in these bars, since a pegged or coarsely ticked pair has many.

        >>> values = np.column_stack([np.arange(288) % every for every in (100, 4, 1)])
        >>> BarReturns(("fine", "coarse", "pegged"), values, values >= 0).frozen_after()
        {'fine': 2, 'coarse': 6, 'pegged': 12}
        """
        # Laplace's rule keeps the chance between 0 and 1.
        chance = ((self.quoted & (self.values == 0)).sum(axis=0) + 1) / (self.quoted.sum(axis=0) + 2)
        bars = np.minimum(np.ceil(np.log(LEAST_CHANCE) / np.log(chance)), STALLED_BARS)
        return dict(zip(self.pairs, bars.astype(int).tolist(), strict=True))

    def rounded(self) -> "BarReturns":
        """In single precision, which halves what is kept of a day."""
        return BarReturns(self.pairs, self.values.astype(np.float32), self.quoted)

    def rows(self, chosen: Flags) -> "BarReturns":
        return BarReturns(self.pairs, self.values[chosen], self.quoted[chosen])

    def first(self, bars: int) -> "BarReturns":
        return BarReturns(self.pairs, self.values[:bars], self.quoted[:bars])

    def last(self, bars: int) -> "BarReturns":
        return self.rows(np.arange(len(self.values)) >= len(self.values) - bars)


def concatenate(parts: Iterable[BarReturns]) -> BarReturns:
    """One run of bars after another, for every pair in any of them."""
    runs = list(parts)
    pairs = tuple(sorted({pair for run in runs for pair in run.pairs}))
    runs = [run.on(pairs) for run in runs]
    values = np.vstack([run.values for run in runs], dtype=float)
    return BarReturns(pairs, values, np.vstack([run.quoted for run in runs]))


def latest(present: Flags) -> Indices:
    """For each row, the latest row so far that is present; row 0 if there is none."""
    return np.maximum.accumulate(present * np.arange(len(present))[:, None], axis=0)


def patterns(marked: Flags) -> Iterator[tuple[Flags, Indices]]:
    """Each set of pairs that some rows mark, with those rows. Rows that mark none are left out."""
    numbers = np.flatnonzero(marked.any(axis=1))
    packed = np.packbits(marked[numbers], axis=1)
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    for kind, first in enumerate(firsts):
        yield marked[numbers[first]], numbers[kinds == kind]


def _over_step(values: NDArray[Any], step: int) -> NDArray[Any]:
    """(rows, pairs, step): each row with the `step` − 1 rows before it."""
    return sliding_window_view(np.pad(values, ((step - 1, 0), (0, 0))), step, axis=0)
