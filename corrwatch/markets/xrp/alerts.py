"""`xrp_rho_drop`: ρ₁¹ against its null is lower than it has been for months."""

from collections.abc import Mapping, Sequence
from itertools import islice
from math import ceil

import numpy as np

from analytics.xrp.drop import wallet_falls
from analytics.xrp.ensemble import Rho
from analytics.xrp.panel import WEEK_DAYS
from corrwatch.clock import DAY
from corrwatch.markets.xrp.catalogue import RHO_DROP
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.records import MOST_DRIVERS, Alert, Driver, Need, Record, Score


class DropRule:
    """The rule as it stands on one day. A reading takes part in it by having a score."""

    def __init__(self, settings: XrpSettings, day: int, earlier: Sequence[Record]) -> None:
        self._settings, self._day = settings, day
        self._scored = [record for record in earlier if RHO_DROP in record.reading.scores]
        self.baseline = self._within(WEEK_DAYS * settings.alert_baseline_weeks)
        least = ceil(WEEK_DAYS * settings.alert_least_weeks / settings.step_days)
        self.need = Need(RHO_DROP, min(len(self.baseline), least), least, "earlier readings")

    def score(self, wallets: Sequence[str], rho: Rho) -> Score:
        """The threshold is the baseline's quantile, less today's standard error."""
        if not self.need.met:
            return Score(rho.ratio)
        ratios = [record.reading.scores[RHO_DROP].value for record in self.baseline]
        threshold = float(np.quantile(ratios, self._settings.alert_quantile)) - rho.ratio_error
        return Score(
            rho.ratio, threshold, self.drivers(dict(zip(wallets, rho.wallet_ratios.tolist(), strict=True)))
        )

    def drivers(self, ratios: Mapping[str, float]) -> tuple[Driver, ...]:
        falls = wallet_falls(ratios, [wallet_ratios(record) for record in self.baseline])
        return tuple(Driver(wallet, fall) for wallet, fall in islice(falls.items(), MOST_DRIVERS) if fall > 0)

    def alerts(self, score: Score) -> tuple[Alert, ...]:
        recent = (record.reading.scores[RHO_DROP] for record in self._within(self._settings.alert_quiet_days))
        if score.threshold is None or not _is_low(score) or any(map(_is_low, recent)):
            return ()
        summary = f"XRP's ρ₁¹ fell to {score.value:.3f} times its null, under {score.threshold:.3f}"
        if score.drivers:
            summary += f", led by {', '.join(driver.name for driver in score.drivers[:3])}"
        return (
            Alert(
                RHO_DROP, (self._day + 1) * DAY, score.value, score.threshold, f"{summary}.", score.drivers
            ),
        )

    def _within(self, days: int) -> list[Record]:
        return [record for record in self._scored if record.day >= self._day - days]


def wallet_ratios(record: Record) -> dict[str, float]:
    return dict(zip(record.names, record.arrays["wallet_ratios"].tolist(), strict=True))


def _is_low(score: Score) -> bool:
    return score.threshold is not None and score.value < score.threshold
