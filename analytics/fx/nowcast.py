"""The nowcast: the anomaly score of the last 288 bars of open market, at the end of each bar of a day."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from analytics.arrays import Flags, Floats, Indices
from analytics.fx.calendar import BAR_MINUTES, BARS_PER_DAY, BARS_PER_HOUR
from analytics.fx.holes import is_holed, lacking
from analytics.fx.observables import observables
from analytics.fx.returns import BarReturns
from analytics.fx.rules import Rules
from analytics.fx.score import Baseline, Cause
from analytics.fx.stalls import correlations

MOST_PAIRS_EVERY_BAR = 40
"""A score costs pairs³, so a larger basket is scored once an hour."""


@dataclass(frozen=True)
class Nowcasts:
    """A day's nowcasts, for each of its bars so far."""

    scores: Floats
    """NaN where the market is closed, or the bar has no score."""
    holed: Flags
    """Where too many quotes are missing for the score to be judged."""
    causes: dict[int, Cause]
    """For each bar whose score can be judged and is the day's highest so far: only such a bar can be the
    first to pass a threshold."""

    @property
    def latest(self) -> int | None:
        """The last bar with a score, if one of the last hour has one."""
        scored = np.flatnonzero(~np.isnan(self.scores))
        return int(scored[-1]) if len(scored) and len(self.scores) - scored[-1] <= BARS_PER_HOUR else None

    @classmethod
    def none(cls, bars: int) -> "Nowcasts":
        return cls(np.full(bars, np.nan), np.zeros(bars, bool), {})


BaselineFor = Callable[[tuple[str, ...]], Baseline | None]
"""Gives the baseline of the pairs that count."""


def nowcasts(
    returns: BarReturns, is_open: Flags, baseline_for: BaselineFor, habitual: Collection[str], rules: Rules
) -> Nowcasts:
    """`returns` has over 288 open bars before midnight, and then those of the day, which `is_open` marks.

    A pair that lacks bars seems to have lost its correlations. Its stalls are estimated, unless they are
    `habitual`. Where they are not and it drives a score, it is left out.
    """
    found, bars = Nowcasts.none(len(is_open)), np.flatnonzero(is_open)
    if not len(bars):
        return found
    step = rules.bar_minutes // BAR_MINUTES
    lacks = lacking(returns, BARS_PER_DAY, step)[-len(bars) :]
    recent, first_end = returns.last(BARS_PER_DAY + len(bars)), len(returns.values) - len(bars) + 1
    quoted = _window_share(recent.quoted_within(step), step)
    counts = (quoted >= rules.min_coverage) & (_window_share(recent.summed_over(step) != 0, step) > 0)
    holed = is_holed(counts, lacks)
    found.holed[bars] = holed

    scored: dict[int, tuple[Baseline, Floats]] = {}
    estimated = np.zeros(lacks.shape, bool)

    def score(line_ups: Flags) -> None:
        for line_up, rows in _runs(line_ups):
            if line_up.sum() > MOST_PAIRS_EVERY_BAR:
                rows = rows[(bars[rows] + 1) % BARS_PER_HOUR == 0]
            if len(rows) and (baseline := baseline_for(tuple(compress(returns.pairs, line_up)))):
                pairs = baseline.days.pairs
                matrices, stalled = correlations(returns.on(pairs), first_end + rows, step, habitual)
                estimated[rows[:, None], [*map(returns.pairs.index, pairs)]] = stalled
                found.scores[bars[rows]] = baseline.distances(observables(matrices))
                scored.update(
                    (row, (baseline, one)) for row, one in zip(rows.tolist(), matrices, strict=True)
                )

    def cause(row: int) -> Cause:
        baseline, matrix = scored[row]
        return baseline.cause(matrix)

    score(counts)
    lacks &= ~estimated
    misled = np.zeros(len(bars), bool)
    for row in np.flatnonzero((counts & lacks).any(axis=1) & ~holed).tolist():
        misled[row] = row in scored and cause(row).names_any(compress(returns.pairs, lacks[row]))
    found.scores[bars[misled]] = np.nan
    score(counts & ~lacks & misled[:, None])

    judged = np.where(holed, 0, np.nan_to_num(found.scores[bars]))
    for row in np.flatnonzero(np.diff(np.maximum.accumulate(judged), prepend=0)).tolist():
        found.causes[int(bars[row])] = cause(row)
    return found


def _runs(line_ups: Flags) -> Iterator[tuple[Flags, Indices]]:
    """Each run of rows that have the same pairs, if they have any."""
    changes = np.flatnonzero((line_ups[1:] != line_ups[:-1]).any(axis=1)) + 1
    for rows in np.split(np.arange(len(line_ups)), changes):
        if line_ups[rows[0]].any():
            yield line_ups[rows[0]], rows


def _window_share(flags: Flags, step: int) -> Floats:
    """For each of the day's rows, the share that is true of every `step`-th of the 288 rows up to it."""
    totals = np.zeros(flags.shape, int)
    for phase in range(step):
        totals[phase::step] = flags[phase::step].cumsum(axis=0)
    return np.asarray((totals[BARS_PER_DAY:] - totals[:-BARS_PER_DAY]) / (BARS_PER_DAY // step))
