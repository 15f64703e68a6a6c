"""Taking only the rows of some dates."""

import numpy as np

from connectors.decoding.columns import Integers
from connectors.rows import Rows
from connectors.units import DAY


def within(rows: Rows, times: Integers, first: int, last: int) -> Rows:
    """The rows whose event `times` lie in the UTC days from `first` to `last`.

    A faulty row has the time 0. It stays, so that it is counted with its reason.
    """
    kept = np.flatnonzero((times == 0) | ((first <= times // DAY) & (times // DAY <= last)))
    rows.tally.count("ignored", "other_date", len(times) - len(kept))
    return Rows(rows.table.take(kept), lambda row: rows.place(int(kept[row])), rows.tally)
