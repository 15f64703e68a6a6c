"""The settings of an FX market or watch."""

from dataclasses import fields
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, FilePath, model_validator
from pydantic_settings import NoDecode

from analytics.fx.rules import Rules
from corrwatch.markets.basket import Basket
from corrwatch.settings.market import MarketSettings, PricedSettings


def _bar_length(minutes: int) -> int:
    if minutes % 5 or 24 * 60 % minutes:
        raise ValueError("must be a multiple of 5 that divides a day, such as 10 or 15")
    return minutes


def _words(value: Any) -> Any:
    return value.split() if isinstance(value, str) else value


def _graph(name: str) -> str:
    from analytics.fx.observables import NAMES

    if name not in NAMES:
        raise ValueError(f"{name!r} is no observable; the report lists their indices, such as ij,ik,jk")
    return name


Graphs = Annotated[tuple[Annotated[str, AfterValidator(_graph)], ...], NoDecode, BeforeValidator(_words)]


class FxSettings(PricedSettings):
    method_version = 3
    instruments, least_basket = "pairs", 4
    calendar_fields = ("calendar",)
    judging = (
        *("anomaly_quantile", "nowcast_factor", "shock_quantile", "shock_cooldown_hours"),
        *("threshold_days", "min_threshold_days", "events", "news_hours"),
    )

    native_topic: str = Field(
        "fx.quotes", description=MarketSettings.model_fields["native_topic"].description
    )

    calendar: Literal["24/5", "24/7"] = Field(
        Rules.calendar,
        description="`24/7` counts every day and bar, and keeps pairs as quoted, as crypto needs.",
    )
    events: FilePath | None = Field(None, description="A calendar of scheduled news, for alerts to name.")
    news_hours: float = Field(2, gt=0, le=72, description="How long before a shock its news may lie.")

    bar_minutes: Annotated[int, Field(ge=5, le=120), AfterValidator(_bar_length)] = Field(
        Rules.bar_minutes, description="The sampling interval of the daily matrix."
    )
    lone_jump: float = Field(
        Rules.lone_jump,
        ge=0,
        description="The jump, in usual SDs, that is held back if no related pair shares it; 0 is off.",
    )
    bad_print: float = Field(
        Rules.bad_print,
        gt=0,
        description="The jump in log price that is held back where `lone_jump` cannot judge, or is off.",
    )
    min_coverage: float = Field(
        Rules.min_coverage, gt=0, le=1, description="The share of bars that a pair needs to count on a day."
    )
    min_presence: float = Field(
        Rules.min_presence,
        gt=0,
        le=1,
        description="The share of a baseline's days that a pair must count on.",
    )
    baseline_days: int = Field(Rules.baseline_days, le=2500, description="Counted days in the baseline.")
    min_baseline_days: int = Field(
        Rules.min_baseline_days, ge=5, description="Complete baseline days needed for a score."
    )
    observable_count: int = Field(
        Rules.observable_count, ge=1, le=31, description="How many of the least Gaussian observables to use."
    )
    observables: Graphs = Field((), description="Fixed observables instead, such as `ij,ik,jk ij,ij,ij`.")
    trim_one_in: int = Field(
        Rules.trim_one_in, ge=3, description="One baseline day in so many, the most distant, is dropped."
    )
    anomaly_quantile: float = Field(
        Rules.anomaly_quantile,
        gt=0,
        le=1,
        description="The quantile of earlier scores that is the threshold.",
    )
    nowcast_factor: float = Field(
        Rules.nowcast_factor,
        ge=1,
        description="The nowcast opens an anomaly at so many times that threshold.",
    )
    shock_quantile: float = Field(
        Rules.shock_quantile,
        gt=0,
        le=1,
        description="The quantile of earlier days' peaks that is the threshold of turbulence.",
    )
    threshold_days: int = Field(Rules.threshold_days, le=2500, description="Days behind each threshold.")
    min_threshold_days: int = Field(
        Rules.min_threshold_days, ge=1, description="Days needed for a threshold, which arms its alert."
    )
    volatility_days: int = Field(
        Rules.volatility_days,
        ge=1,
        le=2500,
        description="Counted days behind a pair's usual volatility and SD.",
    )
    shock_bars: int = Field(
        Rules.shock_bars, ge=1, le=288, description="Five-minute bars in the shock ratio's window."
    )
    shock_cooldown_hours: float = Field(
        Rules.shock_cooldown_hours,
        ge=0,
        allow_inf_nan=False,
        description="How long turbulence must stay under its threshold for a shock to clear.",
    )

    turbulence_days: int = Field(
        Rules.turbulence_days, le=2500, description="Counted days in the baseline of turbulence."
    )
    min_turbulence_days: int = Field(
        Rules.min_turbulence_days, ge=1, description="Of those, the days that a pair needs to take part."
    )
    half_life_bars: float = Field(
        Rules.half_life_bars, gt=0, le=2880, description="The half-life of the mean that smooths turbulence."
    )

    @model_validator(mode="after")
    def _windows_can_fill(self) -> Self:
        for window in ("baseline_days", "threshold_days", "turbulence_days"):
            if (days := getattr(self, window)) < (least := getattr(self, f"min_{window}")):
                raise ValueError(f"{window} is {days}, which is under min_{window}, {least}")
        return self

    @property
    def as_quoted(self) -> bool:
        """Whether every pair is kept as its source quotes it."""
        return self.calendar == "24/7"

    def spelled(self, instrument: str) -> str:
        from connectors.decoding.fx import canonical_pair

        return canonical_pair(instrument, self.as_quoted)

    @property
    def confirming(self) -> Basket:
        """The pairs that can confirm a jump in the basket: all of the market's that are not excluded."""
        return Basket(exclude=self.basket.exclude)

    def direction(self, instrument: str) -> int:
        from connectors.decoding.fx import canonical_pair

        return 1 if self.spelled(instrument) == canonical_pair(instrument, as_quoted=True) else -1

    @property
    def rules(self) -> Rules:
        return Rules(**{field.name: getattr(self, field.name) for field in fields(Rules)})


SETTINGS = FxSettings
