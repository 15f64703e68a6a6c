"""Live, a day whose rows have come only in part waits for the rest."""

import logging

from corrwatch.archive import WatchArchive
from corrwatch.clock import HOUR
from corrwatch.records import Period
from corrwatch.status import WatchStatus
from flows.kind import AwaitedRows

log = logging.getLogger(__name__)

_STILL_FRESH = 23 * HOUR
"""No day waits for longer after its end, since its alerts would become history."""


class PartialDay:
    """The wait counts from the first rows, which a vendor may send hours after the day's end."""

    def __init__(self, rows: AwaitedRows, archive: WatchArchive, status: WatchStatus) -> None:
        self._rows, self._archive, self._status = rows, archive, status

    def holds(self, period: Period, now: int) -> bool:
        """Whether this period must wait. The watch's status says why."""
        lacking = self._rows.lacking(period.day) if self._may_wait(period, now) else None
        if lacking:
            # The archive keeps the time, so that a restart does not begin the wait again.
            day, since = self._archive.memos.get("partial_day", (None, now))
            if day != period.day:
                self._archive.memos.put("partial_day", (period.day, since := now))
            if now - since >= self._rows.patience:
                lacking = None
            elif day != period.day:
                log.info("%s", lacking)
        self._status.waiting_for = lacking
        return lacking is not None

    def _may_wait(self, period: Period, now: int) -> bool:
        """Only a day's first reading does. A correction of it is measured at once."""
        if not period.closed or now >= period.until + _STILL_FRESH:
            return False
        latest = self._archive.records.latest()
        return latest is None or latest.day < period.day
