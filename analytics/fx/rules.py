"""The numbers in the FX method that a user may change."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from analytics.fx.calendar import TradingWeek


@dataclass(frozen=True)
class Rules:
    calendar: Literal["24/5", "24/7"] = "24/5"
    """The trading week: that of currencies, or one in which every day counts and every bar is open."""
    bar_minutes: int = 5
    """The sampling interval of the daily matrix: a multiple of 5 that divides a day."""
    bad_print: float = 0.04
    """A log price further than this from the previous quoted bar is a bad print."""
    min_coverage: float = 0.7
    """The share of a day's bars in which a pair must be quoted to count."""
    min_presence: float = 0.9
    """The share of a set of days on which a pair must count to be used."""
    baseline_days: int = 250
    min_baseline_days: int = 60
    observable_count: int = 12
    """How many of the least Gaussian observables make a day's vector."""
    observables: tuple[str, ...] = ()
    """Graphs to use instead of the least Gaussian ones."""
    trim_one_in: int = 50
    """One baseline day in so many, the most distant, is dropped."""
    anomaly_quantile: float = 0.98
    shock_quantile: float = 0.98
    threshold_days: int = 250
    min_threshold_days: int = 30
    volatility_days: int = 20
    """A pair's usual volatility is its median over so many counted days."""
    shock_bars: int = 12
    shock_cooldown_hours: float = 12.0

    @property
    def week(self) -> "TradingWeek":
        from analytics.fx.calendar import CALENDARS  # Settings are read without loading NumPy.

        return CALENDARS[self.calendar]

    @property
    def memory(self) -> int:
        """How many days with quotes the monitor looks back, which leaves room for many that do not count."""
        return 2 * max(self.baseline_days, self.threshold_days, self.volatility_days) + 30
