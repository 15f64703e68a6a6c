"""The anomaly score of a window of 288 bars as the alert judges it, despite the faults of a feed."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from analytics.arrays import Flags, Floats, Indices
from analytics.fx.observables import observables
from analytics.fx.outliers import doubtful_bars
from analytics.fx.regression import slopes
from analytics.fx.returns import BarReturns, patterns
from analytics.fx.score import Baseline, Cause
from analytics.fx.stalls import correlations

BaselineFor = Callable[[tuple[str, ...]], Baseline | None]
"""Gives the baseline of the pairs that count."""

WELL_EXPLAINED = 0.9
"""The R² from which an estimate is as good as a quote."""

LEAST_LEFT, LEAST_LEFT_OF_GUESS = 3 / 4, 1 / 2
"""A score rests on doubtful returns, or on a guess, if less than this share of it remains without them.
Leaving out a pair or hours of bars moves any score more than leaving out a few returns does."""


class WindowScore(NamedTuple):
    distance: float
    baseline: Baseline
    matrix: Floats
    stalled: Flags
    """The baseline's pairs whose stalls were estimated."""
    without_doubts: bool = False
    """Whether doubtful returns were estimated too."""

    @property
    def cause(self) -> Cause:
        return self.baseline.cause(self.matrix)

    @property
    def has_guess(self) -> bool:
        """Whether a pair was estimated that the others do not nearly fix, as they fix a cross rate."""
        moments, each = self.matrix + np.eye(len(self.matrix)), np.eye(len(self.matrix), dtype=bool)
        explained = ((moments[one, ~one] @ slopes(moments, one)).item() for one in each[self.stalled])
        return any(share < WELL_EXPLAINED for share in explained)


@dataclass(frozen=True)
class WindowScorer:
    """Scores windows of these returns, with `step` bars taken as one."""

    returns: BarReturns
    baseline_for: BaselineFor
    step: int
    habitual: Collection[str]
    """The pairs whose stalls are left as they are, since the baseline has them too."""
    drops_stalls: bool = False
    """Whether the bars of a stall are left out for all pairs, and not estimated."""

    def scores(self, ends: Indices, counts: Flags, lacks: Flags, holed: Flags) -> dict[int, WindowScore]:
        """The score of the 288 bars before each of the `ends` that has one, by its place among them.

        `counts` and `lacks` are (windows, pairs). A pair that lacks bars seems to have lost its correlations,
        so its stalls are estimated. Where they cannot be and it drives the score, it is left out.

        A high score must not rest on guesses. So it is taken again without doubtful returns; and where a
        pair is only roughly estimated, once without that pair and once without those bars, of which the
        higher counts. The `holed` windows raise no alert, and are spared that work.
        """
        found, pairs = dict(self._scores(ends, counts, holed)), self.returns.pairs
        fewer, guessed = np.zeros_like(counts), np.zeros((len(ends), 1), bool)
        for row, one in list(found.items()):
            if holed[row] or not (lacks[row].any() or one.stalled.any()):
                continue
            estimated = set(compress(one.baseline.days.pairs, one.stalled))
            unknown = set(compress(pairs, lacks[row])) - estimated
            if unknown and one.cause.names_any(unknown):
                fewer[row] = counts[row] & [pair not in unknown for pair in pairs]
                del found[row]
            elif one.distance > one.baseline.high_distance and one.has_guess:
                fewer[row], guessed[row] = counts[row] & [pair not in estimated for pair in pairs], True

        other_pairs = dict(self._scores(ends, fewer, holed))
        for row, other_bars in replace(self, drops_stalls=True)._scores(ends, counts & guessed, holed):
            shown = max(other_bars, other_pairs.get(row, other_bars), key=attrgetter("distance"))
            if shown.distance < LEAST_LEFT_OF_GUESS * found[row].distance:
                found[row] = shown
        return other_pairs | found

    def _scores(self, ends: Indices, line_ups: Flags, holed: Flags) -> Iterator[tuple[int, WindowScore]]:
        for line_up, rows in patterns(line_ups):
            if baseline := self.baseline_for(tuple(compress(self.returns.pairs, line_up))):
                yield from zip(rows.tolist(), self._against(baseline, ends[rows], holed[rows]), strict=True)

    def _against(self, baseline: Baseline, ends: Indices, holed: Flags) -> list[WindowScore]:
        returns = self.returns.on(baseline.days.pairs)
        of_windows = partial(correlations, returns, self.step, self.habitual, drops_stalls=self.drops_stalls)
        matrices, stalled = of_windows(ends)
        distances, lowered = baseline.distances(observables(matrices)), np.zeros(len(ends), bool)
        high = ends[(distances > baseline.high_distance) & ~holed]
        if len(high) and (doubtful := doubtful_bars(returns, high)):
            rows = np.flatnonzero(np.isin(ends, list(doubtful)))
            without, _ = of_windows(ends[rows], doubtful)
            others = baseline.distances(observables(without))
            lowered[rows] = lower = others < LEAST_LEFT * distances[rows]
            distances[lowered], matrices[lowered] = others[lower], without[lower]
        each = zip(distances.tolist(), matrices, stalled, lowered.tolist(), strict=True)
        return [WindowScore(distance, baseline, *rest) for distance, *rest in each]
