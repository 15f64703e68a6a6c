"""The settings of an XRP market or watch."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from corrwatch.settings.market import MarketSettings

MOST_REGULAR_NODES = 300


class XrpSettings(MarketSettings):
    method_version = 3
    instruments, least_basket = "wallets", 1
    floors = ("min_drops",)
    judging = (
        "alert_quantile",
        "alert_baseline_weeks",
        "alert_least_weeks",
        "alert_least_nodes",
        "alert_quiet_days",
        "alert_escalation",
    )

    native_topic: str = Field("xrp.transactions", description="The topic in corrwatch's own format.")
    feed_delay_seconds: float = Field(
        30,
        ge=0,
        description="How long a day waits for its last ledgers, which validate after their close time.",
    )
    max_instruments: int = Field(
        500_000, ge=10, description="The most wallets embedded for one week; the least busy are left out."
    )

    min_drops: int = Field(10_000, ge=0, description="Smaller payments are dust: counted, but not stored.")
    step_days: int = Field(1, description="1 for a reading each day, 7 for Monday-to-Sunday weeks.")
    quiet_ledgers: int = Field(
        300, gt=0, description="Without ledger messages, a longer run of ledgers with no payment is a hole."
    )

    members: int = Field(20, ge=2, le=200, description="Independent embeddings of each week.")
    dimensions: int = Field(32, ge=2, le=256, description="D, the length of a wallet's vector.")
    rounds: int = Field(
        3, ge=1, le=100, description="Walks from each wallet. Under 10, the learning rate is raised to match."
    )
    walk_length: int = Field(80, ge=2, le=200, description="The most wallets in one walk.")
    context_window: int = Field(10, ge=1, description="The skip-gram's window.")

    weeks: int = Field(5, ge=3, le=52, description="Adjacent weeks in a panel.")
    kept_wallets: int = Field(2000, ge=2, description="A week's busiest wallets, whose vectors are kept.")
    regular_nodes: int = Field(71, ge=2, le=MOST_REGULAR_NODES, description="N, the most wallets in a panel.")

    alert_quantile: float = Field(0.05, gt=0, lt=1, description="ρ₁¹ / null is low under this quantile.")
    alert_baseline_weeks: int = Field(26, gt=0, description="The weeks whose Sundays give that quantile.")
    alert_least_weeks: int = Field(8, gt=0, description="The Sundays' readings that arm the alert.")
    alert_least_nodes: int = Field(12, ge=2, description="Smaller panels take no part in the alert.")
    alert_quiet_days: int = Field(
        14, ge=0, description="The days without a low reading that clear the alert."
    )
    alert_escalation: float = Field(
        0.04, gt=0, description="The alert escalates when ρ₁¹ / null falls this far since the last notice."
    )

    @field_validator("step_days")
    @classmethod
    def _day_or_week(cls, days: int) -> int:
        if days not in (1, 7):
            raise ValueError("it must be 1 or 7")
        return days

    @model_validator(mode="after")
    def _alert_can_be_armed(self) -> Self:
        if self.alert_least_weeks > self.alert_baseline_weeks:
            raise ValueError("alert_least_weeks must not exceed alert_baseline_weeks")
        return self

    @classmethod
    def watch_fields(cls) -> set[str]:
        """Here `max_instruments` limits the embedding, and not what is stored."""
        return super().watch_fields() | {"max_instruments"}


SETTINGS = XrpSettings
