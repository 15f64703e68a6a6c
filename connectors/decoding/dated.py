"""Taking only the rows of some dates."""

import numpy as np

from connectors.decoding.columns import Integers
from connectors.decoding.sessions import sessions
from connectors.rows import Rows
from connectors.units import DAY


def within(rows: Rows, times: Integers, first: int, last: int, exchange: str | None) -> Rows:
    """The rows whose event `times` lie in the UTC days, or the exchange's sessions, `first` to `last`.

    A faulty row has the time 0. It stays, so that it is counted with its reason.
    """
    days = times // DAY
    if exchange:  # Far in the east, a session opens before its date begins in UTC.
        calendar = sessions(exchange)
        days = np.maximum(days, calendar.days[calendar.opened_by(times)])
    kept = np.flatnonzero((times == 0) | ((first <= days) & (days <= last)))
    rows.tally.count("ignored", "other_date", len(times) - len(kept))
    return Rows(rows.table.take(kept), lambda row: rows.place(int(kept[row])), rows.tally)
