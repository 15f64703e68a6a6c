"""The settings of an equity market or watch."""

from typing import Any, Self

from pydantic import Field, FilePath, field_validator, model_validator

from corrwatch.settings.market import PricedSettings


class EquitySettings(PricedSettings):
    method_version = 3
    instruments, least_basket = "symbols", 3
    calendar_fields = ("exchange",)
    judging = (
        *("turbulence_quantile", "threshold_sessions", "min_threshold_sessions", "turbulence_escalation"),
        *("turbulence_clear_sessions", "stress_clear_sessions", "provisional_factor"),
    )

    native_topic: str = Field("equity.ticks", description="The topic in corrwatch's own format.")
    max_instruments: int = Field(12_000, gt=0, description="The most symbols in use at one time.")
    exchange: str = Field(
        "XNYS", description="The exchange_calendars code of the sessions, such as XLON or 24/5."
    )
    sectors: FilePath | None = Field(None, description="A file with the columns symbol and sector.")

    split_tolerance: float = Field(
        0.05, ge=0, lt=0.25, description="An overnight gap this near a whole ratio is a suspected split."
    )
    largest_split: int = Field(50, ge=2, description="The largest ratio that is suspected.")
    max_raw_move: float = Field(
        5, gt=1, description="On raw prices or across a seam, a move beyond this factor counts as missing."
    )
    max_adjusted_move: float = Field(20, gt=1, description="The same, for adjusted closes of one source.")

    min_coverage: float = Field(
        0.9, ge=0, le=1, description="The share of its closes that a session needs, if over two are missing."
    )
    closes_wait_minutes: float = Field(
        90, ge=0, le=720, description="How long a live session waits if under 99% of its closes have come."
    )

    epoch: int = Field(20, ge=5, le=250, description="The number of daily returns in an epoch.")
    max_missing: int = Field(2, ge=0, description="The most returns that a symbol may miss in an epoch.")

    states: int = Field(5, ge=2, le=20, description="The number of market states.")
    starts: int = Field(10, ge=1, le=1000, description="The runs of k-means, of which the best is kept.")
    seed: int = Field(0, ge=0, description="The seed of those runs.")
    least_sd: float = Field(0.05, gt=0, description="The floor under a correlation's SD in its z-score.")
    min_epochs: int = Field(250, ge=20, description="The epochs that the first model needs.")
    fit_years: int = Field(12, ge=1, le=30, description="The most years of epochs in a model.")
    coverage: float = Field(
        0.95, gt=0.5, le=1, description="The share of epochs that a model's symbols need."
    )
    model_symbols: int = Field(600, ge=3, le=2000, description="The most symbols in a model.")
    novelty_quantile: float = Field(
        0.99, gt=0, le=1, description="The quantile of the fit's distances at which novelty is 1."
    )
    hold_closes: int = Field(2, ge=1, description="The closes in a new state that make a transition.")
    stress_clear_sessions: int = Field(
        10, ge=1, description="The sessions outside the top state after which stress clears."
    )

    turbulence_sessions: int = Field(250, ge=20, le=1000, description="Sessions in turbulence's baseline.")
    turbulence_quantile: float = Field(
        0.98, gt=0, le=1, description="The quantile of earlier scores that is the threshold of turbulence."
    )
    threshold_sessions: int = Field(750, le=2500, description="The earlier scores behind that threshold.")
    min_threshold_sessions: int = Field(120, ge=1, description="The fewest scores that give a threshold.")
    turbulence_clear_sessions: int = Field(
        5, ge=1, description="The sessions under its threshold after which turbulence clears."
    )
    turbulence_escalation: float = Field(
        1.5, gt=1, description="Turbulence escalates at so many times the last notice's score."
    )
    provisional_factor: float = Field(
        1.25, gt=0, description="Provisional turbulence must pass so many times the threshold."
    )

    report_max_states: int = Field(8, ge=2, le=20, description="The most states that the report tries.")
    report_power_map: float = Field(
        0.5, ge=0, le=5, description="The ε of the report's power map, |C|^(1 + ε)."
    )

    @field_validator("exchange")
    @classmethod
    def _known(cls, exchange: str) -> str:
        if exchange != cls.model_fields["exchange"].default:  # The library takes a while to load.
            from exchange_calendars import get_calendar_names

            if exchange not in get_calendar_names():
                raise ValueError(f"{exchange!r} is not a code of exchange_calendars, such as XNYS or XLON")
        return exchange

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_missing > self.epoch - 3:
            raise ValueError(f"max_missing = {self.max_missing} must leave 3 of epoch = {self.epoch} returns")
        if self.min_epochs > 250 * self.fit_years:
            raise ValueError(f"min_epochs = {self.min_epochs} do not fit in fit_years = {self.fit_years}")
        if self.threshold_sessions < self.min_threshold_sessions:
            raise ValueError(
                f"threshold_sessions is {self.threshold_sessions}, which is under min_threshold_sessions, "
                f"{self.min_threshold_sessions}"
            )
        return self

    def method(self) -> dict[str, Any]:
        return {name: value for name, value in super().method().items() if name != "closes_wait_minutes"}

    def spelled(self, instrument: str) -> str:
        from connectors.decoding.equity import canonical_symbol

        return canonical_symbol(instrument)


SETTINGS = EquitySettings
