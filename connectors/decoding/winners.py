"""Which row wins when several speak of the same thing."""

from collections.abc import Callable

import numpy as np

from connectors.decoding.columns import Floats, Integers, Mask
from connectors.rows import Indices

Criterion = Integers | Floats | Callable[[Indices], Integers]
"""A value for each row, or a function that gives those of the rows which are still tied."""

_SPARSEST = 8
"""Up to this many slots a row, a table indexed by group is cheaper than sorting the groups."""


def winners(groups: Integers, *criteria: Criterion, among: Mask | None = None) -> Indices:
    """Each group's greatest row, in the order of the groups. Later criteria break ties.

    Only the rows `among` compete, and none of those may hold NaN.

    >>> winners(np.array([7, 3, 7, 7]), np.array([2, 0, 2, 1]), np.array([0.5, 0.0, 0.6, 0.9]))
    array([1, 2])
    """
    # None stands for every row, which spares a copy of each column.
    rows = None if among is None or among.all() else among.nonzero()[0]
    slots = groups if rows is None else groups[rows]
    if not len(slots):
        return np.empty(0, np.intp)
    slots = slots - slots.min()
    if slots.max() > _SPARSEST * len(slots):
        slots = np.unique(slots, return_inverse=True)[1]
    size = slots.max() + 1
    for criterion in criteria:
        if callable(criterion):
            values: Integers | Floats = criterion(np.arange(len(slots)) if rows is None else rows)
        else:
            values = criterion if rows is None else criterion[rows]
        greatest = np.full(size, values.min())
        np.maximum.at(greatest, slots, values)
        leading = (values == greatest.take(slots)).nonzero()[0]
        rows, slots = leading if rows is None else rows[leading], slots[leading]
    winner = np.full(size, -1)
    winner[slots] = rows
    return winner[winner >= 0]
