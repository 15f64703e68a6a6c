"""The nowcast: the anomaly score of the last 288 bars of open market, at the end of each bar of a day."""

from dataclasses import dataclass

import numpy as np

from analytics.arrays import Flags, Floats
from analytics.fx.calendar import BARS_PER_DAY, BARS_PER_HOUR
from analytics.fx.holes import is_holed, lacking
from analytics.fx.rules import Rules
from analytics.fx.score import Cause
from analytics.fx.windows import WindowScorer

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


def nowcasts(scorer: WindowScorer, is_open: Flags, rules: Rules) -> Nowcasts:
    """The scorer has over 288 open bars before midnight, and then those of the day, which `is_open` marks."""
    found, bars = Nowcasts.none(len(is_open)), np.flatnonzero(is_open)
    if not len(bars):
        return found
    returns, step = scorer.returns, scorer.step
    lacks, recent = lacking(returns, BARS_PER_DAY, step)[-len(bars) :], returns.last(BARS_PER_DAY + len(bars))
    quoted = _window_share(recent.quoted_within(step), step)
    counts = (quoted >= rules.min_coverage) & (_window_share(recent.summed_over(step) != 0, step) > 0)
    found.holed[bars] = holed = is_holed(counts, lacks)
    counts[(counts.sum(axis=1) > MOST_PAIRS_EVERY_BAR) & ((bars + 1) % BARS_PER_HOUR != 0)] = False

    ends = len(returns.values) - np.arange(len(bars))[::-1]
    scored = scorer.scores(ends, counts, lacks, holed)
    found.scores[bars[list(scored)]] = [one.distance for one in scored.values()]
    judged = np.where(holed, 0, np.nan_to_num(found.scores[bars]))
    for row in np.flatnonzero(np.diff(np.maximum.accumulate(judged), prepend=0)).tolist():
        found.causes[int(bars[row])] = scored[row].cause
    return found


def _window_share(flags: Flags, step: int) -> Floats:
    """For each of the day's rows, the share that is true of every `step`-th of the 288 rows up to it."""
    totals = np.zeros(flags.shape, int)
    for phase in range(step):
        totals[phase::step] = flags[phase::step].cumsum(axis=0)
    return np.asarray((totals[BARS_PER_DAY:] - totals[:-BARS_PER_DAY]) / (BARS_PER_DAY // step))
