"""The volatility rule: an alert on the size of moves alone, which shows what correlation adds."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from corrwatch.alerts.episodes import EpisodeRule, Observation, Story, follow
from corrwatch.alerts.steps import telling_steps
from corrwatch.backtest.events import ListedEvent
from corrwatch.backtest.kind import CatchWindow, PlainScores
from corrwatch.backtest.outcome import Outcome
from corrwatch.clock import DAY
from corrwatch.records import Alert, Episode

_WORDLESS = Story("")


class VolatilityRule:
    """It is up while its score is above a level. Only the level has hindsight, to match a rate."""

    def __init__(self, scores: PlainScores) -> None:
        self._times, self._values = scores
        starts = np.unique(self._times // DAY, return_index=True)[1]
        self._day_ends = np.append(starts[1:], len(self._times)) - 1
        self._levels = np.unique(np.maximum.reduceat(self._values, starts))[::-1].tolist()
        """The days' peaks, from the highest, which nothing passes."""
        self._episodes = cache(self._follow)

    def beside(
        self, alert: Outcome, rule: EpisodeRule, events: Mapping[ListedEvent, CatchWindow]
    ) -> Outcome | None:
        """Its outcome in the alert's armed time, at the level that gives the nearest number of notices."""
        if not (self._levels and alert.years):
            return None
        wanted, (armed_at, _) = len(alert.notices), next(iter(alert.armed))

        def count(rank: int) -> int:
            notices, _ = self._episodes(rule, rank, armed_at)
            return sum(alert.armed.reaches(notice.time) for notice in notices)

        # From the top down, since at low levels the episodes merge and the notices become few again.
        tried = [0]
        while count(tried[-1]) < wanted and tried[-1] < len(self._levels) - 1:
            tried.append(min(2 * tried[-1] + 1, len(self._levels) - 1))
        enough = bisect_left(range(tried[-1]), wanted, lo=tried[-1] // 2, key=count)
        rank = min([enough, max(enough - 1, 0), *tried], key=lambda rank: abs(count(rank) - wanted))
        return Outcome.of(alert.armed, *self._episodes(rule, rank, armed_at), events)

    def _follow(self, rule: EpisodeRule, rank: int, start: int) -> tuple[Sequence[Alert], Sequence[Episode]]:
        level = self._levels[rank]
        past = (self._values > level) & (self._times > start)
        # The alerts see each day, which keeps an episode from ending as unobserved.
        steps = telling_steps(rule, past, also=self._day_ends)
        times, values = self._times, self._values
        observations = (
            Observation(
                times.item(step), values.item(step), level, past.item(step), lambda: _WORDLESS, steps=gone
            )
            for step, gone in steps
        )
        return follow(rule, None, observations)
