"""The settings of an equity market or watch."""

from typing import Self

from pydantic import Field, FilePath, model_validator

from corrwatch.settings.market import MarketSettings


class EquitySettings(MarketSettings):
    method_version = 1
    instruments, least_basket = "symbols", 3
    calendar_fields = ("exchange",)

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

    epoch: int = Field(20, ge=5, le=250, description="q: the returns in an epoch.")
    max_missing: int = Field(2, ge=0, description="A symbol that misses more of them is left out.")

    states: int = Field(5, ge=2, le=20, description="k: the number of states.")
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

    report_max_states: int = Field(8, ge=2, le=20, description="Report: the largest k to get a silhouette.")
    report_power_map: float = Field(0.5, ge=0, le=5, description="Report: ε in the power map |C|^(1 + ε).")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_missing > self.epoch - 3:
            raise ValueError(f"max_missing = {self.max_missing} must leave 3 of epoch = {self.epoch} returns")
        if self.min_epochs > 250 * self.fit_years:
            raise ValueError(f"min_epochs = {self.min_epochs} do not fit in fit_years = {self.fit_years}")
        return self

    def spelled(self, instrument: str) -> str:
        from connectors.decoding.equity import canonical_symbol

        return canonical_symbol(instrument)


SETTINGS = EquitySettings
