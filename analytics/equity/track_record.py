"""How soon the monitor, which only looks back, saw the stress that a fit with hindsight finds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analytics.arrays import Flags


class Spell(NamedTuple):
    start: int
    length: int
    caught: bool
    delay: int | None
    """Sessions from the start until the monitor was in its top state: negative if it got there first.

    None if it was missed, or if either was under way on the first session and so may have begun earlier.
    """


def spells(stressed: Flags, seen: Flags, shortest: int = 5) -> list[Spell]:
    """Each run of `stressed` that lasts `shortest` sessions, and when `seen` caught it, if it did.

    >>> stressed = np.array([1, 1, 0, 1, 1, 1, 0, 0, 1, 1, 0, 1, 1], bool)
    >>> seen = np.array([1, 0, 0, 0, 1, 1, 0, 1, 1, 0, 0, 0, 0], bool)
    >>> [(spell.caught, spell.delay) for spell in spells(stressed, seen, shortest=2)]
    [(True, None), (True, 1), (True, -1), (False, None)]
    """
    entries = _edges(seen)[::2]
    found = []
    for start, end in _edges(stressed).reshape(-1, 2).tolist():
        if end - start >= shortest:
            caught = start + np.flatnonzero(seen[start:end])
            entry = int(entries[entries <= caught[0]][-1]) if caught.size else None
            found.append(
                Spell(start, end - start, entry is not None, entry - start if entry and start else None)
            )
    return found


def _edges(marks: Flags) -> NDArray[np.intp]:
    """Where each run starts and ends, in turn."""
    return np.flatnonzero(np.diff(marks, prepend=False, append=False))
