"""The shock ratio: the last hour's volatility over the usual, at the end of every bar."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analytics.arrays import Floats
from analytics.fx.calendar import BARS_PER_DAY, BARS_PER_HOUR
from analytics.fx.returns import BarReturns
from analytics.fx.rules import Rules
from analytics.fx.score import DRIVERS
from analytics.fx.volatility import rolling_volatility


@dataclass(frozen=True)
class Shock:
    """A bar whose ratio raises the alert."""

    end: int
    """The bar's end, in bars since 1970."""
    ratio: float
    threshold: float
    drivers: dict[str, float]
    """The pairs with the largest ratios above the threshold, largest first."""
    move: float
    """The first driver's log return over the window."""


@dataclass(frozen=True)
class ShockRatios:
    """One day's shock ratios: the largest over the pairs, for each bar so far."""

    ratios: Floats
    """Empty while no pair has a usual volatility."""
    threshold: float | None
    shocks: tuple[Shock, ...]


def find_shocks(
    day: int,
    returns: BarReturns,
    usual: Mapping[str, float],
    threshold: float | None,
    last_shock: int | None,
    rules: Rules,
) -> ShockRatios:
    """Find a day's shocks. `returns` starts `shock_bars` − 1 bars before midnight."""
    pairs = list(usual)
    values = returns.on(pairs).values
    if not pairs or len(values) < rules.shock_bars:
        return ShockRatios(np.empty(0), threshold, ())
    by_pair = rolling_volatility(values, rules.shock_bars) / list(usual.values())
    ratios = by_pair.max(axis=1)
    limit = np.inf if threshold is None else threshold
    shocks = []
    for bar in np.flatnonzero(ratios > limit).tolist():
        end = day * BARS_PER_DAY + bar + 1
        if last_shock is None or end - last_shock >= rules.shock_cooldown_hours * BARS_PER_HOUR:
            largest = np.argsort(-by_pair[bar], kind="stable")[:DRIVERS]
            drivers = {pairs[i]: float(by_pair[bar, i]) for i in largest if by_pair[bar, i] > limit}
            move = values[bar : bar + rules.shock_bars, largest[0]].sum()
            shocks.append(Shock(end, float(ratios[bar]), limit, drivers, float(move)))
            last_shock = end
    return ShockRatios(ratios, threshold, tuple(shocks))
