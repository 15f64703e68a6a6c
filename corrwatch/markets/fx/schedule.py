"""When an FX market's days end, and when it trades."""

from analytics.fx import calendar
from corrwatch.clock import DAY
from corrwatch.markets.fx.settings import FxSettings


class FxSchedule:
    """Days end at midnight UTC, and the market trades in the week of its calendar."""

    def __init__(self, week: calendar.TradingWeek) -> None:
        self._week = week

    def day_end(self, day: int) -> int:
        return (day + 1) * DAY

    def is_open(self, time: int) -> bool:
        day, bar = divmod(time // calendar.BAR_NS, calendar.BARS_PER_DAY)
        return bool(self._week.expected_bars(day)[bar])

    def reading_due(self, day: int) -> bool:
        return self._week.is_business_day(day)


def schedule(settings: FxSettings) -> FxSchedule:
    return FxSchedule(settings.rules.week)
