"""`xrp_rho_drop`: ρ₁¹ against its null is lower than it has been for months."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from math import sqrt

import numpy as np
from msgspec import structs

from analytics.xrp.drop import usual_ratios, wallet_falls
from analytics.xrp.panel import is_sunday, week_days, week_ends
from corrwatch.alerts.episodes import EpisodeRule, Observation, Story, with_episodes
from corrwatch.alerts.wording import told_apart
from corrwatch.clock import DAY
from corrwatch.markets.xrp.catalogue import RHO_DROP
from corrwatch.markets.xrp.metrics import THRESHOLD
from corrwatch.markets.xrp.provenance import Provenance
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.records import MOST_DRIVERS, Driver, Need, Record, Score


def episode_rule(settings: XrpSettings) -> EpisodeRule:
    return EpisodeRule(
        RHO_DROP,
        # Only the next reading can show that the ratio is back.
        clears_after=max(settings.alert_quiet_days, settings.step_days) * DAY,
        is_worse=lambda ratio, told: ratio <= told - settings.alert_escalation,
    )


def baseline_days(settings: XrpSettings, day: int) -> range:
    """The Sundays before a day, whose readings give its threshold.

    A panel shares 34 of its 35 days with the day before's, so one fall would else count seven times.
    """
    return week_ends(next(filter(is_sunday, week_days(day - 1))), settings.alert_baseline_weeks)


class DropRule:
    def __init__(self, settings: XrpSettings) -> None:
        self._settings, self._episodes = settings, episode_rule(settings)

    def baseline(self, record: Record, earlier: Sequence[Record]) -> list[Record]:
        """The readings that a record is judged against."""
        days, made = baseline_days(self._settings, record.day), Provenance.of(record)
        sundays = (one for one in earlier if one.names and one.day in days)
        return [one for one in sundays if self._takes_part(one) and made.comparable_with(one)]

    def judged(self, record: Record, earlier: Sequence[Record]) -> Record:
        """The record with the rule's score, threshold, warm-up and episodes, in place of any that it had."""
        baseline, reading = self.baseline(record, earlier), record.reading
        least = self._settings.alert_least_weeks
        need = Need(RHO_DROP, min(len(baseline), least), least, "earlier Sunday readings")
        values = {key: value for key, value in reading.values.items() if key != THRESHOLD}
        scores, observations = {}, []
        if self._takes_part(record) and need.met:
            ratio, threshold = _ratio(record), self._threshold(record, baseline)
            drivers = wallet_drivers(record, baseline)
            values[THRESHOLD], scores[RHO_DROP] = threshold, Score(ratio, threshold, drivers)
            observations.append(
                Observation(
                    record.until,
                    ratio,
                    threshold,
                    ratio < threshold,
                    lambda: _story(ratio, threshold, drivers),
                )
            )
        elif self._takes_part(record):
            scores[RHO_DROP] = Score(_ratio(record))
        needs = *(one for one in reading.needs if one.goal != RHO_DROP), need
        notes = tuple(self._notes(record))
        reading = structs.replace(reading, values=values, scores=scores, needs=needs, notes=notes)
        before = earlier[-1] if earlier else None
        return with_episodes(replace(record, reading=reading), before, {self._episodes: observations})

    def _takes_part(self, record: Record) -> bool:
        large = len(record.names) >= self._settings.alert_least_nodes
        return large and not record.reading.values["missing_ledgers"]

    def _threshold(self, record: Record, baseline: Sequence[Record]) -> float:
        """The baseline's quantile, less today's standard error over the members."""
        low = _quantile(tuple(map(_ratio, baseline)), self._settings.alert_quantile)
        if "ratio_error" in record.arrays:
            return float(low - record.arrays["ratio_error"])
        # A record of 0.1.0 holds only the error of ρ₁¹, which is most of the ratio's.
        sd, null = (float(record.reading.values[key]) for key in ("rho_1_1_sd", "rho_1_1_null"))
        return low - sd / null / sqrt(self._settings.members)

    def _notes(self, record: Record) -> Iterator[str]:
        small = f"A panel of {len(record.names)} wallets is too small to take part in the alert."
        yield from (note for note in record.reading.notes if note != small)
        if 0 < len(record.names) < self._settings.alert_least_nodes:
            yield small


def wallet_drivers(record: Record, baseline: Sequence[Record]) -> tuple[Driver, ...]:
    """The wallets whose parts of the ratio fell most from their means over the baseline."""
    falls = wallet_falls(_wallet_ratios(record), _usual_ratios(tuple(baseline)))
    return tuple(Driver(wallet, fall) for wallet, fall in islice(falls.items(), MOST_DRIVERS) if fall > 0)


# The days of a week have the same baseline, and a backtest judges years of them for each setting.
@lru_cache(maxsize=1)
def _usual_ratios(baseline: tuple[Record, ...]) -> Callable[[str], float]:
    return usual_ratios([_wallet_ratios(one) for one in baseline])


@lru_cache(maxsize=1)
def _quantile(ratios: tuple[float, ...], quantile: float) -> float:
    return float(np.quantile(ratios, quantile))


def _ratio(record: Record) -> float:
    return float(record.reading.values["rho_ratio"])


def _wallet_ratios(record: Record) -> dict[str, float]:
    return dict(zip(record.names, record.arrays["wallet_ratios"].tolist(), strict=True))


def _story(ratio: float, threshold: float, drivers: tuple[Driver, ...]) -> Story:
    """The sentence has as many decimals as it takes to tell the ratio from the threshold.

    >>> _story(1.49371, 1.49402, ()).summary[:72]
    "XRP's ρ₁¹ fell to 1.4937 times its null, under its threshold of 1.4940. "
    """
    shown, limit = told_apart(ratio, threshold, 3)
    leaders = f", led by {', '.join(driver.name for driver in drivers[:3])}" if drivers else ""
    return Story(
        f"XRP's ρ₁¹ fell to {shown} times its null, under its threshold of "
        f"{limit}. Lower is worse: the busiest wallets move less as one{leaders}.",
        drivers,
    )
