"""When the ledger's days end."""

from analytics.xrp.panel import is_sunday
from corrwatch.clock import DAY
from corrwatch.markets.xrp.settings import XrpSettings


class XrpSchedule:
    """Days end at midnight UTC, and the ledger never rests."""

    def __init__(self, settings: XrpSettings) -> None:
        self._daily = settings.step_days == 1

    def day_end(self, day: int) -> int:
        return (day + 1) * DAY

    def is_open(self, time: int) -> bool:
        return True

    def reading_due(self, day: int) -> bool:
        return self._daily or is_sunday(day)


schedule = XrpSchedule
