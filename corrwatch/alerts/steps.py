"""Which of many steps an episode needs to see."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from analytics.arrays import Flags
from corrwatch.alerts.episodes import EpisodeRule


def telling_steps(
    rule: EpisodeRule, past: Flags, calm: int = 0, also: ArrayLike = ()
) -> Iterator[tuple[int, int]]:
    """The steps that are `past` the threshold, that can clear an episode, or that are `also` wanted.

    Each comes with the steps since the one before. `calm` steps have gone by before the first.

    >>> past = np.array([0, 0, 0, 1, 0, 0, 0, 0, 0], bool)
    >>> list(telling_steps(EpisodeRule("wind", 3, counted=True), past, calm=1, also=[8]))
    [(1, 2), (3, 2), (6, 3), (8, 2)]
    """
    steps = np.flatnonzero(past)
    clearing = np.append(steps, -1 - calm) + rule.clears_after if rule.counted else steps[:0]
    steps = np.unique(np.concatenate([steps, clearing, np.asarray(also, int)]))
    steps = steps[(steps >= 0) & (steps < len(past))]
    return zip(steps.tolist(), np.diff(steps, prepend=-1).tolist(), strict=True)
