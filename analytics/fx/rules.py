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
    lone_jump: float = 10.0
    """A jump of more usual SDs than this is held back, unless a related pair shares it. 0 is off."""
    bad_print: float = 0.04
    """Where `lone_jump` does not apply, a move in log price larger than this is held back for one bar."""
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
    nowcast_factor: float = 1.3
    """The nowcast has many looks a day, so its threshold is this many times the day's."""
    shock_quantile: float = 0.98
    threshold_days: int = 250
    min_threshold_days: int = 30
    volatility_days: int = 20
    """A pair's usual volatility is its median over so many counted days."""
    shock_bars: int = 12
    shock_cooldown_hours: float = 12.0
    """How long turbulence must stay under its threshold for a shock to clear."""
    turbulence_days: int = 120
    """The counted days in the baseline of turbulence."""
    min_turbulence_days: int = 20
    half_life_bars: float = 24.0
    """Of the weighted mean that smooths turbulence."""

    @property
    def week(self) -> "TradingWeek":
        from analytics.fx.calendar import CALENDARS  # Settings are read without loading NumPy.

        return CALENDARS[self.calendar]

    @property
    def score_memory(self) -> int:
        """How many days with quotes a score looks back, which leaves room for many that do not count."""
        return _with_room(max(self.baseline_days, self.volatility_days, self.turbulence_days))

    @property
    def memory(self) -> int:
        """The same for the scores and their thresholds."""
        return max(self.score_memory, _with_room(self.threshold_days))


def _with_room(counted_days: int) -> int:
    return 2 * counted_days + 30
