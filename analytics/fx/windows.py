"""The anomaly score of a window of 288 bars as the alert judges it, despite the faults of a feed."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from analytics.arrays import Flags, Floats, Indices
from analytics.fx.observables import observables
from analytics.fx.outliers import doubtful_bars
from analytics.fx.returns import BarReturns
from analytics.fx.score import Baseline, Cause
from analytics.fx.stalls import correlations

LineUp = tuple[str, ...]

BaselineFor = Callable[[LineUp], Baseline | None]
"""Gives the baseline of the pairs that count."""

WELL_EXPLAINED = 0.9
"""The R² from which an estimate is as good as a quote."""

LEAST_LEFT, LEAST_LEFT_OF_GUESS = 3 / 4, 1 / 2
"""A score rests on doubtful returns, or on a guess, if less than this share of it remains without them.
Leaving out a pair or hours of bars moves any score more than leaving out a few returns does."""


class WindowScore(NamedTuple):
    """A window's score, and what it rests on."""

    distance: float
    baseline: Baseline
    matrix: Floats
    stalled: Flags
    """The baseline's pairs whose stalls were estimated."""
    explained: float
    """The R² of the roughest of those estimates."""
    without_doubts: bool
    """Whether doubtful returns were estimated too."""

    @property
    def cause(self) -> Cause:
        return self.baseline.cause(self.matrix)

    @property
    def is_high(self) -> bool:
        return self.distance > self.baseline.high_distance

    @property
    def estimated(self) -> set[str]:
        return set(compress(self.baseline.days.pairs, self.stalled))

    @property
    def has_guess(self) -> bool:
        """Whether a pair was estimated that the others do not nearly fix, as they fix a cross rate."""
        return self.explained < WELL_EXPLAINED

    def pairs_without(self, left_out: Collection[str]) -> LineUp:
        return tuple(pair for pair in self.baseline.days.pairs if pair not in left_out)


Scores = dict[int, WindowScore]
"""By the end of each window."""

_DISTANCE = attrgetter("distance")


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

        `counts` and `lacks` are (windows, pairs). Stalls are estimated, and the checks that follow can only
        lower a score. The `holed` windows raise no alert, and are spared them.
        """
        pairs, places = self.returns.pairs, {end: row for row, end in enumerate(ends.tolist())}
        line_ups = {end: tuple(compress(pairs, counts[row].tolist())) for end, row in places.items()}
        lacking = {end: set(compress(pairs, lacks[row].tolist())) for end, row in places.items()}
        spared = set(compress(places, holed))

        found = self._scores(line_ups, spared)
        flagged = {end: one for end, one in found.items() if end in spared}
        judged = {end: one for end, one in found.items() if end not in spared}
        judged = self._without_guesses(self._without_lacking(judged, lacking))
        return {places[end]: one for end, one in (flagged | judged).items()}

    def _without_lacking(self, found: Scores, lacking: Mapping[int, set[str]]) -> Scores:
        """The scores, where none is raised by pairs that lack bars and could not be estimated.

        Such a pair seems to have lost its correlations. If one is in a score's cause, all are left out, and
        the lower score counts. A window whose other pairs have no baseline has no score.
        """
        fewer = {
            end: one.pairs_without(unknown)
            for end, one in found.items()
            if (unknown := lacking[end] - one.estimated) and one.cause.names_any(unknown)
        }
        lower = {end: min(found[end], other, key=_DISTANCE) for end, other in self._scores(fewer).items()}
        return {end: lower.get(end, one) for end, one in found.items() if end in lower or end not in fewer}

    def _without_guesses(self, found: Scores) -> Scores:
        """The scores, where no high one rests on a rough estimate.

        Such a score is taken once without the stalls' bars and once without all the estimated pairs. The
        higher of the two takes its place if it is far lower, and no longer high.
        """
        guessed = {end: one for end, one in found.items() if one.has_guess and one.is_high}
        other_pairs = self._scores({end: one.pairs_without(one.estimated) for end, one in guessed.items()})
        other_bars = replace(self, drops_stalls=True)._scores(
            {end: one.baseline.days.pairs for end, one in guessed.items()}
        )
        checked = dict(found)
        for end, one in other_bars.items():
            shown = max(one, other_pairs.get(end, one), key=_DISTANCE)
            if not shown.is_high and shown.distance < LEAST_LEFT_OF_GUESS * found[end].distance:
                checked[end] = shown
        return checked

    def _scores(self, line_ups: Mapping[int, LineUp], spared: Collection[int] = ()) -> Scores:
        """Each window's score on its line-up, if that has a baseline."""
        found: Scores = {}
        for line_up in dict.fromkeys(line_ups.values()):
            if line_up and (baseline := self.baseline_for(line_up)):
                ends = [end for end, own in line_ups.items() if own == line_up]
                found.update(zip(ends, self._against(baseline, np.array(ends), spared), strict=True))
        return found

    def _against(self, baseline: Baseline, ends: Indices, spared: Collection[int]) -> list[WindowScore]:
        """The scores against one baseline. A high one is taken again without its doubtful returns."""
        returns = self.returns.on(baseline.days.pairs)
        of_windows = partial(correlations, returns, self.step, self.habitual, drops_stalls=self.drops_stalls)
        matrices, stalled, explained = of_windows(ends)
        distances, lowered = baseline.distances(observables(matrices)), np.zeros(len(ends), bool)
        high = ends[(distances > baseline.high_distance) & ~np.isin(ends, list(spared))]
        if len(high) and (doubtful := doubtful_bars(returns, high)):
            rows = np.flatnonzero(np.isin(ends, list(doubtful)))
            without = of_windows(ends[rows], doubtful).matrices
            others = baseline.distances(observables(without))
            lowered[rows] = lower = others < LEAST_LEFT * distances[rows]
            distances[lowered], matrices[lowered] = others[lower], without[lower]
        each = zip(distances.tolist(), matrices, stalled, explained.tolist(), lowered.tolist(), strict=True)
        return [WindowScore(distance, baseline, *rest) for distance, *rest in each]
