"""The payments that are due: those of the last day with a reading."""

from corrwatch.archive import WatchArchive
from corrwatch.markets.due import Due, last_close
from corrwatch.markets.xrp.schedule import schedule
from corrwatch.markets.xrp.settings import XrpSettings


class DuePayments:
    def __init__(self, settings: XrpSettings, archive: WatchArchive) -> None:
        self._schedule, self._archive = schedule(settings), archive

    def at(self, time: int) -> Due:
        return last_close(self._schedule, self._archive, time)

    def only_daily(self) -> bool:
        return False


due_rows = DuePayments
